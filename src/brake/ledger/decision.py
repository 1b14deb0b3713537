"""The admission rule, as one pure function. docs/guarantee.md explains it.

Whatever it admits has a hold that fits the free money of every cap, and that covers the call's worst case
at the limit it is given. It refuses only what might not fit even if no other call held anything.
"""

from collections.abc import Sequence

from msgspec import Struct

from brake.core.charges import OPEN_ENDED_ALLOWANCE, Demand
from brake.core.money import PICOS_PER_NANO, nanos_up

COMFORTABLE_LIMIT = 16_000
SMALLEST_LIMIT = 1_024
OPEN_ENDED_MARGIN = 10 * OPEN_ENDED_ALLOWANCE


class Balance(Struct, gc=False):
    """One blocking cap, in its current window."""

    left: int
    """The cap less what is spent."""
    held: int = 0
    calls: int = 0
    """The other calls in flight or waiting."""
    open_calls: int = 0
    """The open-ended calls in flight."""


class Go(Struct, frozen=True, gc=False):
    limit: int
    hold: int


class Count(Struct, frozen=True, gc=False):
    """Ask the provider to count the prompt, then come back."""


class Reduce(Struct, frozen=True, gc=False):
    """Make all but the call's output fit this money if it can, then come back."""

    money: int


class Wait(Struct, frozen=True, gc=False):
    cap: int
    """The position of the balance that is short."""


class Refuse(Struct, frozen=True, gc=False):
    cap: int
    needed: int


Decision = Go | Count | Reduce | Wait | Refuse


def decide(demand: Demand, balances: Sequence[Balance], greedy: bool = False) -> Decision:
    """`greedy` is for a conversation whose last reply we truncated: it waits for all the room there is."""
    asked = demand.asked
    whole = demand.hold(asked)
    if not balances or not whole:
        return Go(asked, whole)
    frees = [balance.left - balance.held for balance in balances]
    lefts = [balance.left for balance in balances]
    free = min(frees)
    tightest, poorest = frees.index(free), lefts.index(min(lefts))
    room = _room(demand, free)
    room_alone = _room(demand, balances[poorest].left)
    comfortable = asked if greedy else max(min(asked, COMFORTABLE_LIMIT), demand.least)
    smallest = max(min(asked, SMALLEST_LIMIT), demand.least)

    worth_counting = demand.hold(smallest) - demand.prompt < balances[poorest].left
    if demand.countable and worth_counting and (demand.unseen or room < comfortable):
        return Count()
    if demand.reducible and room_alone < comfortable:
        return Reduce(balances[poorest].left - nanos_up(comfortable * demand.output_rate))
    if room_alone < smallest:
        return Refuse(poorest, demand.hold(smallest))
    if demand.open_ended:
        for place, balance in enumerate(balances):
            if balance.open_calls and balance.left - balance.held < OPEN_ENDED_MARGIN:
                return Wait(place)
    if room >= comfortable:
        share = room // (2 * (balances[tightest].calls + 1)) if demand.output_rate else asked
        limit = min(asked, max(comfortable, share))
    elif room < room_alone:
        return Wait(tightest)
    else:
        limit = room
    return Go(limit, demand.hold(limit))


def _room(demand: Demand, money: int) -> int:
    """The output tokens that `money` buys after the prompt, or -1 if it doesn't cover the prompt."""
    spare = money - demand.prompt - demand.fees
    if spare < 0:
        return -1
    return spare * PICOS_PER_NANO // demand.output_rate if demand.output_rate else demand.asked
