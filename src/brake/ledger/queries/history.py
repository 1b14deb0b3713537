"""What was killed, resumed and refused, with repeats folded."""

from collections.abc import Iterator

from msgspec import Struct

from brake.core.windows import HOUR, Window
from brake.ledger.queries.kills import StopRow
from brake.ledger.queries.paging import Batch, Condition, page
from brake.ledger.stops import KILL, RESUME
from brake.ledger.store import Tx

MOST_READ = 10_000
"""Rows for one page, however few events they fold into."""
_FIRST_READ = 100
_COLUMNS = ", ".join(("id", *StopRow._fields))

# Joining the empty string to a column keeps the planner on the recent calls.
_NOTHING_SINCE = " AND ".join(
    f"NOT EXISTS (SELECT 1 FROM {table} AS later WHERE later.at > last.at "
    "AND later.agent || '' = last.agent AND later.session || '' = '')"
    for table in ("calls", "holds")
)
_REFUSING = f"""SELECT target, note, MAX(at) FROM (
    SELECT target, note, agent, MAX(at) AS at FROM stops WHERE at >= ? AND reason = 'cap_exceeded'
        AND target <> '' AND session = '' GROUP BY 1, 2, 3 ORDER BY 4 DESC LIMIT ?
) AS last WHERE {_NOTHING_SINCE} GROUP BY 1, 2"""


class Event(Struct):
    """A kill, a resume, or the calls that were stopped alike."""

    id: str
    reason: str
    target: str
    note: str
    last_at: int
    first_at: int
    calls: int
    callers: set[tuple[str, str]]
    """Each is an agent and a session."""


def events(
    tx: Tx, most: int, cursor: str | None = None, during: tuple[str, Window] | None = None
) -> tuple[list[Event], str | None]:
    """Newest first, and the next page's cursor. No fold reaches over a kill, a resume or a quiet hour.

    `during` keeps to one session, and gives its lifetime, as only time has an index.
    """
    conditions: list[Condition] = (
        [("session = ?", during[:1]), ("at >= ? AND at < ?", during[1])] if during else []
    )
    found: list[Event] = []
    growing: dict[tuple[str, str, str], Event] = {}
    for read, (row_id, row) in enumerate(_rows(tx, cursor, conditions)):
        alike = (row.reason, row.target, row.note)
        event = growing.get(alike)
        is_new = event is None or event.first_at - row.at > HOUR
        if read == MOST_READ or (is_new and len(found) == most):
            return found, cursor
        if event is None or is_new:
            event = growing[alike] = Event(row_id, *alike, row.at, row.at, 0, set())
            found.append(event)
        event.first_at = row.at
        event.calls += row.calls
        event.callers.add((row.agent, row.session))
        if row.reason in (KILL, RESUME):
            growing.clear()
        cursor = f"{row.at}.{row_id}"
    return found, None


def refusing_caps(tx: Tx, since: int, most: int) -> dict[tuple[str, str], int]:
    """By scope and note, the time of the latest refusal at a cap whose caller has made no call since.

    Sessions are left out: their state says what stops them.
    """
    return {(target, note): at for target, note, at in tx.rows(_REFUSING, (since, most))}


def _rows(tx: Tx, cursor: str | None, conditions: list[Condition]) -> Iterator[tuple[str, StopRow]]:
    batch = Batch(_FIRST_READ, cursor)
    while True:
        rows, batch.cursor = page(tx, _COLUMNS, "stops", "at", conditions, batch)
        yield from ((row[0], StopRow(*row[1:])) for row in rows)
        if batch.cursor is None:
            return
        batch.limit *= 2
