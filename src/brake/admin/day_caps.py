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
from brake.ledger.queries.keys import others_under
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
    if not key.can_mint or key.user_name:
        return None
    if not any(each.can_mint and not each.user_name for each in others_under(tx, key, agent.name)):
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
    """A cap that exists stays, and so does the lack of one that an admin removed."""
    minter = _minting_key(tx, key)
    others = others_under(tx, minter, key.agent) if context.actor.role == "key" else []
    is_anothers = minter.agent != key.agent and any(each.agent and _is_reserved(each) for each in others)
    if is_anothers:
        _refuse_if_capped(tx, key)
    standing = _standing(tx, scope)
    if scope.whole != scope:
        if stored_caps.amount(tx, scope, "day") is None and standing is not None:
            return standing if asked is None else min(asked, standing)
        others, is_anothers = [], False
    if standing is not None or shares.is_chosen(tx, scope) or is_anothers:
        return standing
    return DEFAULT_MICROS if asked is None or others else asked


def _is_reserved(key: Key) -> bool:
    """Whether the key's agent is its own. Every session may go by the default name or a coding agent's."""
    from brake.agents.registry import PROFILES

    return key.agent not in (DEFAULT_AGENT, *(profile.name for profile in PROFILES))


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
