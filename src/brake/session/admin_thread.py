"""Calls admin operations from the event loop, with a time limit."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from brake.admin.client import Client
from brake.admin.operation import In, Operation, Out

ANSWER_SECONDS = 5.0


class AdminThread:
    """A server that hangs must not use up the loop's own threads, which pass signals on."""

    def __init__(self, name: str) -> None:
        self._thread = ThreadPoolExecutor(1, name)

    async def call(self, client: Client, operation: Operation[In, Out], value: In) -> Out:
        """Raises TimeoutError if no answer comes in time."""
        async with asyncio.timeout(ANSWER_SECONDS):
            return await asyncio.wrap_future(self._thread.submit(client.call, operation, value))
