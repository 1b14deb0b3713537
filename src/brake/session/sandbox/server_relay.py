"""How a locked sandbox reaches the Brake server on which its session was minted.

A server also takes calls that name no session, and one with no admin token trusts whoever is on its machine.
So the command gets no plain connection to it: each request is sent on with the session's key.
"""

import socket
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from urllib.parse import unquote

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from brake.agents.connection import KEY_HEADER
from brake.core.errors import BrakeError, invalid_request
from brake.core.outer_proxy import proxy_for
from brake.core.trust_roots import tls_context
from brake.proxy import header_limits
from brake.proxy.ingress.credentials import HOP_BY_HOP
from brake.proxy.refusals import refusal
from brake.session.hosts import Host

# A body goes on as it came, so its length and its encoding still hold.
_DROPPED = {*HOP_BY_HOP, "host", "expect"} - {"content-length", "content-encoding"}
_CONNECT_SECONDS = 30


@asynccontextmanager
async def relayed(host: Host) -> AsyncIterator[dict[int, Callable[[], web.RequestHandler]]]:
    """Yields a protocol factory for each port that `host`'s addresses name meanwhile."""
    client = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        auto_decompress=False,
    )
    real = host.url, host.api_url
    servers = {}
    with ExitStack() as stack:
        for url in real:
            # Bound here too, and never served, so that no other program has the number, such as the gate.
            placeholder = stack.enter_context(socket.socket())
            placeholder.bind(("127.0.0.1", 0))
            servers[placeholder.getsockname()[1]] = web.Server(
                partial(_relay, client, url, host.session.token),
                handler_cancellation=True,  # The server must learn that the client has gone.
                auto_decompress=False,
                access_log=None,
                max_line_size=header_limits.MAX_BYTES,
                max_field_size=header_limits.MAX_BYTES,
            )
        host.url, host.api_url = (f"http://127.0.0.1:{port}" for port in servers)
        try:
            yield dict(servers)
        finally:
            host.url, host.api_url = real
            await client.close()


async def _relay(
    client: aiohttp.ClientSession, server: str, key: str, request: web.BaseRequest
) -> web.StreamResponse:
    target = request.raw_path
    if not target.startswith("/") or ".." in unquote(target.partition("?")[0]).split("/"):
        # The server may share its address with other sites.
        return _refused(invalid_request("a locked session's path must stay on the Brake server."))
    headers = _end_to_end(request.headers)
    headers[KEY_HEADER] = key
    proxy = proxy_for(server)
    is_tls = server.startswith("https:")
    if proxy and not is_tls:
        headers.update(proxy.headers)
    try:
        answer = await client.request(
            request.method,
            URL(server + target, encoded=True),
            headers=headers,
            data=request.content if request.body_exists else None,
            allow_redirects=False,
            ssl=tls_context() if is_tls or (proxy and proxy.scheme == "https") else True,
            proxy=proxy and f"{proxy.scheme}://{proxy.address}",
            proxy_headers=proxy and proxy.headers,
        )
    except (aiohttp.ClientError, TimeoutError):
        return _refused(BrakeError("upstream_unavailable", "brake: the Brake server did not answer."))
    async with answer:
        reply = web.StreamResponse(status=answer.status, headers=_end_to_end(answer.headers))
        try:
            await reply.prepare(request)
            async for piece in answer.content.iter_any():
                await reply.write(piece)
        except (aiohttp.ClientError, OSError):
            if request.transport:  # A reply that was cut must not look whole.
                request.transport.abort()
        return reply


def _end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in _DROPPED)


def _refused(error: BrakeError) -> web.Response:
    return refusal(error, {}, "plain", as_relayplane=False)
