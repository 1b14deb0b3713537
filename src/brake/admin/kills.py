"""The kill switch, and the history of what was stopped."""

from datetime import datetime

from msgspec import UNSET, Struct, UnsetType

from brake.admin.operation import READERS, Context, Input, Output, Reason, audit, operation
from brake.admin.paging import Paged
from brake.admin.session_state import state_of
from brake.admin.targets import check_live, check_target, ending, unused_note
from brake.core.errors import BrakeError
from brake.core.money import dollars
from brake.core.scopes import ORG, SESSION, Scope
from brake.core.text import printable
from brake.core.windows import instant, iso
from brake.ledger import keys, loops, notices, routed_models, rules, stops
from brake.ledger.names import key_of
from brake.ledger.queries import kills as stored
from brake.ledger.store import Tx


class Target(Input):
    target: str = ORG
    reason: Reason | None = None


class Killed(Output):
    killed: list[str]
    """Every target that is killed now."""


class KillResult(Killed):
    warnings: list[str]


class Resumed(Killed):
    lifted: bool
    """There was a kill or a loop pause to lift."""
    note: str | UnsetType = UNSET
    """Why the target makes no calls all the same."""


class HistoryQuery(Paged):
    since: datetime | None = None


class StopEvent(Struct):
    timestamp: str
    session_id: str
    agent: str
    reason: str
    saved_usd: float
    target: str
    note: str
    count: int
    """In a retry storm, one event stands for several blocked calls."""


class History(Struct):
    events: list[StopEvent]
    nextCursor: str | None


@operation("POST", "/v1/kill", ("admin", "key"), effect="tightens")
def kill(context: Context, asked: Target) -> KillResult:
    """Refuses a scope's calls, and aborts those that are running. A session key can kill its own session."""
    key = context.actor.key
    if context.actor.role == "key" and not (key and key.session and asked.target == key.session_scope.text):
        own = f" It can kill its own session: brake kill {key.session_scope}" if key and key.session else ""
        raise BrakeError("forbidden", f"A key cannot kill that target.{own}")
    killed, target = switch_on(context, asked).killed, Scope.parse(asked.target, "target")
    with context.store.read() as tx:
        note = unused_note(tx, target)
    return KillResult(killed, [note] if note else [])


@operation("POST", "/v1/unkill", ("admin",))
def resume(context: Context, asked: Target) -> Resumed:
    """Lifts a kill, and resets the target's loop circuit."""
    return switch_off(context, asked.target)


@operation("POST", "/v1/circuits/reset", ("admin",))
def reset_loop(context: Context, asked: Target) -> Resumed:
    """Resets the target's loop circuit, and lifts no kill."""
    lifted = reset_circuit(context, asked.target)
    with context.store.read() as tx:
        return Resumed(
            stored.targets(tx), lifted, _still_stopped(tx, Scope.parse(asked.target, "target")) or UNSET
        )


@operation("GET", "/control/kills", (*READERS, "local"), effect="reads")
def history(context: Context, query: HistoryQuery) -> History:
    """Every blocked call and manual kill, newest first."""
    with context.store.read() as tx:
        rows, cursor = stored.history(tx, instant(query.since) if query.since else 0, query)
    events = [
        StopEvent(
            iso(at), session or "unknown", agent or "unknown", reason, dollars(saved), target, note, calls
        )
        for at, session, agent, reason, saved, target, note, calls in rows
    ]
    return History(events, cursor)


# `brake kills` reads it from under /v1, as an embedded session's port serves no /control.
list_kills = operation("GET", "/v1/kills", READERS, effect="reads")(history.function)


def switch_on(context: Context, asked: Target) -> Killed:
    target, reason = Scope.parse(asked.target, "target"), printable(asked.reason or "")
    anonymous = context.actor.role == "local"
    with context.store.read() as tx:
        check_target(tx, target)
        check_live(tx, target, "kill")
        # Killing again changes nothing, unless it makes an anonymous kill harder to lift.
        if (found := stored.find(tx, target)) and found.anonymous <= anonymous:
            return Killed(stored.targets(tx))
    with context.store.write() as tx:
        put_kill(tx, context, target, reason)
        return Killed(stored.targets(tx))


def put_kill(tx: Tx, context: Context, target: Scope, reason: str) -> None:
    stored.put(tx, target, reason, anonymous=context.actor.role == "local")
    if target.is_pattern:
        routed_models.start(tx, target)
    stops.record_switch(tx, stops.KILL, target, reason)
    notices.post(tx, notices.kill(target, reason, context.actor.name), context.owner)
    audit(tx, context.actor, "kill", target.text, {"reason": reason})


def switch_off(context: Context, named: str) -> Resumed:
    target = Scope.parse(named, "target")
    with context.change("resume", target.text) as tx:
        check_target(tx, target)
        found = stored.find(tx, target)
        lifted = bool(found)
        if not found:  # A kill outlives its session, and is listed until it is lifted.
            check_live(tx, target, "resume")
        if context.actor.role != "local":
            lifted |= _reset(tx, target)
        elif found and not found.anonymous:
            raise _needs_token("This kill was made by the CLI or with the admin token")
        elif found and keys.live_sessions(tx):
            raise _needs_token("A session is live, and its agent could be the one asking")
        stored.lift(tx, target)
        if found:
            stops.record_switch(tx, stops.RESUME, target)
        return Resumed(stored.targets(tx), lifted, _still_stopped(tx, target) or UNSET)


def liftable_without_token(tx: Tx) -> set[str]:
    """The kills that `switch_off` lifts for a caller with no token."""
    anonymous = {each.target.text for each in stored.latest(tx) if each.anonymous}
    return set() if anonymous and keys.live_sessions(tx) else anonymous


def reset_circuit(context: Context, named: str) -> bool:
    """Ends a loop pause, and leaves any kill. Returns whether there was a pause."""
    target = Scope.parse(named, "target")
    with context.store.write() as tx:
        check_target(tx, target)
        check_live(tx, target, "reset")
        return end_loop_pause(tx, context, target)


def end_loop_pause(tx: Tx, context: Context, target: Scope) -> bool:
    audit(tx, context.actor, "circuit.reset", target.text)
    return _reset(tx, target)


def _still_stopped(tx: Tx, target: Scope) -> str:
    """Why a resumed target still makes no calls, if the cause is not a kill. `Resumed.killed` has those."""
    if ended := ending(tx, target):
        return f"{ended}, so it will not go on."
    if (key := key_of(tx, target)) and key.session:
        found = state_of(tx, rules.current(tx), key)
        if found.stop and found.stop.type != "killed":
            return f"{found.label} still waits for {found.stop.waits_for}. {found.stop.advice}".rstrip()
    return ""


def _reset(tx: Tx, target: Scope) -> bool:
    """A minted session is paused under its key."""
    key = keys.by_session(tx, target.name_if(SESSION))
    paused = False
    for subject in (target, key.scope) if key else (target,):
        paused |= stored.is_paused(tx, subject)
        loops.reset(tx, subject)
    if paused:
        stops.record_switch(tx, stops.RESUME, target, "Its loop pause was ended.")
    return paused


def _needs_token(why: str) -> BrakeError:
    return BrakeError("forbidden", f"{why}, so lifting the kill needs `brake resume` or the admin token.")
