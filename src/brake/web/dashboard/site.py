"""Serves the dashboard and /metrics, under the admin API's rule of who may read and who may change.

There is no cookie, as a browser sends a host's cookies to all of its ports, and an agent's dev server is one
of them. The page's script keeps its token in the tab and sends it as a header, which no other site can do.
"""

import re
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl

import msgspec
from aiohttp.web import BaseRequest, Response, StreamResponse

from brake.admin.operation import Actor
from brake.core.errors import BrakeError
from brake.proxy.ingress.bodies import read_raw
from brake.web.api import Api, error_response, json_response
from brake.web.dashboard.actions import ACTIONS, Done
from brake.web.dashboard.metrics import CONTENT_TYPE, Metrics
from brake.web.router import Handler, Names, Route

if TYPE_CHECKING:
    from brake.web.dashboard.pages import Pages

_PAGES = ("runs", "run", "spend", "history")
_FILES = {
    "style.css": "text/css",
    "forms.css": "text/css",
    "live.js": "text/javascript",
    "aim.js": "text/javascript",
    "redraw.js": "text/javascript",
    "icon.svg": "image/svg+xml",
}
_OWN_PAGE = re.compile(r"https?://[^/]+(/(?:dashboard|\?)[!-~]*)")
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
    def __init__(self, api: Api, proxy_url: str) -> None:
        self._api = api
        self._proxy_url = proxy_url
        self._metrics = Metrics(api.proxy.ledger.store)
        api.proxy.listeners.append(self._metrics.count)

    def routes(self) -> list[Route]:
        routes = [
            *(Route("GET", path, partial(self._page, "home")) for path in ("/", "/dashboard", "/dashboard/")),
            *(Route("GET", f"/dashboard/{name}", partial(self._page, name)) for name in _PAGES),
            Route("GET", "/metrics", self._scrape),
            *(Route("GET", f"/dashboard/{name}", partial(_file, name)) for name in _FILES),
            *(Route("POST", f"/dashboard/{name}", partial(self._act, name)) for name in ACTIONS),
        ]
        return [route._replace(handler=partial(_guarded, route.handler)) for route in routes]

    async def _reader(self, request: BaseRequest) -> Actor:
        actor = await self._api.actor(request)
        if actor.role not in ("admin", "viewer", "local"):
            raise BrakeError("forbidden", "This needs an admin or viewer token.")
        return actor

    @cached_property
    def _pages(self) -> "Pages":
        from brake.web.dashboard.pages import Pages

        return Pages(self._proxy_url)

    async def _page(self, name: str, request: BaseRequest, names: Names) -> Response:
        run = self._api.lanes.run
        query, keyless = request.query, self._api.proxy.is_open()
        try:
            actor = await self._reader(request)
            context = self._api.context_for(Actor(actor.name, "viewer"))
            status, html = await run(
                "pages", lambda: self._pages.page(name, context, actor.role, query, keyless)
            )
            return Response(status=status, text=html, content_type="text/html")
        except BrakeError as error:
            refusal = error
        html = await run("pages", lambda: self._pages.refusal(refusal))
        return Response(status=refusal.status, text=html, content_type="text/html")

    async def _scrape(self, request: BaseRequest, names: Names) -> Response:
        await self._reader(request)
        body = await self._api.lanes.run("metrics", self._metrics.exposition)
        return Response(body=body, headers={"Content-Type": CONTENT_TYPE})

    async def _act(self, name: str, request: BaseRequest, names: Names) -> Response:
        if "text/html" not in request.headers.get("Accept", ""):
            return json_response(msgspec.json.encode(await self._run_form(name, request)))
        # A browser with no script sent the form itself.
        back = _sent_from(request)
        try:
            done = await self._run_form(name, request)
            if not done.warning:
                return Response(status=303, headers={"Location": back})
            status, heading, text = 200, done.message, done.warning
        except BrakeError as error:
            status, heading, text = error.status, "That was not done", f"{error.message} {error.advice}"
        html = await self._api.lanes.run("pages", lambda: self._pages.outcome(heading, text, back))
        return Response(status=status, text=html, content_type="text/html")

    async def _run_form(self, name: str, request: BaseRequest) -> Done:
        context = self._api.context_for(await self._reader(request))
        body = await read_raw(request, _MAX_FORM)
        return await self._api.lanes.run(
            "tightens" if name == "kill" else "loosens",
            lambda: ACTIONS[name](context, dict(parse_qsl(body.decode(errors="replace")))),
        )


def _sent_from(request: BaseRequest) -> str:
    """The path and query of the page that had the form, which can lead only to this site."""
    found = _OWN_PAGE.fullmatch(request.headers.get("Referer", ""))
    return found[1] if found else "/"


async def _guarded(handler: Handler, request: BaseRequest, names: Names) -> StreamResponse:
    """Every reply has the headers that confine a browser, and that includes a refusal."""
    try:
        response = await handler(request, names)
    except BrakeError as error:
        response = error_response(error)
    response.headers.update(_HEADERS)
    return response


async def _file(name: str, request: BaseRequest, names: Names) -> Response:
    return Response(body=_contents(name), content_type=_FILES[name], charset="utf-8")


@cache
def _contents(name: str) -> bytes:
    return (Path(__file__).parent / "static" / name).read_bytes()
