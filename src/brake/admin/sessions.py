"""Listing the live sessions, and ending one with a summary of what it did."""

from typing import Annotated

import msgspec
from msgspec import Meta

from brake.admin.balances import balances
from brake.admin.operation import (
    READERS,
    Context,
    Input,
    Name,
    Nothing,
    Output,
    audit,
    not_found,
    operation,
)
from brake.admin.session_state import state_of
from brake.core.errors import KINDS, BrakeError
from brake.core.money import micros_down, micros_up
from brake.core.scopes import Scope
from brake.core.windows import FOREVER, iso
from brake.ledger import conversations, histories, keys, messages, quotas, rules, runs, totals
from brake.ledger.conversations import Conversations
from brake.ledger.histories import LastStop
from brake.ledger.keys import Key
from brake.ledger.queries.runs import oddities
from brake.ledger.store import Tx


class Ending(Input):
    key_id: Name
    """The session's key id, or its session id."""
    exit_code: Annotated[int, Meta(ge=0, le=255)] | None = None
    """How the command ended, for the run's receipt."""


class SessionSpend(Output):
    session_id: str
    key_id: str
    agent_id: str
    started_at: str
    expires_at: str
    budget_micros: int | None
    """With its top-ups."""
    spent_micros: int
    held_micros: int
    calls: int
    killed: bool


class SessionSummary(SessionSpend):
    refused: int
    cut_replies: int
    estimated_calls: int
    overrun_micros: int
    stopped_by: LastStop | None
    """The latest refusal, unless it was raised, reset or lifted and the session then went on."""
    paused_seconds: int = 0
    waited_seconds: int = 0
    covered_micros: int = 0
    """The part of `spent_micros` that a subscription paid, which no cap counted."""
    quota_unseen: bool = False
    """It has a quota, and no reply showed a subscription's window."""
    conversations: list[Conversations] = []


class LiveSessions(Output):
    items: list[SessionSpend]


@operation("GET", "/v1/sessions", READERS, effect="reads")
def list_sessions(context: Context, _: Nothing) -> LiveSessions:
    """The sessions that are live, newest first."""
    with context.store.read() as tx:
        now = rules.current(tx)
        return LiveSessions([_spend(tx, now, key) for key in keys.live_sessions(tx)])


@operation("DELETE", "/v1/sessions/{keyId}", ("admin", "key"))
def end_session(context: Context, asked: Ending) -> SessionSummary:
    """Revokes a session's key and sums up what it did. Its parent key and its own key can do this too."""
    caller = context.actor.key
    with context.store.write() as tx:
        key = keys.by_session(tx, asked.key_id) or keys.by_id(tx, asked.key_id)
        if caller and not (key and key.session and caller.id in (key.id, key.parent_id)):
            raise BrakeError("forbidden", "A key can end only its own session, or one that it minted.")
        if not (key and key.session):
            raise not_found("session", asked.key_id)
        if asked.exit_code is not None:
            _note_exit(tx, key, asked.exit_code)
        if not key.revoked:
            keys.revoke(tx, key.id)
            audit(tx, context.actor, "session.end", key.session_scope.text)
    with context.store.read() as tx:
        now, key = rules.current(tx), msgspec.structs.replace(key, revoked=1)
        state, odd = state_of(tx, now, key), oddities(tx, key.session)
        return SessionSummary(
            **msgspec.structs.asdict(_spend(tx, now, key)),
            refused=state.refused,
            cut_replies=odd.truncated,
            estimated_calls=odd.estimated,
            overrun_micros=micros_up(odd.overrun),
            stopped_by=state.stopped_by,
            paused_seconds=state.paused_seconds,
            waited_seconds=state.waited_seconds,
            covered_micros=micros_up(totals.covered(tx, key.session_scope)),
            quota_unseen=bool(key.quota_percent) and not quotas.accounts_of(tx, key.id),
            conversations=conversations.of_session(tx, key.session),
        )


def _note_exit(tx: Tx, key: Key, exit_code: int) -> None:
    """Under `--on-cap exit`, a kill ends a command that is idle, and so has no refusal on record."""
    runs.note_exit(tx, key.session, exit_code)
    if exit_code == KINDS["killed"].exit_code:
        stop = state_of(tx, rules.current(tx), key).stop
        if stop and stop.type == "killed":
            histories.note_ending(tx, key, messages.killed(Scope.of(stop.scope), ""))


def _spend(tx: Tx, now: rules.Rules, key: Key) -> SessionSpend:
    scope = key.session_scope
    budgets = [micros_down(each.limit) for each in balances(tx, now, [scope]) if each.cap.period == "total"]
    spent, calls = totals.lifetime(tx, scope)
    held, _, _ = totals.held(tx, scope, 0, FOREVER)
    return SessionSpend(
        key.session,
        key.id,
        key.agent,
        iso(key.created_at),
        iso(key.expires_at),
        budgets[0] if budgets else None,
        micros_up(spent),
        micros_up(held),
        calls,
        scope in now.kills or key.scope in now.kills,
    )
