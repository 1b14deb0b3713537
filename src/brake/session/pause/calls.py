"""The calls' side of a pause: which are running, which are parked, and what a refusal means for the run.

A parked call has no hold. From the first parked call until `release`, no call is admitted.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from brake.core.errors import STOPS, BrakeError

DECLINED_SECONDS = 3.0
"""After a no, calls that follow each other this closely belong to the same turn, and are refused too."""

_PASSING = ("budget_exceeded", "loop_detected", "quota_reached")
"""The refusals whose cause may go away, and so is worth a pause."""


class Calls:
    """It is the `Parking` that the proxy and the relay see."""

    def __init__(self, waits: bool, binds_parent: Callable[[BrakeError], Awaitable[bool]]) -> None:
        self.waits = waits
        self.under_way = 0
        self.cause: BrakeError | None = None
        """The refusal that began the pause, while it lasts."""
        self.ending: BrakeError | None = None
        """Once the run is to end, what every call gets."""
        self.news = asyncio.Event()
        """Set with `cause` and with `ending`."""
        self._binds_parent = binds_parent
        self._released: asyncio.Future[bool] | None = None
        self._declined_until = 0.0

    @property
    def is_pausing(self) -> bool:
        return self._released is not None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self.unpaused()
        if ending := self.ending:
            raise BrakeError(ending.kind, ending.message, advice=ending.advice, **ending.fields)
        self.under_way += 1
        try:
            yield
        finally:
            self.under_way -= 1

    async def unpaused(self) -> None:
        while self._released is not None:
            await asyncio.shield(self._released)

    async def park(self, refusal: BrakeError, of_child: bool = False) -> bool:
        if refusal.kind not in STOPS or (of_child and not await self._binds_parent(refusal)):
            return False
        if refusal.kind == "killed" or not self.waits:
            self.end_with(refusal)
        if self.ending or refusal.kind not in _PASSING:
            return False
        if time.monotonic() < self._declined_until:
            self.decline()
            return False
        if self._released is None:
            self.cause, self._released = refusal, asyncio.get_running_loop().create_future()
            self.news.set()
        return await asyncio.shield(self._released)

    def release(self, again: bool) -> None:
        """Ends the pause. The parked calls are tried again, or else get their refusals."""
        if self._released is not None:
            self._released.set_result(again)
        self.cause = self._released = None

    def decline(self) -> None:
        self._declined_until = time.monotonic() + DECLINED_SECONDS
        self.release(again=False)

    def end_with(self, refusal: BrakeError) -> None:
        self.ending = self.ending or refusal
        self.news.set()

    def close(self) -> None:
        """Nothing is parked from now on. If a kill ended the pause, its calls are told of that."""
        self.waits = False
        self.release(again=self.ending not in (None, self.cause))
