"""The HTTP server under the proxy."""

import logging
from collections.abc import Awaitable, Callable

from aiohttp import web
from aiohttp.http_exceptions import BadHttpMessage

from brake.proxy import header_limits

log = logging.getLogger("brake")

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]

# aiohttp's own log of a malformed request quotes it, keys and all.
_SILENT = logging.getLogger("brake.http")
_SILENT.propagate = False
_SILENT.addHandler(logging.NullHandler())


class _Connection(web.RequestHandler):
    __slots__ = ()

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

    def __call__(self) -> web.RequestHandler:
        return _Connection(
            self,
            loop=self._loop,
            auto_decompress=False,
            access_log=None,  # type: ignore[arg-type]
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
        try:
            return await self._handler(request)
        except Exception:
            log.exception("A request failed")
            raise
