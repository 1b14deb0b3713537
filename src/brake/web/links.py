"""Serves an alert's link. Mail scanners and chat previews open links, so GET only asks, and POST acts."""

from functools import cache, partial
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl

from aiohttp.web import BaseRequest, Response

from brake.admin.link_pages import Page
from brake.admin.links import Form, question, use
from brake.admin.operation import Actor
from brake.alerts import links
from brake.core.errors import BrakeError
from brake.core.money import usd
from brake.core.session_guard import connects_from_session
from brake.proxy.ingress.bodies import read_raw
from brake.web.api import Api
from brake.web.router import Names, Route

if TYPE_CHECKING:
    from jinja2 import Template

_MAX_FORM = 1024 * 1024
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; "
    "frame-ancestors 'none'; base-uri 'none'",
}


def route(api: Api) -> Route:
    return Route("*", links.PREFIX + "{rest:.*}", partial(_serve, api))


async def _serve(api: Api, request: BaseRequest, names: Names) -> Response:
    try:
        page = await _page(api, request)
    except BrakeError as error:
        page = Page(error.phrase, error.advice, error.status)
    html = await api.lanes.run("identity", lambda: _template().render(page=page))
    return Response(status=page.status, text=html, content_type="text/html", headers=_HEADERS)


async def _page(api: Api, request: BaseRequest) -> Page:
    if request.method not in ("GET", "HEAD", "POST"):
        raise BrakeError("invalid_input", "This link takes GET and POST.", status=405)
    link = await api.lanes.run("identity", lambda: links.read(request.raw_path.partition("?")[0]))
    context = api.context_for(Actor(f"link:{link.id}", "admin"))
    if request.method != "POST":
        return await api.lanes.run("identity", lambda: question(context, link))
    fields = dict(parse_qsl((await read_raw(request, _MAX_FORM)).decode(errors="replace"), True))
    act = partial(use, context, link, Form(fields.get("amount"), fields.get("seen", "")))
    if link.action == "kill":
        return await api.lanes.run("tightens", act)
    await _refuse_sessions(api, request)
    return await api.lanes.run("loosens", act)


async def _refuse_sessions(api: Api, request: BaseRequest) -> None:
    """An agent may have read the alert. A caller that has hung up can no longer be told from one."""
    ends = [request.get_extra_info(name) for name in ("peername", "sockname")]
    if not all(ends):
        raise BrakeError("conflict", "The connection closed, so nothing was changed.")
    inside = await api.lanes.run("loosens", lambda: connects_from_session(ends[0][1], ends[1][1]))
    if inside or request.transport is None or request.transport.is_closing():
        advice = "Nothing was changed. Open it in a browser that no session started."
        raise BrakeError("forbidden", "This link cannot be used from inside a session.", advice=advice)


@cache
def _template() -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined  # Slow, and most sessions never need it.

    templates = Environment(loader=PackageLoader("brake.web"), autoescape=True, undefined=StrictUndefined)
    templates.filters["usd"] = usd
    return templates.get_template("link.html")
