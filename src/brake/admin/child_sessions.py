"""What a session hands down to a session that is started inside it."""

from typing import Any

from brake.core.errors import invalid_input
from brake.core.scopes import KEY
from brake.ledger import keys, runs
from brake.ledger.keys import Key
from brake.ledger.rules import Rules
from brake.ledger.store import Tx

MOST_AT_ONCE = 256
"""Within one outermost session, at any depth."""
MOST_IN_ALL = 10_000
"""Directly within one session."""


def inheritance(tx: Tx, parent: Key, own: dict[str, Any]) -> dict[str, Any]:
    """The fields of a child's key that differ from `own`, which are those that it asked for."""
    inherited = parent.bequest()
    if keys.live_within(tx, parent.sessions()[-1]) >= MOST_AT_ONCE:
        raise invalid_input(f"A session can have only {MOST_AT_ONCE} child sessions running at once.")
    if runs.children(tx, parent.session) >= MOST_IN_ALL:
        raise invalid_input(f"A session can start only {MOST_IN_ALL:,} child sessions.")
    return {
        "inherited": inherited,
        "owner": parent.owner,
        "project": parent.project,
        "strict": max(own["strict"], parent.strict),
        "max_output": min(filter(None, (own["max_output"], parent.max_output)), default=0),
    }


def bound_agent(tx: Tx, now: Rules, parent: Key) -> str:
    """The only agent that `parent` can mint for, if there is one. A minting key binds all beneath it."""
    around = (now.key(tx, scope.name) for scope in parent.payer().scopes() if scope.kind == KEY)
    return next((key.agent for key in around if key and not key.session), "")
