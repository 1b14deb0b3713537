"""Whether what a scope names exists, and can still spend."""

from brake.admin.operation import not_found
from brake.admin.session_state import state_of
from brake.core.errors import BrakeError
from brake.core.scopes import AGENT, ALL_TRAFFIC, KEY, USER, Scope
from brake.ledger import keys, rules, totals
from brake.ledger.names import key_of
from brake.ledger.queries.scopes import known_names
from brake.ledger.store import Tx


def check_target(tx: Tx, scope: Scope) -> None:
    """Keys are the one kind of scope where a slip of the finger can be told from a name not seen yet."""
    if scope.kind == KEY and not keys.by_id(tx, scope.name):
        raise not_found("key", scope.name)


def unused_note(tx: Tx, scope: Scope) -> str:
    """For a scope that no call, key or session has used: a warning, with the nearest one that is known."""
    if scope == ALL_TRAFFIC or key_of(tx, scope) or totals.has_calls(tx, scope):
        return ""
    if scope.whole != scope:
        return unused_note(tx, Scope(USER, scope.sharer))
    if scope.name in (names := known_names(tx, scope.kind)):
        return ""
    return _with_nearest(scope, names)


def _with_nearest(scope: Scope, names: list[str]) -> str:
    from difflib import get_close_matches

    if scope.kind == AGENT:
        from brake.agents.registry import PROFILES

        names = [*names, *(profile.name for profile in PROFILES)]
    unused = f"No call has come under {scope} yet."
    if scope.name in names:
        return unused
    by_spelling = {name.casefold(): name for name in names}
    nearest = get_close_matches(scope.name.casefold(), by_spelling, n=1, cutoff=0)
    hint = f" The nearest known one is {Scope(scope.kind, by_spelling[nearest[0]])}." if nearest else ""
    return f"{unused} Check its spelling.{hint}"


def scopes_over(tx: Tx, scope: Scope) -> list[Scope]:
    key = key_of(tx, scope)
    return list(key.payer().scopes() if key else dict.fromkeys([scope, ALL_TRAFFIC]))


def ending(tx: Tx, scope: Scope) -> str:
    """Why no call can come under the scope again, as a clause. Empty if one can."""
    if (key := key_of(tx, scope)) is None:
        return ""
    if key.session:
        found = state_of(tx, rules.current(tx), key)
        how = " at its --ttl" if found.expired else ""
        return f"{found.label} has ended{how}" if found.state == "ended" else ""
    if key.revoked:
        return f"{scope} has been revoked"
    return f"{scope} has expired" if key.expires_at <= tx.now else ""


def check_live(tx: Tx, scope: Scope, verb: str) -> None:
    if ended := ending(tx, scope):
        raise BrakeError("conflict", f"{ended}, so there is nothing to {verb}.")
