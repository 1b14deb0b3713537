"""Carries bytes between two sockets, unread.

A byte leaves one socket only when the other has taken it. So a tunnel has no buffer: a slow reader costs no
memory, and another process can take over the two sockets at any moment without losing anything.
"""

import asyncio
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress

# One piece for each turn of the loop, so that a download does not delay a model's stream.
_PIECE = memoryview(bytearray(256 * 1024))
_DISCARD = socket.MSG_TRUNC if sys.platform == "linux" else 0


async def carry(
    client: socket.socket, server: socket.socket, check: Callable[[], Awaitable[None]] | None = None
) -> None:
    """Until both sides have ended, or one breaks. The client's bytes wait for `check`, which may raise."""

    async def upward() -> None:
        if check:
            await check()
        await pour(client, server)

    flows = [asyncio.create_task(upward()), asyncio.create_task(pour(server, client))]
    try:
        await asyncio.gather(*flows)
    finally:
        for flow in flows:
            flow.cancel()
        await asyncio.wait(flows)  # The loop must stop watching the sockets before they are closed.


async def pour(source: socket.socket, sink: socket.socket) -> None:
    """One direction alone, until it ends."""
    await _Flow(source, sink).run()


class _Flow:
    """One direction."""

    def __init__(self, source: socket.socket, sink: socket.socket) -> None:
        self._source, self._sink = source, sink
        self._loop = asyncio.get_running_loop()
        self._ended: asyncio.Future[None] = self._loop.create_future()

    async def run(self) -> None:
        self._loop.add_reader(self._source.fileno(), self._move)
        try:
            await self._ended
        finally:
            self._loop.remove_reader(self._source.fileno())
            self._loop.remove_writer(self._sink.fileno())

    def _move(self) -> None:
        if self._ended.done():
            return
        try:
            size = self._source.recv_into(_PIECE, 0, socket.MSG_PEEK)
        except BlockingIOError:
            return
        except OSError as problem:
            self._ended.set_exception(problem)
            return
        try:
            if size:
                self._source.recv_into(_PIECE, self._sink.send(_PIECE[:size]), _DISCARD)
                return
        except BlockingIOError:
            self._loop.remove_reader(self._source.fileno())
            self._loop.add_writer(self._sink.fileno(), self._resume)
            return
        except OSError:
            pass  # The sink has gone. What it sent before that, such as an error, still flows the other way.
        with suppress(OSError):
            self._sink.shutdown(socket.SHUT_WR)
        self._ended.set_result(None)

    def _resume(self) -> None:
        self._loop.remove_writer(self._sink.fileno())
        self._loop.add_reader(self._source.fileno(), self._move)
