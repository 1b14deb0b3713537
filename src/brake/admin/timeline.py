"""Spend over time, for a chart: the dearest few names apart, and the rest as one."""

from datetime import tzinfo
from typing import Literal

from msgspec import Struct

from brake.core.money import micros_up
from brake.core.windows import Period, Window, window
from brake.ledger.store import Tx, marks

NAMED = 5


class Series(Struct):
    name: str | None
    """None stands for all the others."""
    total: int
    costs: list[int]
    """Micro-dollars in each window."""


def last_windows(period: Period, count: int, now: int, zone: tzinfo) -> list[Window]:
    """Oldest first, ending with the one that is running."""
    windows = [window(period, now, zone)]
    while len(windows) < count:
        windows.append(window(period, windows[-1].start - 1, zone))
    return windows[::-1]


def timeline(tx: Tx, by: Literal["model", "agent"], windows: list[Window]) -> list[Series]:
    """Dearest first, with the others last."""
    span = "FROM totals WHERE slot >= ? AND slot < ? AND cost > 0 GROUP BY 1"
    dearest = f"SELECT {by} {span} ORDER BY SUM(cost) DESC, 1 LIMIT {NAMED}"
    names = [name for (name,) in tx.rows(dearest, (windows[0].start, windows[-1].end))]
    if not names:
        return []
    query = f"SELECT CASE WHEN {by} IN ({marks(len(names))}) THEN {by} END, SUM(cost) {span}"
    sums: list[dict[str | None, int]] = [dict(tx.rows(query, (*names, *each))) for each in windows]
    nanos = {name: [int(each.get(name, 0)) for each in sums] for name in (*names, None)}
    return [
        Series(name, micros_up(sum(costs)), [micros_up(cost) for cost in costs])
        for name, costs in nanos.items()
        if any(costs)
    ]
