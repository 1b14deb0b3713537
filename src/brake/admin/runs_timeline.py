"""A run's spend over time, in steps that suit its length."""

from collections import Counter

from brake.admin.operation import Output
from brake.core.money import micros_of_parts
from brake.core.windows import DAY, HOUR, MINUTE, SECOND, SLOT, iso
from brake.ledger.queries import receipts
from brake.ledger.store import Tx

MOST_STEPS = 60
_STEPS = (SECOND, 5 * SECOND, 15 * SECOND, MINUTE, 5 * MINUTE, SLOT, HOUR, 6 * HOUR, DAY)


class Step(Output):
    at: str
    """When it begins."""
    cost_micros: int


class Timeline(Output):
    step_ms: int
    items: list[Step]
    """From the first call to the last, with the steps that had none."""


def timeline(tx: Tx, session: str, has_every_call: bool) -> Timeline:
    """Pruned calls are known only by the quarter hour."""
    costs = receipts.slots(tx, session)
    if not costs:
        return Timeline(SLOT, [])
    if has_every_call:
        first, last = receipts.call_span(tx, session)
        step = _step(first, last, least=SECOND)
    else:
        step = _step(costs[0][0], costs[-1][0], least=SLOT)
    if step < SLOT:
        costs = receipts.costs_by_step(tx, session, step)
    by_step: Counter[int] = Counter()
    for at, cost in costs:
        by_step[at - at % step] += cost
    starts = range(min(by_step), max(by_step) + 1, step)
    micros = micros_of_parts([by_step[at] for at in starts])
    return Timeline(step, [Step(iso(at), cost) for at, cost in zip(starts, micros, strict=True)])


def _step(first: int, last: int, least: int) -> int:
    needed = max(least, (last - first) // (MOST_STEPS - 1) + 1)
    return next((step for step in _STEPS if step >= needed), needed + -needed % DAY)
