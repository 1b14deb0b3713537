"""A provider's reply as the client gets it: with Brake's headers, no real key, and links back to Brake."""

import io

from aiohttp.web import Response
from multidict import CIMultiDict

from brake.core.errors import BrakeError
from brake.core.money import micros_down, micros_up
from brake.core.text import printable
from brake.ledger.admission import Grant
from brake.providers.provider import Provider
from brake.proxy.ingress import uploads
from brake.proxy.price import PricedCall
from brake.proxy.scrub import Scrubber
from brake.proxy.upstream import Reply, Upstream

MAX_REPLY = 256 * 1024 * 1024


async def read_whole(upstream: Upstream, provider: Provider, reply: Reply) -> bytes:
    body = io.BytesIO()
    while not reply.content.at_eof():
        body.write(await upstream.read(provider, reply))
        if body.tell() > MAX_REPLY:
            message = f"brake: {provider.id} sent a reply that is over the limit of {MAX_REPLY >> 20} MB."
            raise BrakeError("upstream_unavailable", message)
    return body.getvalue()


def headers_for(
    call_id: str, call: PricedCall, grant: Grant, remaining: int | None, scrubbed: CIMultiDict[str]
) -> CIMultiDict[str]:
    scrubbed["X-Brake-Request-Id"] = call_id
    if remaining is not None:
        scrubbed["X-Brake-Remaining-Micros"] = str(micros_down(remaining))
    if grant.limit < call.quote.demand.asked:
        scrubbed["X-Brake-Output-Limit"] = str(grant.limit)
    if call.quote is not call.original:
        scrubbed["X-Brake-Original-Model"] = printable(call.original.model, 200)
    if grant.warning:
        scrubbed["X-Brake-Budget-Warning"] = grant.warning
    return scrubbed


def whole(
    call: PricedCall, status: int, headers: CIMultiDict[str], body: bytes, cost: int, scrubber: Scrubber
) -> Response:
    headers["X-Brake-Cost-Micros"] = str(micros_up(cost))
    if not call.provider.is_model_api:
        _rewrite_links(call, headers, "Link", "Location")
        body = call.provider.rewrite_reply(body, _proxy_url(call))
    elif call.quote.free and uploads.LINK_HEADER in headers:
        uploads.remember(headers[uploads.LINK_HEADER], call.inbound.route, call.inbound.presented)
        _rewrite_links(call, headers, uploads.LINK_HEADER)
    return Response(status=status, body=scrubber.body(body), headers=headers)


def _rewrite_links(call: PricedCall, headers: CIMultiDict[str], *names: str) -> None:
    for name in names:
        for value in headers.popall(name, ()):
            link = call.provider.rewrite_reply(value.encode(errors="replace"), _proxy_url(call))
            headers.add(name, link.decode())


def _proxy_url(call: PricedCall) -> str:
    if public_url := call.inbound.route.public_url:
        return public_url
    request = call.inbound.request
    scheme = "https" if request.headers.get("X-Forwarded-Proto") == "https" else request.scheme
    return f"{scheme}://{request.host}/{call.inbound.route.prefix}"
