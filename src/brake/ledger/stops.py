"""The history of blocked calls, manual kills and resumes.

A retry storm cannot fill the disk: past a number of rows in a minute, blocked calls are added to the count
of an earlier row, and only so many rows are kept. Kills and resumes are never folded or dropped.
"""

from collections.abc import Iterable, Sequence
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
from brake.ledger.rules import Rules
from brake.ledger.store import Query, Tx, all_rows, among, scalar

OWN_ROWS_PER_MINUTE = 120
KEPT_ROWS = 100_000
KILL, RESUME = "manual", "resumed"
"""The reasons of the rows that people make."""
CUT = "It was running, and was cut."
"""The note on a call that was stopped after it had gone out."""
_CAUSES_KEPT = 8

_REASONS = {
    "budget_exceeded": "cap_exceeded",
    "quota_reached": "quota_reached",
    "killed": "killed",
    "unpriced_route": "unpriced",
    "loop_detected": "runaway_loop",
}
_INSERT = sql.insert("stops", ("id", "at", "reason", "agent", "session", "target", "note", "saved", "calls"))
_HISTORIES = """SELECT id, keys.last_stop, program, keys.refused, ended_at, paused_at, paused_ms, waited_ms
    FROM keys LEFT JOIN runs ON runs.session = keys.session WHERE id IN ({})"""
_NAMED_HISTORIES = """SELECT session, last_stop, program, refused, ended_at, paused_at, paused_ms, waited_ms
    FROM runs WHERE NOT EXISTS (SELECT 1 FROM keys WHERE keys.session = runs.session) AND session IN ({})"""
_OF_FAMILY = f"session IN {sql.FAMILY} AND session <> '' AND at > ?"
_CALLED_SINCE = f"""SELECT 1 FROM holds WHERE {_OF_FAMILY} AND amount > 0
    UNION ALL SELECT 1 FROM calls WHERE {_OF_FAMILY} AND hold > 0 LIMIT 1"""
_NOTE_ON_RUN = "UPDATE runs SET refused = refused + 1, last_stop = ? WHERE session = ?"
_NOTE_ON_KEY = "UPDATE keys SET refused = refused + 1, last_stop = COALESCE(?, last_stop) WHERE id = ?"
_OF_MINUTE = """SELECT id, reason, agent, session, target, note FROM stops
    WHERE at >= ? AND at < ? ORDER BY at, id"""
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


def histories(tx: Tx, key_ids: Iterable[str]) -> dict[str, History]:
    """Of sessions' keys."""
    return _histories(tx, _HISTORIES, key_ids)


def named_histories(tx: Tx, sessions: Iterable[str]) -> dict[str, History]:
    """Of those among these sessions that a client only named, and that have made a call."""
    return _histories(tx, _NAMED_HISTORIES, sessions)


def _histories(tx: Tx, query: str, names: Iterable[str]) -> dict[str, History]:
    found = {}
    for name, text, program, *numbers in all_rows(tx, among(query, names)):
        stored = msgspec.json.decode(text, type=_StoredStop) if text else None
        last = stored and LastStop(stored.type, stored.message, stored.advice)
        causes = stored.causes if stored else []
        found[name] = History(last, causes, program or "", *sql.integers(tuple(numbers)))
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


def record(tx: Tx, rules: Rules, stops: Sequence[Stop]) -> None:
    minute = tx.now - tx.now % MINUTE
    this_minute = (_OF_MINUTE, (minute, minute + MINUTE))
    in_sessions = [stop for stop in stops if stop.payer.session]
    tx.expect([this_minute, *_history_queries(tx, rules, in_sessions)])
    earlier = tx.rows(*this_minute)
    rows, latest = len(earlier), {row[1:]: row[0] for row in earlier}
    _note_on_sessions(tx, rules, in_sessions)
    for stop in stops:
        payer, error = stop.payer, stop.error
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


def _noted_on(tx: Tx, rules: Rules, stops: Sequence[Stop]) -> tuple[set[str], set[str]]:
    """The sessions that may be only named, and the keys, whose histories these stops can change."""
    payers = {stop.payer for stop in stops}
    around = {key.id for payer in payers for key in rules.keys_around(tx, payer)}
    sessions = {payer.session for payer in payers if not payer.parent_id}
    return sessions, {payer.key_id for payer in payers} | around


def _history_queries(tx: Tx, rules: Rules, stops: Sequence[Stop]) -> list[Query]:
    sessions, key_ids = _noted_on(tx, rules, stops)
    return [*among(_NAMED_HISTORIES, sessions), *among(_HISTORIES, key_ids)]


def _note_on_sessions(tx: Tx, rules: Rules, stops: Sequence[Stop]) -> None:
    """A session that a client only named has no key, so it keeps its refusals in its run.

    A child session's refusal counts in each session around it, but stops only those that it binds too.
    """
    sessions, key_ids = _noted_on(tx, rules, stops)
    of_run = {session: history.causes for session, history in named_histories(tx, sessions).items()}
    of_key = {key_id: history.causes for key_id, history in histories(tx, key_ids).items()}
    for stop in stops:
        payer = stop.payer
        if not payer.parent_id and payer.session in of_run:
            tx.run(_NOTE_ON_RUN, (_stored(stop, of_run[payer.session], tx.now), payer.session))
        elif payer.key_id in of_key:
            tx.run(_NOTE_ON_KEY, (_stored(stop, of_key[payer.key_id], tx.now), payer.key_id))
            for key in rules.keys_around(tx, payer):
                last = _stored(stop, of_key[key.id], tx.now) if _binds(stop, key) else None
                tx.run(_NOTE_ON_KEY, (last, key.id))


def _binds(stop: Stop, parent: Key) -> bool:
    """Whether what refused a child session's call would have refused the same call of the parent's."""
    error, payer = stop.error, stop.payer
    scope = Scope.of(error.fields.get("scope") or error.fields.get("target") or "")
    if scope.is_pattern or scope in parent.payer(payer.provider, client=payer.client).scopes():
        return True
    return bool(error.kind == "quota_reached" and 0 < parent.quota_percent <= error.fields["usedPercent"])


def _stored(stop: Stop, causes: list[Cause], at: int) -> str:
    """Puts the stop's cause first in `causes`, and returns what `last_stop` then holds."""
    error = stop.error
    if new := _cause_of(stop, at):
        others = [
            old for old in causes if (old.type, old.scope, old.period) != (new.type, new.scope, new.period)
        ]
        causes[:] = [new, *others][:_CAUSES_KEPT]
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
