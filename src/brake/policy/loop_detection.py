"""Finds a conversation that is going round in circles: the same tool calls, with the same results."""

from collections.abc import Callable
from itertools import filterfalse, islice

import msgspec
import xxhash

from brake.formats.base import Quote, ToolStep
from brake.ledger.loops import Streak

LONGEST_CYCLE = 3


def streak(quote: Quote, is_waiting: Callable[[ToolStep], bool] = lambda step: False) -> Streak | None:
    """The longest repetition that the conversation ends in, once it has come round twice.

    Steps that only wait are passed over, so they neither make a loop nor hide one.
    """
    source = filterfalse(is_waiting, quote.tool_steps())
    steps = list(islice(source, LONGEST_CYCLE + 1))
    if not any(step == steps[0] for step in steps[1:]):
        return None
    steps += islice(source, LONGEST_CYCLE - 1)
    cycles = [size for size in range(1, len(steps) // 2 + 1) if steps[:size] == steps[size : 2 * size]]
    if not cycles:
        return None
    steps += source
    length, cycle = max(((_length(steps, size), size) for size in cycles), key=lambda found: found[0])
    # Sorted, so that the digest is the same at every point of the cycle.
    parts = sorted(msgspec.json.encode([step.call, step.result]) for step in steps[:cycle])
    digest = xxhash.xxh3_64_intdigest(b"".join([str(quote.conversation()).encode(), *parts]))
    return Streak(digest >> 1, length, cycle)


def _length(steps: list[ToolStep], cycle: int) -> int:
    return next(
        (place for place in range(cycle, len(steps)) if steps[place] != steps[place - cycle]), len(steps)
    )
