"""Deliveries: one row for each alert and destination, which any process may send.

- An alert is routed once, and its deliveries are made in the same transaction.
- To claim a delivery is to put off its `due` by a lease. So one process has it at a time, and another takes
  it up if that one dies. A receiver may then get it twice, under the same id.
- A delivery is tried for a day, with pauses that double.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import msgspec
from msgspec import Struct

from brake.core import ids
from brake.core.windows import DAY, FOREVER, HOUR, MINUTE, SECOND
from brake.ledger.store import Row, Tx

LEASE = MINUTE
FIRST_PAUSE = 10 * SECOND
LONGEST_PAUSE = HOUR
TRIED_FOR = DAY

_BATCH = 500
_DUE = "ok = 0 AND due <= ? AND at > ?"


class Destination(Protocol):
    @property
    def id(self) -> str: ...

    def wants(self, event: str, at: int) -> bool: ...


class Alert(Struct, frozen=True):
    id: str
    at: int
    type: str
    title: str
    text: str
    data: dict[str, Any]
    owner: str = ""
    """The process whose call caused it."""


class Claim(Struct, frozen=True):
    id: str
    attempt: int
    alert: Alert


class Outcome(Struct, frozen=True):
    ok: bool
    status: int = 0
    """The HTTP status, if there was one."""
    error: str = ""


def alert(tx: Tx, alert_id: str) -> Alert | None:
    query = "SELECT at, type, title, body, data, owner FROM alerts WHERE id = ?"
    for at, event, title, text, data, owner in tx.rows(query, (alert_id,)):
        return Alert(alert_id, at, event, title, text, msgspec.json.decode(data), owner)
    return None


def unrouted(tx: Tx, owner: str, strays: bool, settling: int = 0) -> list[Row]:
    """A process routes the alerts that it caused, as its settings say where they go.

    `strays` adds those of commands, and of processes that have gone. A session's refusal is left until it
    is `settling` old.
    """
    others = " OR owner NOT IN (SELECT id FROM owners)" if strays else ""
    mine = "owner = ? AND owner <> ''"
    query = f"SELECT id, at, type FROM alerts WHERE routed = 0 AND ({mine}{others}) ORDER BY at LIMIT ?"
    rows = tx.rows(query, (owner, _BATCH))
    return [row for row in rows if not (settling and row[1] > tx.now - settling and _refused_in(tx, row[0]))]


def withdraw_refusals(tx: Tx, session: str) -> None:
    """Those at a cap or a quota that have not been routed yet are never sent."""
    for (alert_id,) in tx.rows("SELECT id FROM alerts WHERE routed = 0 AND type <> 'loop'"):
        if _refused_in(tx, alert_id) == session:
            tx.run("UPDATE alerts SET routed = 1 WHERE id = ?", (alert_id,))


def _refused_in(tx: Tx, alert_id: str) -> str | None:
    """The session whose refused call caused the alert."""
    found = alert(tx, alert_id)
    return found.data.get("session") if found and not found.data.get("paused") else None


def route(tx: Tx, alerts: Sequence[Row], destinations: Sequence[Destination]) -> None:
    for alert_id, at, event in alerts:
        for destination in destinations:
            if destination.wants(event, at):
                tx.run(
                    "INSERT INTO deliveries "
                    "(id, alert_id, type, destination, at, due, attempts, tried_at, ok, status, error) "
                    "VALUES (?, ?, ?, ?, ?, ?, 0, 0, 0, 0, '')",
                    (ids.new_call_id(), alert_id, event, destination.id, at, tx.now),
                )
        tx.run("UPDATE alerts SET routed = 1 WHERE id = ?", (alert_id,))


def due(tx: Tx) -> set[str]:
    """The destinations that have a delivery to send now."""
    query = f"SELECT destination FROM deliveries WHERE {_DUE}"  # With DISTINCT, SQLite reads every row.
    return {destination for (destination,) in tx.rows(query, (tx.now, tx.now - TRIED_FOR))}


def claim(tx: Tx, destination: str) -> Claim | None:
    """The destination's oldest delivery that is due."""
    for delivery_id, attempt, alert_id in tx.rows(
        "UPDATE deliveries SET due = ?, attempts = attempts + 1, tried_at = ? WHERE id = "
        f"(SELECT id FROM deliveries WHERE {_DUE} AND destination = ? ORDER BY at, id LIMIT 1) "
        "RETURNING id, attempts, alert_id",
        (tx.now + LEASE, tx.now, tx.now, tx.now - TRIED_FOR, destination),
    ):
        if found := alert(tx, alert_id):
            return Claim(delivery_id, attempt, found)
    return None


def finish(tx: Tx, claimed: Claim, outcome: Outcome) -> None:
    """A success always counts. A failure counts only while no other process has taken the delivery up."""
    pause = min(FIRST_PAUSE << (claimed.attempt - 1), LONGEST_PAUSE)
    again = FOREVER if outcome.ok else tx.now + pause
    tx.run(
        "UPDATE deliveries SET due = ?, ok = ?, status = ?, error = ? "
        "WHERE id = ? AND ok = 0 AND attempts <= ?",
        (
            again,
            int(outcome.ok),
            outcome.status,
            outcome.error,
            claimed.id,
            FOREVER if outcome.ok else claimed.attempt,
        ),
    )
