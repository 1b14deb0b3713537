"""Calls that wait for money which other calls hold: one queue for each scope, in order of arrival.

A waiting call costs nothing until its queue is due. Then only the front of the queue goes back to the ledger,
since nothing behind a call that must still wait can be admitted before it.
"""

import asyncio
from bisect import insort
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count, islice
from operator import attrgetter

from msgspec import Struct, field

from brake.core.scopes import Scope
from brake.ledger import messages
from brake.ledger.admission import HoldRequest, Verdict
from brake.ledger.rules import Rules

WAIT_SECONDS = 120.0
FRONT = 32
"""How many calls of a queue go back to the ledger when money may have been freed."""
LOOKS_A_TICK = 16
"""How many queues look, in each tick, for money that this process did not free. They take turns."""

_IN_ORDER = attrgetter("number")


class Ticket(Struct, eq=False, gc=False):
    """A request for a hold that has no answer yet. Its times are `time.monotonic`'s."""

    request: HoldRequest
    answer: asyncio.Future[Verdict]
    wait_until: float
    answer_by: float
    """When to give up on the ledger itself."""
    may_hold: bool = False
    """A transaction that may have given it a hold has been, or is being, committed."""
    queue: Scope | None = None
    number: int = field(default_factory=count().__next__)


class WaitingRoom:
    def __init__(self) -> None:
        self.wait_seconds = WAIT_SECONDS
        self._queues: dict[Scope, list[Ticket]] = {}
        self._due: dict[Scope, int] = {}
        self._terms: tuple[object, ...] = ()

    def __bool__(self) -> bool:
        return bool(self._queues)

    def __iter__(self) -> Iterator[Ticket]:
        return iter([ticket for queue in self._queues.values() for ticket in queue])

    @property
    def has_due(self) -> bool:
        return bool(self._due)

    def seat(self, ticket: Ticket, scope: Scope) -> None:
        if ticket.queue != scope:
            self.remove(ticket)
            ticket.queue = scope
            insort(self._queues.setdefault(scope, []), ticket, key=_IN_ORDER)

    def remove(self, ticket: Ticket) -> None:
        """The calls behind it get their turn."""
        if (scope := ticket.queue) is not None:
            ticket.queue = None
            self._queues[scope].remove(ticket)
            if self._queues[scope]:
                self.call([scope])
            else:
                del self._queues[scope]

    def call(self, scopes: Iterable[Scope], most: int = FRONT) -> None:
        """Makes the first `most` calls of these scopes' queues due."""
        for scope in scopes:
            if scope in self._queues:
                self._due[scope] = max(most, self._due.get(scope, 0))

    def follow(self, rules: Rules) -> None:
        """A new policy, kill or loop pause may stop any call, so all are due. A new session is no reason."""
        terms = (rules.policy.revision, dict(rules.kills), dict(rules.circuits))
        if terms != self._terms:
            self._terms = terms
            self._due = {scope: len(queue) for scope, queue in self._queues.items()}

    def tick(self, now: float) -> None:
        """Ends the waits that are over, and makes the first call of some queues due."""
        for scope, queue in list(self._queues.items()):
            for ticket in [each for each in queue if each.wait_until <= now]:
                if ticket.may_hold:  # It is in a transaction, whose verdict counts.
                    continue
                self.remove(ticket)
                if not ticket.answer.done():
                    ticket.answer.set_result(messages.budget_held(scope))
        for scope in list(islice(self._queues, LOOKS_A_TICK)):
            self._queues[scope] = self._queues.pop(scope)  # To the back of the turns.
            self.call([scope], 1)

    def take_due(self) -> list[Ticket]:
        """They stay in their queues until they are seated elsewhere or removed."""
        due, self._due = self._due, {}
        fronts = (ticket for scope, most in due.items() for ticket in self._queues.get(scope, ())[:most])
        return sorted(fronts, key=_IN_ORDER)

    def put_back(self, due: list[Ticket]) -> None:
        """Undoes `take_due`, for when the ledger was too busy to decide those calls."""
        for scope, taken in Counter(ticket.queue for ticket in due if ticket.queue).items():
            self.call([scope], taken)
