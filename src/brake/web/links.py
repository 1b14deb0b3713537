"""Serves an alert's link. Mail scanners and chat previews open links, so GET only asks, and POST acts."""

from functools import cache, partial
from typing import TYPE_CHECKING
from urllib.parse import parse_qs

from aiohttp.web import BaseRequest, Response

from brake.admin.links import Answer, question, use
from brake.admin.operation import Actor
from brake.alerts import links
from brake.core.errors import BrakeError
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
        answer, status = await _answer(api, request), 200
    except BrakeError as error:
        answer, status = Answer(error.cause, error.advice), error.status
    html = await api.lanes.run("identity", lambda: _template().render(answer._asdict()))
    return Response(status=status, text=html, content_type="text/html", headers=_HEADERS)


async def _answer(api: Api, request: BaseRequest) -> Answer:
    if request.method not in ("GET", "HEAD", "POST"):
        raise BrakeError("invalid_input", "This link takes GET and POST.", status=405)
    link = await api.lanes.run("identity", lambda: links.read(request.raw_path.partition("?")[0]))
    context = api.context_for(Actor(f"link:{link.id}", "admin"))
    if request.method != "POST":
        return await api.lanes.run("identity", lambda: question(context, link))
    form = parse_qs((await read_raw(request, _MAX_FORM)).decode(errors="replace"))
    act = partial(use, context, link, form.get("amount", [""])[0])
    return await api.lanes.run("tightens" if link.action == "kill" else "loosens", act)


@cache
def _template() -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined  # Slow, and most sessions never need it.

    templates = Environment(loader=PackageLoader("brake.web"), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("link.html")
