"""Gathers a process's hold requests and records into batches, and writes each batch in one transaction.

- A request that gets no answer in time is refused.
- When the database fails, a record is written again until it commits.
- When a batch itself cannot be written, its items are tried one by one, so that none can block the others.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Iterable, Sized
from itertools import islice

from msgspec import Struct

from brake.core.charges import Charge
from brake.core.errors import BrakeError
from brake.ledger import batch, upkeep
from brake.ledger.admission import HoldRequest, Queued, Verdict
from brake.ledger.batch import Outcome, Record
from brake.ledger.owners import OwnerInfo
from brake.ledger.settlement import Settlement
from brake.ledger.store import Busy, LedgerLost, Unstorable
from brake.ledger.view import ANSWER_SECONDS, TICK_SECONDS, View, too_slow
from brake.ledger.wait_clock import WaitClock
from brake.ledger.waiting_room import Ticket, WaitingRoom

log = logging.getLogger("brake")

_BATCH = 256
_GATHERING_TURNS = 4
_SET_ASIDE_SECONDS = 5.0


class _Pending(Struct, eq=False, gc=False):
    record: Record
    written: asyncio.Future[int | None]
    answer_by: float
    frees: HoldRequest | None

    def resolve(self, remaining: int | None) -> None:
        if not self.written.done():
            self.written.set_result(remaining)


class Writer:
    def __init__(self, view: View, owner: str, info: OwnerInfo, running: Sized) -> None:
        """`running` counts the calls that may be about to add to a batch."""
        self.waiting = WaitingRoom()
        self._wait_clock = WaitClock()
        self._view = view
        self._owner = owner
        self._info = info
        self._running = running
        self._arrivals: deque[Ticket] = deque()
        self._records: deque[_Pending] = deque()
        self._suspects: deque[Ticket | _Pending] = deque()  # One of them spoiled a batch.
        self._tickets_in_flight: list[Ticket] = []
        self._fault: BrakeError | None = None
        self._revision = -1  # Of the last transaction, in which this process was in `owners`.
        self._committing = False
        self._wake = asyncio.Event()
        self._loop = asyncio.get_running_loop()

    async def request(self, request: HoldRequest) -> Verdict:
        """Any verdict but Queued. If this is cancelled or fails, no hold is left behind."""
        now = time.monotonic()
        wait_until = now + min(self.waiting.wait_seconds, request.patience or float("inf"))
        ticket = Ticket(request, self._loop.create_future(), wait_until, now + ANSWER_SECONDS)
        self._arrivals.append(ticket)
        if self.waiting and not request.free:  # It must be decided behind those that came before it.
            self._call_waiting_beside(request)
        self._wake.set()
        try:
            return await ticket.answer
        except BaseException:
            ticket.answer.cancel()
            self.waiting.remove(ticket)
            if ticket.may_hold:
                self.record(Settlement(request.id, "unsent", fingerprint=request.fingerprint), request)
            raise

    def record(self, record: Record, frees: HoldRequest | None = None) -> asyncio.Future[int | None]:
        """Resolves once it is written, with a settled call's headroom, or with None if that takes long.

        `frees` is the request whose held money the record may give back.
        """
        pending = _Pending(record, self._loop.create_future(), time.monotonic() + ANSWER_SECONDS, frees)
        self._records.append(pending)
        if frees is not None and self.waiting:
            self._call_waiting_beside(frees)
        self._wake.set()
        return pending.written

    async def drain(self) -> None:
        """Waits a while for what has been recorded to be written."""
        deadline = time.monotonic() + ANSWER_SECONDS
        while (self._records or self._suspects) and time.monotonic() < deadline:
            if isinstance(self._fault, LedgerLost):
                return
            await asyncio.sleep(0.005)

    async def serve(self) -> None:
        while True:
            await self._wake.wait()
            await self._gather()
            self._wake.clear()
            try:
                await (self._write_suspect() if self._suspects else self._write_batch())
            except Busy:
                self._loop.call_later(0.001, self._wake.set)
            except BrakeError as fault:
                self._fail(fault)
            else:
                if self._records or self._arrivals or self._suspects or self.waiting.has_due:
                    self._loop.call_soon(self._wake.set)

    async def keep_time(self) -> None:
        while True:
            before = time.monotonic()
            await asyncio.sleep(TICK_SECONDS)
            now = time.monotonic()
            # A long gap means that this process was stopped, not that the ledger was slow.
            if now - before < ANSWER_SECONDS / 2:
                self._give_up([*self._tickets_in_flight, *self._arrivals], before, too_slow())
            self.waiting.tick(now)
            if waited := self._wait_clock.tick(self.waiting, now - before):
                self.record(waited)
            if self._records or self._arrivals or self._suspects or self.waiting:
                self._wake.set()

    def _call_waiting_beside(self, request: HoldRequest) -> None:
        self.waiting.call(self._view.rules.scopes(request.payer, request.model))

    async def _gather(self) -> None:
        """Gives any other running calls a few turns of the event loop to join the batch."""
        for _ in range(_GATHERING_TURNS):
            if len(self._arrivals) >= len(self._running):
                return
            await asyncio.sleep(0)

    async def _write_batch(self) -> None:
        """Items leave their queues only once the batch's fate is known."""
        records, arrivals = list(islice(self._records, _BATCH)), list(islice(self._arrivals, _BATCH))
        due = self.waiting.take_due() if self.waiting.has_due else []
        answer_by = time.monotonic() + ANSWER_SECONDS
        for ticket in due:
            ticket.answer_by = answer_by
        tickets = [ticket for ticket in (*due, *arrivals) if not ticket.answer.done()]
        try:
            if records or tickets:
                await self._write(records, tickets)
        except Busy:
            self.waiting.put_back(due)
            raise
        except _Spoiled:
            for ticket in due:
                self.waiting.remove(ticket)
            self._suspects += (*records, *tickets)
        for _ in records:
            self._records.popleft()
        for _ in arrivals:
            self._arrivals.popleft()

    async def _write_suspect(self) -> None:
        item = self._suspects[0]
        try:
            if isinstance(item, _Pending):
                await self._write([item], [])
            elif not item.answer.done():
                await self._write([], [item])
        except _Spoiled as spoiled:
            log.error("The ledger could not write a call's entry", exc_info=spoiled.__cause__)
            if isinstance(item, _Pending):
                self._simplify(item)
            elif not item.answer.done():
                item.answer.set_exception(
                    BrakeError("failed", "brake: the ledger could not record this call; see Brake's log.")
                )
        self._suspects.popleft()

    def _simplify(self, pending: _Pending) -> None:
        """A settlement falls back to its cost alone, then to its hold. Any other record moves no money."""
        record = pending.record
        if isinstance(record, Settlement):
            cost_alone = record.charge and Charge(record.charge.cost, estimated=record.charge.estimated)
            simpler = (Settlement(record.id, record.ending, charge) for charge in (cost_alone, None))
            pending.record = next((each for each in simpler if each != record), record)
            if pending.record is not record and record.charge is not None:
                self._suspects.append(pending)
                return
            self._loop.call_later(_SET_ASIDE_SECONDS, self._suspects.append, pending)  # Its hold stays.
        pending.resolve(None)

    async def _write(self, records: list[_Pending], tickets: list[Ticket]) -> None:
        in_doubt = [ticket.may_hold for ticket in tickets]
        for ticket in tickets:
            ticket.may_hold = True
        self._tickets_in_flight, self._committing = tickets, False
        revision = self._revision
        try:
            outcome = await self._view.write(self._transact, records, tickets)
        except Exception as error:
            if not self._committing:
                for ticket, before in zip(tickets, in_doubt, strict=True):
                    ticket.may_hold = before
            if isinstance(error, Busy | BrakeError) and not isinstance(error, Unstorable):
                raise
            raise _Spoiled from error
        finally:
            self._tickets_in_flight = []
        self._fault = None
        self._answer(records, tickets, outcome)
        if self._revision != revision:
            self.waiting.follow(self._view.rules)

    def _transact(self, records: list[_Pending], tickets: list[Ticket]) -> Outcome:
        view = self._view
        entries, requests = [each.record for each in records], [each.request for each in tickets]
        freed = [each.frees for each in records if each.frees]
        with view.store.write(False, batch.first_reads(view.rules, entries, requests, freed)) as tx:
            rules = view.rules_of(tx, is_writer=True)
            outcome = batch.apply(tx, rules, self._owner, entries, requests)
            if rules.revision != self._revision:  # It may have been taken for dead, which changes it.
                upkeep.register(tx, self._owner, self._info)
            self._committing = True
        self._revision = rules.revision
        return outcome

    def _answer(self, records: list[_Pending], tickets: list[Ticket], outcome: Outcome) -> None:
        for pending in records:
            record = pending.record
            pending.resolve(outcome.remaining.get(record.id) if type(record) is Settlement else None)
        for ticket, verdict in zip(tickets, outcome.verdicts, strict=True):
            if ticket.answer.done():
                continue
            if type(verdict) is Queued:
                ticket.may_hold = False
                self.waiting.seat(ticket, verdict.scope)
            else:
                self.waiting.remove(ticket)
                ticket.answer.set_result(verdict)
        for notice in outcome.notices:
            log.info("%s. %s", notice.title, notice.text, extra={"event": "alert", "fields": notice.data})

    def _fail(self, fault: BrakeError) -> None:
        if self._fault is None:
            log.error("%s", fault.message)
        self._fault = fault
        suspects = (item for item in self._suspects if isinstance(item, Ticket))
        self._give_up([*self._arrivals, *self.waiting, *suspects], float("inf"), fault)
        self._arrivals.clear()

    def _give_up(self, tickets: Iterable[Ticket], before: float, fault: BrakeError) -> None:
        """Stops callers from waiting. Their records stay queued."""
        for ticket in tickets:
            if ticket.answer_by <= before and not ticket.answer.done():
                ticket.answer.set_exception(BrakeError(fault.kind, fault.message))
        for item in (*self._records, *self._suspects):
            if isinstance(item, _Pending) and item.answer_by <= before:
                item.resolve(None)


class _Spoiled(Exception):
    """Something in a batch, and not the database, made it fail."""
