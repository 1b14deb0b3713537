"""Bounds the total size of the request bodies in memory.

- A body claims the most that it can come to before it is read, and gives back the rest once that is known.
- Small and large bodies have separate pools, so large ones never keep a small one out.
- Only a small claim waits while it has room, and only for the large pool. So no two wait for each other.
- A body that has stopped arriving gives way to one that waits. One that has arrived is never put out.
"""

import asyncio
from functools import lru_cache
from typing import NamedTuple

from aiohttp import StreamReader
from aiohttp.web import RequestHandler

from brake.core.errors import BrakeError, invalid_request, unavailable
from brake.proxy.ingress import idle
from brake.proxy.ingress.ticker import Ticker

MB = 1024 * 1024
UNCOUNTED_BYTES = 16 * 1024
"""No more than its connection costs. A kill is this small, and must get through when there is no room."""
SMALL_BYTES = 2 * MB
SMALL_POOL_BYTES = LARGE_POOL_BYTES = 128 * MB
# A waiting body has up to 1 MB in its connection's buffer, and a large one may have a small claim too.
MOST_SMALL_WAITING, MOST_LARGE_WAITING = 128, 16
WAIT_SECONDS = 30
PROGRESS_BYTES = 64 * 1024
"""A body has stalled for as long as it takes over its next this many bytes."""
STALL_SECONDS = 60


class _Waiter(NamedTuple):
    size: int
    since: int
    connection: RequestHandler
    turn: asyncio.Future[None]


class _Pool:
    def __init__(self, size: int, most_waiting: int) -> None:
        self.free = size
        self.claims: dict[RequestHandler, int] = {}
        self.waiting: list[_Waiter] = []
        """Smallest first, and then oldest first."""
        self._most_waiting = most_waiting

    def resize(self, connection: RequestHandler, size: int) -> None:
        self.free += self.claims.pop(connection, 0) - size
        if size:
            self.claims[connection] = size
        if self.waiting:
            self._let_in()

    def queue(self, waiter: _Waiter) -> None:
        self.waiting = sorted([*self.waiting, waiter], key=lambda each: each.size)
        if len(self.waiting) > self._most_waiting:
            self.turn_away(self.waiting[-1])

    def turn_away(self, waiter: _Waiter) -> None:
        self.waiting.remove(waiter)
        if not waiter.turn.done():
            waiter.turn.set_exception(_no_room())

    def _let_in(self) -> None:
        while self.waiting and self.waiting[0].size <= self.free:
            waiter = self.waiting.pop(0)
            if not waiter.turn.done():
                self.free -= waiter.size
                self.claims[waiter.connection] = waiter.size
                waiter.turn.set_result(None)


class _Arrival(NamedTuple):
    content: StreamReader
    received: int
    since: int


class Room:
    """A connection has one request at a time, so a body is known by its connection."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._small = _Pool(SMALL_POOL_BYTES, MOST_SMALL_WAITING)
        self._large = _Pool(LARGE_POOL_BYTES, MOST_LARGE_WAITING)
        self._arriving: dict[RequestHandler, _Arrival] = {}
        self._ticker = Ticker(loop, self._sweep)

    async def claim(self, connection: RequestHandler, size: int) -> None:
        """Waits for room, or raises a retryable refusal. A large claim takes the place of a small one."""
        if size <= UNCOUNTED_BYTES or connection in self._large.claims:
            return
        pool = self._small if size <= SMALL_BYTES else self._large
        if size <= pool.free:
            pool.resize(connection, size)
        else:
            waiter = _Waiter(size, self._ticker.now, connection, self._loop.create_future())
            pool.queue(waiter)
            self._ticker.start()
            try:
                await waiter.turn
            finally:
                if waiter in pool.waiting:
                    pool.waiting.remove(waiter)
        if pool is self._large:
            self._small.resize(connection, 0)

    def shrink(self, connection: RequestHandler, size: int = 0) -> None:
        for pool in (self._small, self._large):
            if connection in pool.claims:
                pool.resize(connection, size)

    def watch(self, connection: RequestHandler, content: StreamReader) -> None:
        """Until `unwatch`, reading `content` raises a retryable refusal if the body stalls."""
        self._arriving[connection] = _Arrival(content, content.total_bytes, self._ticker.now)
        self._ticker.start()

    def unwatch(self, connection: RequestHandler) -> None:
        self._arriving.pop(connection, None)

    def _sweep(self) -> bool:
        now = self._ticker.now
        for connection, (content, received, since) in list(self._arriving.items()):
            if content.total_bytes >= received + PROGRESS_BYTES:
                self.watch(connection, content)
            elif now - since > (idle.GRACE_SECONDS if self._is_in_the_way(connection) else STALL_SECONDS):
                self.unwatch(connection)
                content.set_exception(invalid_request("the body stopped arriving. Send it again.", 408))
        for pool in (self._small, self._large):
            for waiter in [each for each in pool.waiting if now - each.since > WAIT_SECONDS]:
                pool.turn_away(waiter)
        return bool(self._arriving or self._small.waiting or self._large.waiting)

    def _is_in_the_way(self, connection: RequestHandler) -> bool:
        is_wanted = any(pool.waiting and connection in pool.claims for pool in (self._small, self._large))
        return is_wanted or len(self._arriving) > idle.MOST_CONNECTIONS


def _no_room() -> BrakeError:
    return unavailable("other calls' bodies fill the memory that Brake keeps for them. Try again shortly.")


of_loop = lru_cache(8)(Room)
"""All the ports of a process share one."""
