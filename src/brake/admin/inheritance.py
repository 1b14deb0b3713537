"""What a session's key takes from the key that mints it. None of it can be loosened by asking."""

from collections.abc import Mapping
from typing import Any

from brake.core.errors import BrakeError, invalid_input
from brake.core.scopes import KEY
from brake.core.windows import FOREVER
from brake.ledger import keys, messages, rules, runs
from brake.ledger.keys import Key
from brake.ledger.store import Tx

MOST_AT_ONCE = 256
"""Child sessions within one outermost session, at any depth."""
MOST_IN_ALL = 10_000
"""Child sessions directly within one session."""


def from_parent(tx: Tx, parent: Key, own: Mapping[str, Any]) -> dict[str, Any]:
    """The new key's fields that replace `own`, which are those that were asked for."""
    if (bound := _bound_agent(tx, parent)) not in ("", own["agent"]):
        raise BrakeError("forbidden", f"The parent key mints sessions only for agent {bound}.")
    fields = {
        "parent_id": parent.id,
        "credentials": parent.credentials,
        "user_name": parent.user_name,
        "expires_at": min(own["expires_at"], parent.expires_at),
    }
    return fields | _of_a_child(tx, parent, own) if parent.session else fields


def _of_a_child(tx: Tx, parent: Key, own: Mapping[str, Any]) -> dict[str, Any]:
    """A child session's fields. Its loop rule is not one: that is combined with its parent's at each call."""
    inherited, scope = parent.bequest(), parent.session_scope
    for cap in rules.current(tx).caps(tx, scope):
        if cap.period == "total" and not cap.limit(0, FOREVER):  # It has nothing to hand down.
            raise messages.budget_exceeded(scope, cap.period, 0, 0, 0, FOREVER)
    if keys.live_within(tx, parent.sessions()[-1]) >= MOST_AT_ONCE:
        raise invalid_input(f"A session can have only {MOST_AT_ONCE} child sessions running at once.")
    if runs.children(tx, parent.session) >= MOST_IN_ALL:
        raise invalid_input(f"A session can start only {MOST_IN_ALL:,} child sessions.")
    return {
        "inherited": inherited,
        "owner": parent.owner,
        "project": own["project"] or parent.project,
        "strict": max(own["strict"], parent.strict),
        "max_output": _tighter(own["max_output"], parent.max_output),
        "quota_percent": _tighter(own["quota_percent"], parent.quota_percent),
    }


def _tighter(*limits: int) -> int:
    """0 is no limit."""
    return min(filter(None, limits), default=0)


def _bound_agent(tx: Tx, parent: Key) -> str:
    """A minting key that names an agent binds every session beneath it."""
    above = (keys.by_id(tx, scope.name) for scope in parent.payer().scopes() if scope.kind == KEY)
    return next((key.agent for key in above if key and not key.session), "")
