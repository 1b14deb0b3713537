"""Closes the connections that have no request under way, when they are too old or too many.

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

    def expect_head(self, close: Close) -> None:
        """It is new, or its next request has begun."""
        self._kept.pop(close, None)
        self._heads[close] = self._ticker.now
        self._ticker.start()

    def keep(self, close: Close) -> None:
        """It has had its reply."""
        self._kept[close] = self._ticker.now
        self._ticker.start()

    def discard(self, close: Close) -> None:
        self._heads.pop(close, None)
        self._kept.pop(close, None)

    def _sweep(self) -> bool:
        for listed, patience in ((self._heads, HEAD_SECONDS), (self._kept, IDLE_SECONDS)):
            for close, since in list(listed.items()):
                allowed = GRACE_SECONDS if len(listed) > MOST_CONNECTIONS else patience
                if self._ticker.now - since <= allowed:
                    break
                del listed[close]
                close()
        return bool(self._heads or self._kept)


of_loop = lru_cache(8)(IdleConnections)
"""All the ports of a process share one."""
