"""The history of blocked calls, manual kills and resumes.

A retry storm cannot fill the disk: past a number of rows in a minute, blocked calls are added to the count
of an earlier row, and only so many rows are kept. Kills and resumes are never folded or dropped.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from brake.core import ids
from brake.core.errors import BrakeError, unpriced_cause
from brake.core.money import amount_text
from brake.core.scopes import AGENT, SESSION, Payer, Scope
from brake.core.windows import MINUTE, PERIOD_NAMES, Period
from brake.ledger import bounds, histories, sql
from brake.ledger.rules import Rules
from brake.ledger.store import Tx, scalar

OWN_ROWS_PER_MINUTE = 120
KEPT_ROWS = 100_000
KILL, RESUME = "manual", "resumed"
"""The reasons of the rows that people make."""
CUT = "It was running, and was cut."
"""The note on a call that was stopped after it had gone out."""

_REASONS = {
    "budget_exceeded": "cap_exceeded",
    "quota_reached": "quota_reached",
    "killed": "killed",
    "unpriced_route": "unpriced",
    "loop_detected": "runaway_loop",
}
_INSERT = sql.insert("stops", ("id", "at", "reason", "agent", "session", "target", "note", "saved", "calls"))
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


def record(tx: Tx, rules: Rules, stops: Sequence[Stop]) -> None:
    minute = tx.now - tx.now % MINUTE
    this_minute = (_OF_MINUTE, (minute, minute + MINUTE))
    in_sessions = [(stop.payer, stop.error) for stop in stops if stop.payer.session]
    tx.expect([this_minute, *histories.queries(tx, rules, in_sessions)])
    earlier = tx.rows(*this_minute)
    rows, latest = len(earlier), {row[1:]: row[0] for row in earlier}
    histories.note(tx, rules, in_sessions)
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


def _fold(tx: Tx, latest: dict[tuple[str, ...], str], kind: tuple[str, ...], saved: int) -> bool:
    """Adds a call to this minute's latest row that is like it, if there is one."""
    if kind in latest:
        tx.run(_FOLD, (saved, saved, latest[kind]))
    return kind in latest
