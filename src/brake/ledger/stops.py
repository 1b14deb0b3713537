"""The history of blocked calls and manual kills.

A retry storm cannot fill the disk: past a number of rows in a minute, blocked calls are added to the count
of an earlier row, and only so many rows are kept. Manual kills are never folded or dropped.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from brake.core import ids
from brake.core.errors import BrakeError
from brake.core.scopes import AGENT, PROVIDER, SESSION, Payer, Scope
from brake.core.windows import MINUTE
from brake.ledger import bounds, sql
from brake.ledger.store import Tx, scalar

OWN_ROWS_PER_MINUTE = 120
KEPT_ROWS = 100_000

_REASONS = {
    "budget_exceeded": "cap_exceeded",
    "quota_reached": "quota_reached",
    "killed": "killed",
    "unpriced_route": "unpriced",
    "loop_detected": "runaway_loop",
}
_INSERT = sql.insert("stops", ("id", "at", "reason", "agent", "session", "target", "note", "saved", "calls"))
_FOLD = f"UPDATE stops SET calls = calls + 1, saved = {sql.at_most_ceiling('saved + ?')} WHERE id = ?"


class Stop(Struct, gc=False):
    payer: Payer
    error: BrakeError
    saved: int

    def bounded(self) -> "Stop":
        error = self.error
        message, advice = (bounds.text(each, bounds.SENTENCE_BYTES) for each in (error.message, error.advice))
        fields: dict[str, Any] = {
            name: bounds.text(value, bounds.SENTENCE_BYTES) if isinstance(value, str) else value
            for name, value in error.fields.items()
        }
        error = BrakeError(error.kind, message, advice=advice, **fields)
        return Stop(bounds.payer(self.payer), error, bounds.money(self.saved))


class LastStop(Struct):
    """What a session's summary says of its latest refusal."""

    type: str
    message: str
    advice: str


class CapReached(Struct):
    """A cap as it stood when it refused a call. A raise or a new window makes it another."""

    scope: str
    period: str
    micros: int
    resets_at: str | None


class _StoredStop(LastStop):
    cap: CapReached | None = None
    """The latest of the caps on all of the session's calls, which a refusal of another kind leaves."""


def cap_reached(tx: Tx, key_id: str) -> CapReached | None:
    rows = tx.rows("SELECT last_stop FROM keys WHERE id = ? AND last_stop <> ''", (key_id,))
    return msgspec.json.decode(rows[0][0], type=_StoredStop).cap if rows else None


def record(tx: Tx, stops: Sequence[Stop]) -> None:
    minute = tx.now - tx.now % MINUTE
    query = "SELECT id, reason, agent, session FROM stops WHERE at >= ? AND at < ? ORDER BY at, id"
    earlier = tx.rows(query, (minute, minute + MINUTE))
    rows, latest = len(earlier), {row[1:]: row[0] for row in earlier}
    for stop in stops:
        payer, error = stop.payer, stop.error
        if payer.key_id and payer.session:
            cap = _cap_of(stop) or cap_reached(tx, payer.key_id)
            last = msgspec.json.encode(_StoredStop(error.kind, error.message, error.advice, cap)).decode()
            tx.run("UPDATE keys SET refused = refused + 1, last_stop = ? WHERE id = ?", (last, payer.key_id))
        if (reason := _REASONS.get(error.kind)) is None:
            continue
        who = (payer.agent, payer.session)
        if rows >= OWN_ROWS_PER_MINUTE and _fold(tx, latest, (reason, *who), stop.saved):
            continue
        if rows >= 2 * OWN_ROWS_PER_MINUTE:
            who = ("many", "many")
            if _fold(tx, latest, (reason, *who), stop.saved):
                continue
        target = error.fields.get("scope") or error.fields.get("target") or ""
        stop_id = latest[reason, *who] = ids.new_call_id()
        tx.run(_INSERT, (stop_id, tx.now, reason, *who, target, "", stop.saved, 1))
        rows += 1


def record_kill(tx: Tx, target: Scope, reason: str) -> None:
    agent, session = target.name_if(AGENT) or "all", target.name_if(SESSION) or "all"
    tx.run(_INSERT, (ids.new_call_id(), tx.now, "manual", agent, session, target.text, reason, 0, 1))


def prune(tx: Tx) -> None:
    oldest = scalar(tx, "SELECT at FROM stops ORDER BY at DESC LIMIT 1 OFFSET ?", (KEPT_ROWS,))
    tx.run("DELETE FROM stops WHERE at < ? AND reason <> 'manual'", (oldest,))


def _cap_of(stop: Stop) -> CapReached | None:
    fields: dict[str, Any] = dict(stop.error.fields)
    scopes = [scope.text for scope in stop.payer.scopes() if scope.kind != PROVIDER]
    if stop.error.kind != "budget_exceeded" or fields.get("scope") not in scopes:
        return None
    return CapReached(fields["scope"], fields["period"], fields["cap"], fields["resetsAt"])


def _fold(tx: Tx, latest: dict[tuple[str, ...], str], kind: tuple[str, ...], saved: int) -> bool:
    """Adds a call to this minute's latest row of its reason, agent and session, if there is one."""
    if kind in latest:
        tx.run(_FOLD, (saved, saved, latest[kind]))
    return kind in latest
