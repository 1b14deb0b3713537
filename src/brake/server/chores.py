"""A node's repeated, blocking work, such as renewing its lease and reading the settings again."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from brake.core.errors import BrakeError

log = logging.getLogger("brake")

_PATIENCE_SECONDS = 5  # For a chore that is running when its node stops.


class Chores:
    """Each has a thread of its own, so that nothing can make the renewal of the lease wait."""

    def __init__(self) -> None:
        self._tasks: list[asyncio.Task[None]] = []

    def every(self, seconds: float, chore: Callable[[], None]) -> None:
        """A fault is logged once, until it changes."""
        self._tasks.append(asyncio.create_task(_repeat(seconds, chore)))

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


async def _repeat(seconds: float, chore: Callable[[], None]) -> None:
    thread = ThreadPoolExecutor(1, "chore")
    reported: tuple[type, str] | None = None
    while True:
        await asyncio.sleep(seconds)
        running = asyncio.get_running_loop().run_in_executor(thread, chore)
        try:
            await asyncio.shield(running)
            reported = None
        except asyncio.CancelledError:
            await asyncio.wait([running], timeout=_PATIENCE_SECONDS)
            raise
        except Exception as error:
            if (fault := (type(error), str(error))) != reported:
                log.error("%s", error, exc_info=None if isinstance(error, BrakeError) else error)
            reported = fault
