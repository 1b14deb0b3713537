"""Raising whatever stopped the one session that is stopped, with no need to name it."""

import msgspec

from brake.admin.caps import Addition, Raised, TopUp, top_up
from brake.admin.operation import ADMIN, Context, Input, audit, operation
from brake.admin.session_state import SessionState, SessionStop, sharing_a_stop, states_of
from brake.core.errors import BrakeError
from brake.core.text import command
from brake.ledger import keys, rules
from brake.ledger.store import Tx

_MOST_LISTED = 10


class RaiseBy(Input):
    by_micros: Addition


class RaisedForSession(Raised):
    session: SessionState
    """As it was before the raise."""


@operation("POST", "/v1/raise", ADMIN)
def raise_for_session(context: Context, asked: RaiseBy) -> RaisedForSession:
    """Tops up the cap that stopped the one live session that is stopped or paused."""
    with context.store.write() as tx:
        session, stop = _the_one(_stopped(tx))
        values = {"scope": stop.scope, "byMicros": asked.by_micros, "period": stop.period}
        addition = msgspec.convert(values, TopUp)
        raised = top_up(tx, addition)
        audit(tx, context.actor, "cap.raise", stop.scope, addition)
    return RaisedForSession(raised.items, raised.binding, raised.killed, session)


def _stopped(tx: Tx) -> list[tuple[SessionState, SessionStop]]:
    live = keys.live_sessions(tx)
    states = states_of(tx, rules.current(tx), live)
    children = sharing_a_stop(live, states)
    return [(each, each.stop) for each in states if each.stop and each.session_id not in children]


def _the_one(stopped: list[tuple[SessionState, SessionStop]]) -> tuple[SessionState, SessionStop]:
    if not stopped:
        advice = f"To raise a cap ahead of time, name its scope. They are listed by: {command('status')}"
        raise BrakeError(
            "conflict", "No live session is stopped or paused, so nothing was raised.", advice=advice
        )
    if len(stopped) > 1:
        listed = [
            f"\n  {session.label} waits for {stop.waits_for}. {stop.advice}" for session, stop in stopped
        ]
        message = f"{len(stopped)} sessions are stopped or paused, so name the scope to raise."
        raise BrakeError("invalid_input", message, advice="".join(map(str.rstrip, listed[:_MOST_LISTED])))
    session, stop = stopped[0]
    if not stop.may_raise:
        message = f"No raise can help {session.label}: it waits for {stop.waits_for}."
        raise BrakeError("conflict", message, advice=stop.advice)
    return session, stop
