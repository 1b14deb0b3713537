"""The kill switch, and the history of what was stopped."""

from datetime import datetime

from msgspec import Struct

from brake.admin.caps import check_target
from brake.admin.operation import READERS, Context, Input, Output, Reason, operation
from brake.admin.paging import Paged, page
from brake.core.errors import BrakeError
from brake.core.money import dollars
from brake.core.scopes import ORG
from brake.core.text import printable
from brake.core.windows import instant, iso
from brake.ledger import keys, loops, notices, stops, totals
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


@operation("POST", "/v1/kill", ("admin", "guest", "key"))
def kill(context: Context, asked: Target) -> KillResult:
    """Refuses a scope's calls, and cuts those that are running. A session key can kill its own session."""
    key = context.actor.key
    if context.actor.role == "key" and not (key and key.session and asked.target == f"sess:{key.session}"):
        own = f" It can kill its own session: brake kill sess:{key.session}" if key and key.session else ""
        raise BrakeError("forbidden", f"A key cannot kill that target.{own}")
    killed, target = switch_on(context, asked).killed, asked.target
    with context.store.read() as tx:
        live = {scope for each in keys.live_sessions(tx) for scope in each.payer().scopes()}
        known = target == ORG or target.startswith("key:") or target in live or totals.has_calls(tx, target)
    return KillResult(killed, [] if known else [f"No call has come under {target} yet. Check its spelling."])


@operation("POST", "/v1/unkill", ("admin",))
def resume(context: Context, asked: Target) -> Resumed:
    """Lifts a kill, and resets the target's loop circuit."""
    return switch_off(context, asked.target)


@operation("GET", "/control/kills", (*READERS, "local"))
def history(context: Context, query: HistoryQuery) -> History:
    """Every blocked call and manual kill, newest first."""
    since = [("at >= ?", [instant(query.since)])] if query.since else []
    with context.store.read() as tx:
        columns = "at, session, agent, reason, saved, target, note, calls"
        rows, cursor = page(tx, columns, "stops", "at", since, query)
    events = [
        StopEvent(iso(at), session or "unknown", agent or "unknown", reason, dollars(saved), *rest)
        for at, session, agent, reason, saved, *rest in rows
    ]
    return History(events, cursor)


# `brake kills` reads it from under /v1, as an embedded session's port serves no /control.
list_kills = operation("GET", "/v1/kills", READERS)(history.function)


def switch_on(context: Context, asked: Target) -> Killed:
    target, reason = asked.target, printable(asked.reason or "")
    anonymous = int(context.actor.role == "local")
    with context.store.read() as tx:
        check_target(tx, target, "target")
        # Killing again changes nothing, unless it makes an anonymous kill harder to lift.
        if tx.rows("SELECT 1 FROM kills WHERE target = ? AND anonymous <= ?", (target, anonymous)):
            return Killed(_targets(tx))
    with context.change("kill", target, {"reason": reason}) as tx:
        tx.run(
            "INSERT INTO kills VALUES (?, ?, ?, ?) ON CONFLICT (target) DO UPDATE "
            "SET reason = excluded.reason, anonymous = excluded.anonymous WHERE kills.anonymous = 1",
            (target, reason, tx.now, anonymous),
        )
        stops.record_kill(tx, target, reason)
        notices.post(tx, notices.kill(target, reason, context.actor.name), context.owner)
        return Killed(_targets(tx))


def switch_off(context: Context, target: str) -> Resumed:
    with context.change("resume", target) as tx:
        check_target(tx, target, "target")
        found = tx.rows("SELECT anonymous FROM kills WHERE target = ?", (target,))
        lifted = bool(found)
        if context.actor.role != "local":
            lifted |= _reset(tx, target)
        elif found and not found[0][0]:
            raise _needs_token("This kill was made by the CLI or with the admin token")
        elif found and keys.live_sessions(tx):
            raise _needs_token("A session is live, and its agent could be the one asking")
        tx.run("DELETE FROM kills WHERE target = ?", (target,))
        return Resumed(_targets(tx), lifted)


def reset_circuit(context: Context, target: str) -> bool:
    """Ends a loop pause, and leaves any kill. Returns whether there was a pause."""
    with context.change("circuit.reset", target) as tx:
        check_target(tx, target, "target")
        return _reset(tx, target)


def _reset(tx: Tx, target: str) -> bool:
    session = keys.select(tx, "session = ?", (target[5:],)) if target.startswith("sess:") else []
    paused = False
    for subject in (target, *(f"key:{key.id}" for key in session)):
        paused |= bool(tx.rows("SELECT 1 FROM circuits WHERE subject = ? AND ends > ?", (subject, tx.now)))
        loops.reset(tx, subject)
    return paused


def _targets(tx: Tx) -> list[str]:
    return [target for (target,) in tx.rows("SELECT target FROM kills ORDER BY target")]


def _needs_token(why: str) -> BrakeError:
    return BrakeError("forbidden", f"{why}, so lifting the kill needs `brake resume` or the admin token.")
