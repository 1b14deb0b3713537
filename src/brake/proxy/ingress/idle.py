"""Closes the connections that have no request under way, when they are too old, too many or too large.

A connection leaves this list once the head of its request is whole, so no call or stream is ever in it.
"""

import asyncio
from collections.abc import Callable
from functools import lru_cache

from brake.proxy.ingress.ticker import Ticker

HEAD_SECONDS = 60
IDLE_SECONDS = 900
"""Longer than a load balancer keeps its own idle connections, so that it never sends on a closed one."""
MOST_CONNECTIONS = 2_048
"""Of each of the two kinds."""
ALL_HEADS_BYTES = 32 * 1024 * 1024
"""The most that all unfinished heads may take together. One head alone can be 8 MB."""
GRACE_SECONDS = 3
"""However many connections come at once, each has this long to speak."""

Close = Callable[[], None]


class IdleConnections:
    """A connection is known by the function that closes it."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._ticker = Ticker(loop, self._sweep)
        # Since when, oldest first.
        self._heads: dict[Close, int] = {}
        self._kept: dict[Close, int] = {}
        self._head_bytes: dict[Close, int] = {}
        self._all_head_bytes = 0

    def expect_head(self, close: Close) -> None:
        """It is new, or its next request has begun."""
        self._kept.pop(close, None)
        self._heads[close] = self._ticker.now
        self._ticker.start()

    def note_unfinished(self, close: Close, size: int) -> None:
        """Its head has grown by `size` bytes, and has not ended."""
        self._head_bytes[close] = self._head_bytes.get(close, 0) + size
        self._all_head_bytes += size
        if self._all_head_bytes > ALL_HEADS_BYTES:
            self._close_largest()

    def keep(self, close: Close) -> None:
        """It has had its reply."""
        self._kept[close] = self._ticker.now
        self._ticker.start()

    def discard(self, close: Close) -> None:
        self._heads.pop(close, None)
        self._kept.pop(close, None)
        self._all_head_bytes -= self._head_bytes.pop(close, 0)

    def _close_largest(self) -> None:
        close = max(self._head_bytes, key=self._head_bytes.__getitem__)
        self.discard(close)
        close()

    def _sweep(self) -> bool:
        for listed, patience in ((self._heads, HEAD_SECONDS), (self._kept, IDLE_SECONDS)):
            for close, since in list(listed.items()):
                allowed = GRACE_SECONDS if len(listed) > MOST_CONNECTIONS else patience
                if self._ticker.now - since <= allowed:
                    break
                self.discard(close)
                close()
        return bool(self._heads or self._kept)


of_loop = lru_cache(8)(IdleConnections)
"""All the ports of a process share one."""
