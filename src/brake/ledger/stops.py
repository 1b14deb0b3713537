"""The history of blocked calls, manual kills and resumes.

A retry storm cannot fill the disk: past a number of rows in a minute, blocked calls are added to the count
of an earlier row, and only so many rows are kept. Kills and resumes are never folded or dropped.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from brake.core import ids
from brake.core.errors import BrakeError, unpriced_cause
from brake.core.money import MICRO, amount_text
from brake.core.scopes import AGENT, PROVIDER, SESSION, Payer, Scope
from brake.core.windows import MINUTE, PERIOD_NAMES, Period
from brake.ledger import bounds, keys, loops, sql
from brake.ledger.keys import Key
from brake.ledger.store import Tx, marks, scalar

OWN_ROWS_PER_MINUTE = 120
KEPT_ROWS = 100_000
KILL, RESUME = "manual", "resumed"
"""The reasons of the rows that people make."""
CUT = "It was running, and was cut."
"""The note on a call that was stopped after it had gone out."""
_CAUSES_KEPT = 8
_KEYS_PER_QUERY = 500

_REASONS = {
    "budget_exceeded": "cap_exceeded",
    "quota_reached": "quota_reached",
    "killed": "killed",
    "unpriced_route": "unpriced",
    "loop_detected": "runaway_loop",
}
_INSERT = sql.insert("stops", ("id", "at", "reason", "agent", "session", "target", "note", "saved", "calls"))
_HISTORIES = """SELECT id, keys.last_stop, program, keys.refused, ended_at, paused_at, paused_ms, waited_ms
    FROM keys LEFT JOIN runs ON runs.session = keys.session WHERE id IN"""
_NAMED_HISTORIES = """SELECT session, last_stop, program, refused, ended_at, paused_at, paused_ms, waited_ms
    FROM runs WHERE NOT EXISTS (SELECT 1 FROM keys WHERE keys.session = runs.session) AND session IN"""
_OF_FAMILY = f"session IN {sql.FAMILY} AND session <> '' AND at > ?"
_CALLED_SINCE = f"""SELECT 1 FROM holds WHERE {_OF_FAMILY} AND amount > 0
    UNION ALL SELECT 1 FROM calls WHERE {_OF_FAMILY} AND hold > 0 LIMIT 1"""
_FOLD = f"UPDATE stops SET calls = calls + 1, saved = {sql.at_most_ceiling('saved + ?')} WHERE id = ?"


class Stop(Struct, gc=False):
    payer: Payer
    error: BrakeError
    saved: int
    cut: bool = False

    def bounded(self) -> "Stop":
        error = self.error
        message, advice = (bounds.text(each, bounds.SENTENCE_BYTES) for each in (error.message, error.advice))
        fields: dict[str, Any] = {
            name: bounds.text(value, bounds.SENTENCE_BYTES) if isinstance(value, str) else value
            for name, value in error.fields.items()
        }
        error = BrakeError(error.kind, message, advice=advice, **fields)
        return Stop(bounds.payer(self.payer), error, bounds.money(self.saved), self.cut)


class LastStop(Struct):
    """What a session's summary says of its latest refusal."""

    type: str
    message: str
    advice: str


class Cause(Struct, omit_defaults=True):
    """A cap, a kill, a loop pause or a quota, as it stood when it last refused one of a session's calls."""

    type: str
    at: int
    scope: str
    period: str = ""
    """The cap's period, or the quota's window."""
    resets_at: str | None = None
    cap_micros: int = 0
    needed: int = 0


class _StoredStop(LastStop):
    causes: list[Cause] = []


class History(NamedTuple):
    """What has held a session up."""

    last: LastStop | None
    causes: list[Cause]
    """Newest first."""
    program: str
    refused: int
    ended_at: int
    paused_at: int
    paused_ms: int
    waited_ms: int


def histories(tx: Tx, key_ids: Sequence[str]) -> dict[str, History]:
    """Of sessions' keys."""
    return _histories(tx, _HISTORIES, key_ids)


def named_histories(tx: Tx, sessions: Sequence[str]) -> dict[str, History]:
    """Of those among these sessions that a client only named, and that have made a call."""
    return _histories(tx, _NAMED_HISTORIES, sessions)


def _histories(tx: Tx, query: str, names: Sequence[str]) -> dict[str, History]:
    found = {}
    for start in range(0, len(names), _KEYS_PER_QUERY):
        some = names[start : start + _KEYS_PER_QUERY]
        for name, text, program, *numbers in tx.rows(f"{query} ({marks(len(some))})", some):
            stored = msgspec.json.decode(text, type=_StoredStop) if text else None
            last = stored and LastStop(stored.type, stored.message, stored.advice)
            found[name] = History(
                last, stored.causes if stored else [], program or "", *sql.integers(tuple(numbers))
            )
    return found


def troubled_sessions(tx: Tx) -> list[Key]:
    """The live sessions that are paused or have had a refusal, newest first."""
    paused = "EXISTS (SELECT 1 FROM runs WHERE runs.session = keys.session AND paused_at <> 0)"
    live = "revoked = 0 AND expires_at > ? AND session <> ''"
    query = (
        f"SELECT {keys.COLUMNS} FROM keys WHERE {live} AND (refused > 0 OR {paused}) ORDER BY created_at DESC"
    )
    return [Key(*row) for row in tx.rows(query, (tx.now,))]


def called_since(tx: Tx, session: str, at: int) -> bool:
    """Whether a call that needed money was admitted after that time, in the session or one inside it."""
    return bool(tx.rows(_CALLED_SINCE, (session, at) * 2))


