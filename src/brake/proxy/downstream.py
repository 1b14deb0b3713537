"""A stream on its way to the client, who may leave or stop reading at any time."""

import asyncio
from contextlib import suppress

from aiohttp.web import BaseRequest, StreamResponse

WRITE_SECONDS = 30.0
"""A client that takes nothing for between one and two of these is hung up on."""
_LAST_WORDS_SECONDS = 1


class ClientStream:
    def __init__(self, request: BaseRequest, response: StreamResponse) -> None:
        self.response = response
        self.client_left = False
        self._request = request
        self._writes = 0  # Odd while a write is under way.
        self._watch_for_stall(-1)

    async def begin(self) -> None:
        try:
            await self.response.prepare(self._request)
        except ConnectionError:
            self.client_left = True

    async def write(self, data: bytes) -> None:
        if data and not self.client_left:
            self._writes += 1
            try:
                await self.response.write(data)
            except ConnectionError:
                self.client_left = True
            self._writes += 1

    async def end(self, data: bytes) -> None:
        self._writes |= 1
        with suppress(ConnectionError):
            await self.response.write_eof(data)

    async def end_early(self, last_words: bytes | None) -> None:
        """Without `last_words`, the stream breaks as abruptly as the provider's did."""
        if last_words is not None:
            with suppress(ConnectionError, TimeoutError):
                async with asyncio.timeout(_LAST_WORDS_SECONDS):
                    return await self.response.write_eof(last_words)
        if (transport := self._request.transport) is not None:
            transport.close()
            asyncio.get_running_loop().call_later(WRITE_SECONDS, transport.abort)

    def close(self) -> None:
        self._timer.cancel()

    def _watch_for_stall(self, writes_before: int) -> None:
        """One timer for the stream, since a deadline on each write would cost more than the write."""
        if self._writes == writes_before and self._writes % 2:
            if self._request.transport is not None:
                self._request.transport.abort()
        else:
            self._timer: asyncio.TimerHandle = asyncio.get_running_loop().call_later(
                WRITE_SECONDS, self._watch_for_stall, self._writes
            )
