"""The HTTP server under the proxy."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any, cast

from aiohttp import StreamReader, web
from aiohttp.http_exceptions import BadHttpMessage

from brake.proxy import header_limits
from brake.proxy.ingress import idle, room

log = logging.getLogger("brake")

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]

# aiohttp's own log of a malformed request quotes it, keys and all.
_SILENT = logging.getLogger("brake.http")
_SILENT.propagate = False
_SILENT.addHandler(logging.NullHandler())


class _Connection(web.RequestHandler):
    __slots__ = ("_answered", "_idle", "_is_kept", "_unread")

    def __init__(self, manager: web.Server, *, loop: asyncio.AbstractEventLoop, **options: Any) -> None:
        super().__init__(manager, loop=loop, **options)
        self._idle = idle.of_loop(loop)
        self._is_kept = False
        self._answered = 0
        """How many requests have had their reply. aiohttp's `_request_count` is how many have begun."""
        self._unread: StreamReader | None = None
        """The body of a request that was refused before all of it had come."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._idle.expect_head(self.force_close)
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        if self._is_kept and data:
            self._is_kept = False
            self._idle.expect_head(self.force_close)
        is_head = self._unread is None or self._unread.is_eof()
        super().data_received(data)
        if data and is_head and self._request_count == self._answered:
            self._idle.note_unfinished(self.force_close, len(data))

    def begin_request(self) -> None:
        self._is_kept = False
        self._idle.discard(self.force_close)

    async def finish_response(
        self, request: web.BaseRequest, resp: web.StreamResponse, start_time: float | None
    ) -> tuple[web.StreamResponse, bool]:
        finished = await super().finish_response(request, resp, start_time)
        self._answered += 1
        self._unread = None if request.content.is_eof() else request.content
        if self.transport is not None:
            self._is_kept = True
            self._idle.keep(self.force_close)
        return finished

    def connection_lost(self, exc: BaseException | None) -> None:
        self._idle.discard(self.force_close)
        super().connection_lost(exc)

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        """aiohttp's own reply to a request that it cannot parse quotes the request, keys and all."""
        if status != 400 or not isinstance(exc, BadHttpMessage):
            return super().handle_error(request, status, exc, message)
        if header_limits.were_passed(exc.message):
            status, text = 431, f"brake: the request's headers are over the limit of {header_limits.STATED}."
        else:
            text = "brake: the request is not valid HTTP/1.1."
        return plain_refusal(status, text)


def plain_refusal(status: int, text: str) -> web.Response:
    """For a request whose provider is unknown, so it has the fields that every provider's clients show."""
    kind, inner = (
        ("upstream_unavailable", "api_error")
        if status >= 500
        else ("invalid_request", "invalid_request_error")
    )
    body = {"type": kind, "message": text, "error": {"type": inner, "message": text}}
    response = web.json_response(body, status=status)
    response.force_close()
    return response


class Listener(web.Server):
    """Says when a client leaves, and doesn't cancel its handler: the call may have to run on for its cost."""

    def __init__(self, handler: Handler, on_leave: Callable[[web.RequestHandler], None]) -> None:
        super().__init__(self._logged)
        self._handler = handler
        self._on_leave = on_leave
        self._room = room.of_loop(self._loop)

    def __call__(self) -> web.RequestHandler:
        return _Connection(
            self,
            loop=self._loop,
            auto_decompress=False,
            access_log=None,
            logger=_SILENT,
            max_line_size=header_limits.MAX_BYTES,
            max_field_size=header_limits.MAX_BYTES,
            max_headers=header_limits.MAX_COUNT,
        )

    def connection_lost(self, handler: web.RequestHandler, exc: BaseException | None = None) -> None:
        self._on_leave(handler)
        super().connection_lost(handler, exc)

    async def _logged(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.transport is None:
            return web.Response(status=503)  # It left before its request was looked at.
        connection = cast(_Connection, request.protocol)
        connection.begin_request()
        try:
            return await self._handler(request)
        except Exception:
            log.exception("A request failed")
            raise
        finally:
            self._room.shrink(connection)
