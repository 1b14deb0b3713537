"""The clock of the limits on bodies and connections.

It counts only the seconds in which a client could have acted and been heard. So it stands still while a
session's command is paused, and while this process is suspended or its loop is busy.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

TICK_SECONDS = 1.0

_is_paused = False


@contextmanager
def standing_still() -> Iterator[None]:
    global _is_paused
    _is_paused = True
    try:
        yield
    finally:
        _is_paused = False


class Ticker:
    """Once started, calls `sweep` each second until it returns False. One timer serves every connection."""

    def __init__(self, loop: asyncio.AbstractEventLoop, sweep: Callable[[], bool]) -> None:
        self.now = 0
        self._loop = loop
        self._sweep = sweep
        self._is_running = False

    def start(self) -> None:
        if not self._is_running:
            self._is_running = True
            self._loop.call_later(TICK_SECONDS, self._tick)

    def _tick(self) -> None:
        self._is_running = False
        if not _is_paused:
            self.now += 1
            if not self._sweep():
                return
        self.start()
