"""The geometry of the SVG charts, in percentages, so that they fill any width while text keeps its size."""

from datetime import tzinfo

from msgspec import Struct

from brake.admin.timeline import Series
from brake.core.money import ceil_div
from brake.core.windows import Period, Window, local_time
from brake.web.dashboard.wording import money

_FILL = 0.72  # The share of its place that a column takes.
_MOST_LABELS = 5


class Block(Struct):
    colour: str
    y: float
    height: float


class Column(Struct):
    x: float
    width: float
    label: str
    """Empty for most, so that labels fit on a phone."""
    title: str
    blocks: list[Block]


class Key(Struct):
    colour: str
    name: str
    total: int
    percent: int


class Chart(Struct):
    ticks: list[str]
    """The top, the middle and the bottom of the scale."""
    columns: list[Column]
    legend: list[Key]


def percent(part: int, whole: int) -> float:
    """For drawing: from 0 to 100, where a cap of zero is full."""
    return round(min(100, 100 * part / whole), 2) if whole else 100


def chart(series: list[Series], windows: list[Window], period: Period, zone: tzinfo) -> Chart:
    whole = sum(each.total for each in series)
    legend = [
        Key(
            "other" if each.name is None else f"s{place}",
            "Others" if each.name is None else each.name or "unnamed",
            each.total,
            round(percent(each.total, whole)),
        )
        for place, each in enumerate(series)
    ]
    stacks = [[each.costs[place] for each in series] for place in range(len(windows))]
    top = _scale(max(map(sum, stacks)))
    step, every = 100 / len(windows), ceil_div(len(windows), _MOST_LABELS)
    columns = []
    for place, (span, stack) in enumerate(zip(windows, stacks, strict=True)):
        start = local_time(span.start, zone)
        label = f"{start:%H:%M}" if period == "hour" else f"{start:%b} {start.day}"
        parts = [(key, cost) for key, cost in zip(legend, stack, strict=True) if cost]
        lines = [f"{label}: {money(sum(stack))}", *(f"{key.name}: {money(cost)}" for key, cost in parts)]
        blocks, y = [], 100.0
        for key, cost in parts:
            y -= percent(cost, top)
            blocks.append(Block(key.colour, round(y, 2), percent(cost, top)))
        shown = label if (len(windows) - 1 - place) % every == 0 else ""
        x = round((place + (1 - _FILL) / 2) * step, 2)
        columns.append(Column(x, round(step * _FILL, 2), shown, "\n".join(lines), blocks))
    return Chart([money(tick).removesuffix(".00") for tick in (top, top // 2, 0)], columns, legend)


def _scale(highest: int) -> int:
    """The least round amount that is no lower, and has a round half."""
    unit = 1000
    while highest > 10 * unit:
        unit *= 10
    return max(1, ceil_div(highest, 2 * unit)) * 2 * unit
