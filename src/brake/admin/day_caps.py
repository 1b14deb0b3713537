"""The day cap that a new session gives its agent. A key never chooses the cap on another key's calls."""

from typing import NamedTuple

from brake.admin.operation import Context
from brake.core.errors import BrakeError
from brake.core.money import MICRO, amount_text, micros_down
from brake.core.scopes import AGENT, KEY, Scope, counts
from brake.core.text import command
from brake.ledger import keys, rules, shares
from brake.ledger.keys import Key
from brake.ledger.queries import caps as stored_caps
from brake.ledger.queries.keys import of_others
from brake.ledger.store import Tx

DEFAULT_AGENT = "cli"
DEFAULT_MICROS = 20_000_000


class DayCap(NamedTuple):
    scope: Scope
    micros: int | None


def give(tx: Tx, context: Context, key: Key, asked: int | None) -> DayCap:
    """Sets what the session may set, and returns the day cap of its agent as it then stands.

    An amount that was asked for and is below that cap binds the session alone.
    """
    agent = Scope(AGENT, key.agent)
    scope = agent.share(key.user_name) if key.user_name else agent
    if key.inherited:
        asked = None
    if key.owner:
        micros = _standing(tx, scope) if asked is None else asked
        if micros is None and not shares.is_chosen(tx, scope):
            micros = DEFAULT_MICROS
    else:
        micros = _on_a_server(tx, context, key, scope, asked)
    stored = stored_caps.amount(tx, scope, "day")
    if micros is not None and (stored is None or micros_down(stored) != micros):
        stored_caps.put(tx, scope, "day", micros * MICRO)
    if asked is not None and (micros is None or asked < micros):
        stored_caps.put(tx, key.session_scope, "day", asked * MICRO)
    return DayCap(scope, micros)


def sharing_warning(tx: Tx, key: Key) -> str | None:
    """For a new minting key with no user, if another key can mint sessions of the same agent."""
    agent = Scope(AGENT, key.agent or DEFAULT_AGENT)
    sharing = [each for each in (key, *of_others(tx, key)) if _mints(each, agent.name) and not each.user_name]
    if key not in sharing or len(sharing) == 1:
        return None
    micros = _standing(tx, agent)
    if micros is None and shares.is_chosen(tx, agent):
        return None
    return (
        f"This key's sessions share one day cap with other keys' sessions: the "
        f"{amount_text(DEFAULT_MICROS if micros is None else micros)} of {agent}. "
        f"To give each person their own, make their keys with: {command('keys', 'create', '--user', 'NAME')}"
    )


def _on_a_server(tx: Tx, context: Context, key: Key, scope: Scope, asked: int | None) -> int | None:
    """The day cap for a session on a server. It changes no cap, and restores none that an admin removed."""
    from brake.agents.registry import BY_NAME

    minter, agent = _minting_key(tx, key), key.agent
    others = of_others(tx, minter) if context.actor.role == "key" else []
    is_common = agent == DEFAULT_AGENT or agent in BY_NAME
    is_anothers = not is_common and minter.agent != agent and any(each.agent == agent for each in others)
    if is_anothers:
        _refuse_if_capped(tx, key)
    standing = _standing(tx, scope)
    if standing is not None:
        is_new_share = stored_caps.amount(tx, scope, "day") is None
        return min(asked, standing) if is_new_share and asked is not None else standing
    if shares.is_chosen(tx, scope):
        return None
    # A coding agent's name covers that program's calls, whichever key makes them.
    affected = [each for each in others if agent in BY_NAME or each.agent == agent or _mints(each, agent)]
    if key.user_name or not affected:
        return DEFAULT_MICROS if asked is None else asked
    return DEFAULT_MICROS if not is_anothers and all(_mints(each, agent) for each in affected) else None


def _mints(key: Key, agent: str) -> bool:
    return bool(key.can_mint) and key.agent in ("", agent)


def _refuse_if_capped(tx: Tx, key: Key) -> None:
    agent, scopes = Scope(AGENT, key.agent), key.payer().scopes()
    if any(counts(scopes, agent, cap.period) for cap in rules.current(tx).caps(tx, agent)):
        raise BrakeError(
            "forbidden",
            f"Agent {key.agent} belongs to another key, and this session would spend its cap.",
            advice="Choose another name with --agent.",
        )


def _minting_key(tx: Tx, key: Key) -> Key:
    *_, outermost = (scope for scope in key.payer().scopes() if scope.kind == KEY)
    return keys.by_id(tx, outermost.name) or key


def _standing(tx: Tx, scope: Scope) -> int | None:
    found = (stored_caps.amount(tx, each, "day") for each in dict.fromkeys([scope, scope.whole]))
    return next((micros_down(amount) for amount in found if amount is not None), None)
