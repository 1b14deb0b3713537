"""The HTTP server under the proxy."""

import logging
from collections.abc import Awaitable, Callable

from aiohttp import web

log = logging.getLogger("brake")

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]

# aiohttp's own log of a malformed request quotes it, keys and all.
_SILENT = logging.getLogger("brake.http")
_SILENT.propagate = False
_SILENT.addHandler(logging.NullHandler())


class Listener(web.Server):
    """Says when a client leaves, and doesn't cancel its handler: the call may have to run on for its cost."""

    def __init__(self, handler: Handler, on_leave: Callable[[web.RequestHandler], None]) -> None:
        super().__init__(self._logged, auto_decompress=False, access_log=None, logger=_SILENT)
        self._handler = handler
        self._on_leave = on_leave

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