def record(tx: Tx, stops: Sequence[Stop]) -> None:
    minute = tx.now - tx.now % MINUTE
    query = (
        "SELECT id, reason, agent, session, target, note FROM stops WHERE at >= ? AND at < ? ORDER BY at, id"
    )
    earlier = tx.rows(query, (minute, minute + MINUTE))
    rows, latest = len(earlier), {row[1:]: row[0] for row in earlier}
    for stop in stops:
        payer, error = stop.payer, stop.error
        if payer.session and not _note_on_named(tx, stop) and payer.key_id:
            _note_on_key(tx, payer.key_id, stop)
            _note_on_parents(tx, stop)
        if (reason := _REASONS.get(error.kind)) is None:
            continue
        target = error.fields.get("scope") or error.fields.get("target") or ""
        who = (payer.agent, payer.session, target, _note(stop))
        if rows >= OWN_ROWS_PER_MINUTE and _fold(tx, latest, (reason, *who), stop.saved):
            continue
        if rows >= 2 * OWN_ROWS_PER_MINUTE:
            who = ("many", "many", "", "")
            if _fold(tx, latest, (reason, *who), stop.saved):
                continue
        stop_id = latest[reason, *who] = ids.new_call_id()
        tx.run(_INSERT, (stop_id, tx.now, reason, *who, stop.saved, 1))
        rows += 1


def record_switch(tx: Tx, reason: str, target: Scope, note: str = "") -> None:
    """`reason` is KILL or RESUME."""
    agent, session = target.name_if(AGENT) or "all", target.name_if(SESSION) or "all"
    tx.run(_INSERT, (ids.new_call_id(), tx.now, reason, agent, session, target.text, note, 0, 1))


def note_ending(tx: Tx, key: Key, error: BrakeError) -> None:
    """For what ended a session's command without refusing any call."""
    last = _stored(Stop(key.payer(), error, 0), [], tx.now)
    tx.run("UPDATE keys SET last_stop = ? WHERE id = ?", (last, key.id))


def cap_note(period: Period, cap_micros: int) -> str:
    """The note on a call that this cap refused."""
    return f"The {PERIOD_NAMES[period]} cap was {amount_text(cap_micros)}."


def prune(tx: Tx) -> None:
    oldest = scalar(tx, "SELECT at FROM stops ORDER BY at DESC LIMIT 1 OFFSET ?", (KEPT_ROWS,))
    tx.run("DELETE FROM stops WHERE at < ? AND reason NOT IN (?, ?)", (oldest, KILL, RESUME))


def _note(stop: Stop) -> str:
    error = stop.error
    if error.kind == "budget_exceeded" and "period" in error.fields:
        return cap_note(error.fields["period"], error.fields["cap"])
    if error.kind == "unpriced_route":
        return unpriced_cause(error)
    return CUT if stop.cut and error.kind == "killed" else ""


def _note_on_parents(tx: Tx, stop: Stop) -> None:
    """A child session's refusal counts in each session around it, but stops only those that it binds too."""
    scope = Scope.of(stop.error.fields.get("scope") or stop.error.fields.get("target") or "")
    for key in keys.around(tx, stop.payer):
        same_call = key.payer(stop.payer.provider, client=stop.payer.client)
        if (
            scope.is_pattern
            or scope in same_call.scopes()
            or (
                stop.error.kind == "quota_reached"
                and 0 < key.quota_percent <= stop.error.fields["usedPercent"]
            )
        ):
            _note_on_key(tx, key.id, stop)
        else:
            tx.run("UPDATE keys SET refused = refused + 1 WHERE id = ?", (key.id,))


def _note_on_key(tx: Tx, key_id: str, stop: Stop) -> None:
    causes = [cause for history in histories(tx, [key_id]).values() for cause in history.causes]
    last = _stored(stop, causes, tx.now)
    tx.run("UPDATE keys SET refused = refused + 1, last_stop = ? WHERE id = ?", (last, key_id))


def _note_on_named(tx: Tx, stop: Stop) -> bool:
    """Whether a client only named the session. Having no key, it keeps its refusals in its run."""
    session = stop.payer.session
    history = None if stop.payer.parent_id else named_histories(tx, [session]).get(session)
    if history:
        last = _stored(stop, history.causes, tx.now)
        tx.run("UPDATE runs SET refused = refused + 1, last_stop = ? WHERE session = ?", (last, session))
    return history is not None


def _stored(stop: Stop, causes: list[Cause], at: int) -> str:
    error = stop.error
    if new := _cause_of(stop, at):
        others = [
            old for old in causes if (old.type, old.scope, old.period) != (new.type, new.scope, new.period)
        ]
        causes = [new, *others][:_CAUSES_KEPT]
    return msgspec.json.encode(_StoredStop(error.kind, error.message, error.advice, causes)).decode()


def _cause_of(stop: Stop, at: int) -> Cause | None:
    kind, fields = stop.error.kind, stop.error.fields
    if kind == "budget_exceeded" and "scope" in fields:
        cap = (fields["scope"], fields["period"], fields["resetsAt"], fields["cap"])
        return Cause(kind, at, *cap, fields["needed"] * MICRO)
    if kind == "quota_reached":
        return Cause(
            kind, at, Scope(PROVIDER, stop.payer.provider).text, fields["window"], fields["resetsAt"]
        )
    if kind == "killed" and "target" in fields:
        return Cause(kind, at, fields["target"])
    paused = loops.subject(stop.payer)
    return Cause(kind, at, paused.text) if paused and kind == "loop_detected" else None


def _fold(tx: Tx, latest: dict[tuple[str, ...], str], kind: tuple[str, ...], saved: int) -> bool:
    """Adds a call to this minute's latest row that is like it, if there is one."""
    if kind in latest:
        tx.run(_FOLD, (saved, saved, latest[kind]))
    return kind in latest
