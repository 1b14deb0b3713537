"""Serves the dashboard and /metrics, under the admin API's rule of who may read and who may change.

There is no cookie, as a browser sends a host's cookies to all of its ports, and an agent's dev server is one
of them. The page's script keeps its token in the tab and sends it as a header, which no other site can do.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl

import msgspec
from aiohttp.web import BaseRequest, Response

from brake.admin.operation import Actor, Context
from brake.core.errors import BrakeError
from brake.proxy.ingress.bodies import read_raw
from brake.proxy.service import Proxy
from brake.web.api import Api, error_response, json_response
from brake.web.dashboard.actions import ACTIONS
from brake.web.dashboard.tally import Tally

if TYPE_CHECKING:
    from brake.web.dashboard.pages import Pages

_FILES = {"style.css": "text/css", "live.js": "text/javascript", "icon.svg": "image/svg+xml"}
_MAX_FORM = 1024 * 1024
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Site:
    def __init__(
        self, proxy: Proxy, api: Api, context_for: Callable[[Actor], Context], proxy_url: str
    ) -> None:
        self._proxy = proxy
        self._api = api
        self._context_for = context_for
        self._proxy_url = proxy_url
        self._tally = Tally()
        proxy.listeners.append(self._tally.count)
        # However many tabs are open, they share one thread, and a kill never queues behind them.
        self._page_thread = ThreadPoolExecutor(1, "dashboard")
        self._metrics_thread = ThreadPoolExecutor(1, "metrics")

    async def handle(self, request: BaseRequest, path: str) -> Response | None:
        """None if the request is not for the dashboard or the metrics."""
        name = path.removeprefix("/dashboard/")
        try:
            if request.method == "GET" and path in ("/", "/dashboard", "/dashboard/"):
                response = await self._page(request)
            elif request.method == "GET" and path == "/metrics":
                response = await self._metrics(request)
            elif request.method == "GET" and name in _FILES:
                body = await asyncio.to_thread((Path(__file__).parent / "static" / name).read_bytes)
                response = Response(body=body, content_type=_FILES[name], charset="utf-8")
            elif request.method == "POST" and name in ACTIONS:
                response = await self._act(request, name)
            else:
                return None
        except BrakeError as error:
            response = error_response(error)
        response.headers.update(_HEADERS)
        return response

    async def _reader(self, request: BaseRequest) -> Actor:
        actor = await self._api.actor(request)
        if actor.role not in ("admin", "viewer", "local"):
            raise BrakeError("forbidden", "This needs an admin or viewer token.")
        return actor

    @cached_property
    def _pages(self) -> "Pages":
        from brake.web.dashboard.pages import Pages

        return Pages(self._proxy_url)

    async def _page(self, request: BaseRequest) -> Response:
        run = asyncio.get_running_loop().run_in_executor
        span, keyless = request.query.get("last", ""), self._proxy.is_open()
        try:
            actor = await self._reader(request)
            context = self._context_for(Actor(actor.name, "viewer"))
            html = await run(self._page_thread, lambda: self._pages.home(context, actor.role, span, keyless))
            return Response(text=html, content_type="text/html")
        except BrakeError as error:
            html = await run(self._page_thread, lambda cause: self._pages.refusal(cause), error)
            return Response(status=error.status, text=html, content_type="text/html")

    async def _metrics(self, request: BaseRequest) -> Response:
        await self._reader(request)
        tally = self._tally.copy()

        def scrape() -> Response:
            from brake.web.dashboard import metrics

            body = metrics.exposition(tally, self._proxy.ledger.store)
            return Response(body=body, headers={"Content-Type": metrics.CONTENT_TYPE})

        return await asyncio.get_running_loop().run_in_executor(self._metrics_thread, scrape)

    async def _act(self, request: BaseRequest, name: str) -> Response:
        context = self._context_for(await self._reader(request))
        body = await read_raw(request, _MAX_FORM)
        message = await asyncio.to_thread(
            lambda: ACTIONS[name](context, dict(parse_qsl(body.decode(errors="replace"))))
        )
        if "text/html" in request.headers.get("Accept", ""):  # A browser with no script sent the form itself.
            return Response(status=303, headers={"Location": "/"})
        return json_response(msgspec.json.encode({"message": message}))
