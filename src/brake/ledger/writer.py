"""A process's way into the ledger: it batches calls that arrive together, and keeps those that must wait.

One task runs every transaction. On SQLite it runs them on the event loop, where they take microseconds and
never wait for the lock; on a remote store it runs them in a thread. An ask that gets no answer in time is
refused. A record is never dropped: it is written again until it commits.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from msgspec import Struct

from brake.core import ids
from brake.core.charges import Demand
from brake.core.errors import BrakeError, unavailable
from brake.core.scopes import Payer
from brake.ledger import batch, messages, policy, rules, upkeep
from brake.ledger.admission import HoldRequest, Queued, Verdict
from brake.ledger.batch import Outcome, Record
from brake.ledger.keys import Key
from brake.ledger.owners import OwnerInfo
from brake.ledger.settlement import Settlement
from brake.ledger.store import Busy, Store, Tx

T = TypeVar("T")
log = logging.getLogger("brake")

TICK_SECONDS = 0.1
ANSWER_SECONDS = 4.0
WAIT_SECONDS = 120.0
_BATCH = 256
_GATHERING_TURNS = 4


class _Asking(Struct):
    ask: HoldRequest
    future: asyncio.Future[Verdict]
    answer_by: float
    wait_until: float
    may_hold: bool = False


class _Recording(Struct):
    record: Record
    future: asyncio.Future[int | None]
    answer_by: float


class Writer:
    def __init__(self, store: Store, info: OwnerInfo) -> None:
        self.store = store
        self.info = info
        self.owner = ids.new_id("proc")
        self.fault: BrakeError | None = None
        """Why the last transaction failed, if it did."""
        self.running: dict[str, tuple[Payer, Callable[[BrakeError], None]]] = {}
        """Calls to tell, within a tick, that they are killed or that their key is revoked."""
        self.wait_seconds = WAIT_SECONDS
        self._asks: list[_Asking] = []
        self._records: deque[_Recording] = deque()
        self._waiting = 0  # How many asks, at the head of the list, have been told to wait.
        self._ticked = False
        self._swept = -1
        self._registered = -1  # The last revision at which this process was known to be in `owners`.
        self._wake = asyncio.Event()
        self._thread = None if store.local else ThreadPoolExecutor(1, "ledger")
        self._loop = asyncio.get_running_loop()
        store.keep_alive(self.owner)
        with store.write() as tx:
            upkeep.register(tx, self.owner, info)
            self.rules = rules.current(tx)
            self.catalog = policy.catalog(tx)
        self._tasks = [asyncio.create_task(self._serve()), asyncio.create_task(self._tick())]

    async def admit(self, ask: HoldRequest) -> Verdict:
        """Any verdict but Queued. If this is cancelled or fails, no hold is left behind."""
        now = time.monotonic()
        asking = _Asking(ask, self._loop.create_future(), now + ANSWER_SECONDS, now + self.wait_seconds)
        self._asks.append(asking)
        self._wake.set()
        try:
            return await asking.future
        except BaseException:
            if asking.may_hold:
                self.record(Settlement(ask.id, "unsent", fingerprint=ask.fingerprint))
            raise

    def record(self, record: Record) -> asyncio.Future[int | None]:
        """Resolves once it is written, with a settled call's headroom, or with None if that takes long."""
        future: asyncio.Future[int | None] = self._loop.create_future()
        self._records.append(_Recording(record, future, time.monotonic() + ANSWER_SECONDS))
        self._wake.set()
        return future

    async def key(self, token: str) -> Key | None:
        """Whose key this is. Whether it still works is decided at admission."""
        digest = ids.digest(token)
        return self.rules.keys_by_digest.get(digest) or await self.look(
            lambda tx: self.rules.key_for(tx, digest)
        )

    async def probe(self) -> None:
        """Raises unless a call could be put to the ledger now."""
        await self.admit(
            HoldRequest(ids.new_call_id(), Payer(), "", Demand(0), self.rules.policy.revision, free=True)
        )

    async def check(self, payer: Payer) -> None:
        """Raises if the payer is killed or its key is dead."""
        if refusal := await self.look(lambda tx: self.rules.bar(tx, payer, payer.scopes())):
            raise refusal

    async def look(self, read: Callable[[Tx], T]) -> T:
        """Runs a quick read, with `rules` brought up to date."""

        def transact() -> T:
            with self.store.read() as tx:
                self._refresh(tx)
                return read(tx)

        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                return await self._run(transact)
        except TimeoutError:
            raise self._too_slow() from None

    async def close(self) -> None:
        deadline = time.monotonic() + ANSWER_SECONDS
        while self._records and time.monotonic() < deadline:
            await asyncio.sleep(0.005)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

        def retire() -> None:
            with self.store.write() as tx:
                upkeep.retire(tx, self.owner)
            self.store.forget(self.owner)

        with suppress(BrakeError):  # The next process to look will find this one dead, and do the same.
            await self._run(retire)
        if self._thread:
            self._thread.shutdown(wait=False)

    async def _run(self, work: Callable[..., T], *arguments: Any) -> T:
        if self._thread is None:
            return work(*arguments)
        return await self._loop.run_in_executor(self._thread, work, *arguments)

    def _refresh(self, tx: Tx) -> None:
        known = self.rules
        fresh = rules.current(tx, known)
        if fresh.policy is not known.policy:
            self.catalog = policy.catalog(tx)
        self.rules = fresh

    async def _serve(self) -> None:
        while True:
            await self._wake.wait()
            await self._gather()
            self._wake.clear()
            try:
                if self._ticked:
                    self._ticked = False
                    await self._sweep()
                if self._records or self._asks:
                    await self._flush()
            except Busy:
                self._loop.call_later(0.001, self._wake.set)
            except Exception as error:
                self._fail(error)

    async def _gather(self) -> None:
        """Gives any other running calls a few turns of the event loop to join the batch."""
        for _ in range(_GATHERING_TURNS):
            if len(self._asks) + len(self._records) >= len(self.running):
                return
            await asyncio.sleep(0)

    async def _flush(self) -> None:
        self._asks = [asking for asking in self._asks if not asking.future.done()]
        askings = self._asks[: self._waiting + _BATCH]
        recordings = [self._records[place] for place in range(min(len(self._records), _BATCH))]
        doubted = [asking.may_hold for asking in askings]
        for asking in askings:
            asking.may_hold = True
        reached_commit: list[bool] = []
        try:
            outcome = await self._run(self._transact, recordings, askings, reached_commit)
        except Exception:
            if not reached_commit:
                for asking, before in zip(askings, doubted, strict=True):
                    asking.may_hold = before
            raise
        self.fault = None
        for recording in recordings:
            self._records.popleft()
            if not recording.future.done():
                record = recording.record
                recording.future.set_result(
                    outcome.remaining.get(record.id) if type(record) is Settlement else None
                )
        waiting = self._answer(askings, outcome.verdicts)
        self._asks[: len(askings)] = waiting
        self._waiting = len(waiting)
        for notice in outcome.notices:
            log.info("%s. %s", notice.title, notice.text, extra={"event": "alert", "fields": notice.data})
        if self._records or len(self._asks) > self._waiting:
            self._loop.call_soon(self._wake.set)

    def _transact(
        self, recordings: list[_Recording], askings: list[_Asking], reached_commit: list[bool]
    ) -> Outcome:
        with self.store.write(wait=False) as tx:
            self._refresh(tx)
            revision = self.rules.revision
            if revision != self._registered:  # It may have been taken for dead, which changes the revision.
                upkeep.register(tx, self.owner, self.info)
            records = [recording.record for recording in recordings]
            outcome = batch.apply(tx, self.rules, self.owner, records, [asking.ask for asking in askings])
            reached_commit.append(True)
        self._registered = revision
        return outcome

    def _answer(self, askings: list[_Asking], verdicts: list[Verdict]) -> list[_Asking]:
        """Returns the asks that go on waiting."""
        now = time.monotonic()
        waiting = []
        for asking, verdict in zip(askings, verdicts, strict=True):
            if asking.future.done():
                continue
            if not isinstance(verdict, Queued):
                asking.future.set_result(verdict)
            elif now >= asking.wait_until:
                asking.future.set_result(messages.budget_held(verdict.scope))
            else:
                asking.may_hold = False
                asking.answer_by = now + ANSWER_SECONDS
                waiting.append(asking)
        return waiting

    def _fail(self, error: Exception) -> None:
        fault = error if isinstance(error, BrakeError) else unavailable("the ledger failed; see Brake's log.")
        if self.fault is None:
            log.error("%s", fault.message, exc_info=None if error is fault else error)
        self.fault = fault
        self._give_up(float("inf"), fault)

    def _give_up(self, before: float, fault: BrakeError) -> None:
        for asking in self._asks:
            if asking.answer_by <= before and not asking.future.done():
                asking.future.set_exception(BrakeError(fault.kind, fault.message))
        for recording in self._records:
            if recording.answer_by <= before and not recording.future.done():
                recording.future.set_result(None)

    def _too_slow(self) -> BrakeError:
        return unavailable("the ledger is locked or is not answering.")

    async def _tick(self) -> None:
        """Other processes free money and make kills without telling this one, so it looks."""
        while True:
            before = time.monotonic()
            await asyncio.sleep(TICK_SECONDS)
            # A long gap means that this process was stopped, not that the ledger was slow.
            if time.monotonic() - before < ANSWER_SECONDS / 2:
                self._give_up(before, self._too_slow())
            if self.running or self._asks or self._records:
                self._ticked = True
                self._wake.set()

    async def _sweep(self) -> None:
        calls = list(self.running.values())

        def barred(tx: Tx) -> tuple[int, dict[Payer, BrakeError | None]]:
            now = self.rules
            payers = {payer for payer, _ in calls} if now.revision != self._swept else ()
            return now.revision, {payer: now.bar(tx, payer, payer.scopes()) for payer in payers}

        self._swept, refusals = await self.look(barred)
        for payer, stop in calls:
            if refusal := refusals.get(payer):
                stop(refusal)
