"""Whether a session is stopped now, for the paid calls that the ledger never sees."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from brake.admin.client import Client
from brake.admin.me import me
from brake.admin.operation import Nothing
from brake.core.errors import BrakeError

ANSWER_SECONDS = 5.0


class StopCheck:
    def __init__(self, own: Client) -> None:
        """`own` acts as the session's key."""
        self._own = own
        # A server that hangs must not use up the loop's own threads, which pass signals on.
        self._thread = ThreadPoolExecutor(1, "stop-check")

    async def is_stopped(self) -> bool:
        """Also if the key is dead, or if there is no telling."""
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                now = await asyncio.wrap_future(self._thread.submit(self._own.call, me, Nothing()))
        except (BrakeError, TimeoutError):
            return True
        return now.stopped or bool(now.killed)  # An older server tells only of kills.
