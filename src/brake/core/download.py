"""Fetches a published file, with the same proxy and trust roots as Brake's other connections."""

from http.client import HTTPException
from urllib.request import BaseHandler, HTTPSHandler, ProxyHandler, Request, build_opener

from brake.core.errors import BrakeError
from brake.core.http_client import explain_failure, plain_proxy_for
from brake.core.outer_proxy import OuterProxy
from brake.core.text import printable
from brake.core.trust_roots import tls_context

TIMEOUT_SECONDS = 30


class _ThroughOuterProxy(BaseHandler):
    """Chooses again after each redirect, which urllib's own handler does by other rules."""

    handler_order = ProxyHandler.handler_order
    proxy: OuterProxy | None = None

    def default_open(self, request: Request) -> None:
        proxy = self.proxy = plain_proxy_for(request.full_url)
        if proxy:
            request.set_proxy(proxy.address, proxy.scheme)
            for name, value in proxy.headers.items():
                request.add_unredirected_header(name, value)


def download(url: str, most_bytes: int) -> bytes:
    """The file's first `most_bytes`. Raises `failed` with a message that is the cause alone."""
    chooser = _ThroughOuterProxy()
    opener = build_opener(ProxyHandler({}), chooser, HTTPSHandler(context=tls_context()))
    try:
        with opener.open(url, timeout=TIMEOUT_SECONDS) as reply:
            return bytes(reply.read(most_bytes))
    except (OSError, HTTPException, ValueError) as error:
        cause = explain_failure(getattr(error, "reason", error), chooser.proxy)
        raise BrakeError("failed", cause or printable(str(error))) from None
