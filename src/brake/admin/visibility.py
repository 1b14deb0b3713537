"""Whose spend a caller may read. Every report asks here, and applies the answer besides its filters."""

from brake.admin.operation import READERS, Context, Role
from brake.core.scopes import ALL_TRAFFIC, USER, Scope
from brake.ledger import messages, rules
from brake.ledger.keys import Key
from brake.ledger.store import Tx

READERS_AND_KEYS: tuple[Role, ...] = (*READERS, "key")


def live_key(tx: Tx, context: Context) -> Key:
    """The caller's own key."""
    key = context.actor.key
    if key is None:
        raise messages.invalid_key("is missing")
    if refusal := rules.current(tx).dead_key(tx, key.payer()):
        raise refusal
    return key


def visible(tx: Tx, context: Context) -> Scope:
    """A token reads everything. A key reads its user's spend, or else its own with that of its sessions.

    A session's key is in an agent's hands, so it reads only that session and the sessions within it.
    """
    if context.actor.role != "key":
        return ALL_TRAFFIC
    key = live_key(tx, context)
    return Scope(USER, key.user_name) if key.user_name and not key.session else key.scope
