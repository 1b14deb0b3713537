"""Spend over time, for a chart: the dearest few names apart, and the rest as one."""

from datetime import tzinfo
from typing import Literal

from msgspec import Struct

from brake.core.money import micros_up
from brake.core.windows import Period, Window, window
from brake.ledger.queries import spend
from brake.ledger.store import Tx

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
    names = spend.dearest(tx, by, Window(windows[0].start, windows[-1].end), NAMED)
    if not names:
        return []
    sums = [spend.costs(tx, by, names, each) for each in windows]
    nanos = {name: [int(each.get(name, 0)) for each in sums] for name in (*names, None)}
    return [
        Series(name, micros_up(sum(costs)), [micros_up(cost) for cost in costs])
        for name, costs in nanos.items()
        if any(costs)
    ]
