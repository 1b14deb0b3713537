"""Whether the key or session that a scope names exists, and can still spend."""

from brake.admin.operation import not_found
from brake.admin.session_state import state_of
from brake.core.errors import BrakeError
from brake.core.scopes import ALL_TRAFFIC, KEY, Scope
from brake.ledger import keys, rules, totals
from brake.ledger.names import key_of
from brake.ledger.store import Tx


def check_target(tx: Tx, scope: Scope) -> None:
    """Keys are the one kind of scope where a slip of the finger can be told from a name not seen yet."""
    if scope.kind == KEY and not keys.by_id(tx, scope.name):
        raise not_found("key", scope.name)


def misspelling(tx: Tx, scope: Scope) -> str:
    """A warning for a scope that no call or live session has come under. Otherwise empty."""
    if scope == ALL_TRAFFIC or scope.kind == KEY or totals.has_calls(tx, scope):
        return ""
    if any(scope in each.payer().scopes() for each in keys.live_sessions(tx)):
        return ""
    return f"No call has come under {scope} yet. Check its spelling."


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
