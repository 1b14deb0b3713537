"""The geometry of the SVG charts, in percentages, so that they fill any width while text keeps its size."""

from datetime import tzinfo

from msgspec import Struct

from brake.admin.runs_timeline import Timeline
from brake.admin.timeline import Series
from brake.admin.times import instant_of
from brake.core.money import ceil_div
from brake.core.windows import DAY, HOUR, MINUTE, local_time
from brake.web.dashboard.wording import money

_FILL = 0.72  # The share of its place that a column takes.
_MOST_LABELS = 5
_FEWEST_COLUMNS = 12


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


def time_label(at: int, step: int, zone: tzinfo) -> str:
    """For a column that starts then, and is about `step` long."""
    start = local_time(at, zone)
    if step <= HOUR:
        return f"{start:%H:%M:%S}" if step < MINUTE else f"{start:%H:%M}"
    return f"{start:%a %H:%M}" if step < DAY // 2 else f"{start:%b} {start.day}"


def of_run(timeline: Timeline, zone: tzinfo) -> Chart:
    """A short run's few columns are followed by empty ones, so that they don't fill the chart."""
    if not timeline.items:
        return Chart([], [], [])
    first, step = instant_of(timeline.items[0].at), timeline.step_ms
    costs = [each.cost_micros for each in timeline.items]
    costs += [0] * (_FEWEST_COLUMNS - len(costs))
    labels = [time_label(first + place * step, step, zone) for place in range(len(costs))]
    return chart([Series("This run", sum(costs), costs)], labels)


def chart(series: list[Series], labels: list[str]) -> Chart:
    """There is a label for each of a series' costs."""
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
    stacks = [[each.costs[place] for each in series] for place in range(len(labels))]
    top = _scale(max(map(sum, stacks)))
    step, every = 100 / len(labels), ceil_div(len(labels), _MOST_LABELS)
    columns = []
    for place, (label, stack) in enumerate(zip(labels, stacks, strict=True)):
        parts = [(key, cost) for key, cost in zip(legend, stack, strict=True) if cost]
        lines = [f"{label}: {money(sum(stack))}", *(f"{key.name}: {money(cost)}" for key, cost in parts)]
        blocks, y = [], 100.0
        for key, cost in parts:
            y -= percent(cost, top)
            blocks.append(Block(key.colour, round(y, 2), percent(cost, top)))
        shown = label if (len(labels) - 1 - place) % every == every // 2 else ""
        x = round((place + (1 - _FILL) / 2) * step, 2)
        columns.append(Column(x, round(step * _FILL, 2), shown, "\n".join(lines), blocks))
    return Chart([money(tick).removesuffix(".00") for tick in (top, top // 2, 0)], columns, legend)


def _scale(highest: int) -> int:
    """The least round amount that is no lower, and has a round half."""
    unit = 1000
    while highest > 10 * unit:
        unit *= 10
    return max(1, ceil_div(highest, 2 * unit)) * 2 * unit
