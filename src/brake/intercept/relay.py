"""Sends a request on and its reply back, both as streams, and reads neither."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cached_property
from typing import cast

import aiohttp
from aiohttp import web
from aiohttp.http import HttpProcessingError
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from brake.core.errors import BrakeError
from brake.core.ids import BRAKE_SECRET
from brake.core.outer_proxy import OuterProxy, proxy_for
from brake.core.trust_roots import tls_context
from brake.proxy import header_limits
from brake.proxy.ingress import bodies
from brake.proxy.ingress.credentials import HOP_BY_HOP
from brake.proxy.upstream import failures
from brake.proxy.upstream.connections import CONNECT_SECONDS, DEFAULT_IDLE_SECONDS

# A body goes on as it came, so its length and encoding still hold.
_NOT_PASSED = frozenset({*HOP_BY_HOP, "host", "expect"}) - {"content-length", "content-encoding"}
_NETWORK_FAULTS = (aiohttp.ClientError, HttpProcessingError, OSError, ValueError)


class Unanswered(Exception):
    """The other side could not be reached, or hung up before its reply. The text says why."""


class Relay:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._running: dict[web.RequestHandler, asyncio.Task[object]] = {}

    async def untouched(self, request: web.BaseRequest, origin: str) -> web.StreamResponse:
        """To the host that was asked for. Brake's own keys are taken out, and none is lent."""
        headers = CIMultiDict(
            (name, value)
            for name, value in passed(request.headers).items()
            if not name.lower().startswith("x-brake-") and not _has_brake_key(name, value)
        )
        path, mark, query = request.raw_path.partition("?")
        query = "&".join(pair for pair in query.split("&") if not _is_brake_key(pair.partition("=")[2]))
        async with self.exchange(request, origin + path + mark + query, headers) as reply:
            return await pass_back(reply, request)

    @asynccontextmanager
    async def exchange(
        self, request: web.BaseRequest, target: str, headers: CIMultiDict[str], body: bytes | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Yields the reply with its body unread, and nothing said to the client yet. `target` is encoded.

        A caller that may send the request again reads its body first, and gives it as `body`.
        """
        url, proxy = URL(target, encoded=True), None
        self._running[request.protocol] = cast("asyncio.Task[object]", asyncio.current_task())
        try:
            proxy = proxy_for(str(url.origin()), self._environ)
            reply = await self._request(request, url, headers, body, proxy)
        except BrakeError as error:
            raise Unanswered(f"{error.cause} {error.advice}") from None
        except _NETWORK_FAULTS as error:
            raise Unanswered(failures.explain_unsent(error, url.origin(), proxy)) from None
        else:
            del body  # A stream can stay open for many minutes.
            async with reply:
                yield reply
        finally:
            del self._running[request.protocol]

    def client_left(self, connection: web.RequestHandler) -> None:
        """The other side must see it too, or a provider would bill on."""
        if task := self._running.get(connection):
            task.cancel()

    async def close(self) -> None:
        if "_client" in vars(self):
            await self._client.close()

    @cached_property
    def _client(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=DEFAULT_IDLE_SECONDS),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            max_line_size=header_limits.MAX_BYTES,
            max_field_size=header_limits.MAX_BYTES,
        )

    async def _request(
        self,
        request: web.BaseRequest,
        url: URL,
        headers: CIMultiDict[str],
        body: bytes | None,
        proxy: OuterProxy | None,
    ) -> aiohttp.ClientResponse:
        is_streamed = body is None and request.body_exists
        if is_streamed:
            bodies.invite(request)
        needs_tls = url.scheme == "https" or (proxy is not None and proxy.scheme == "https")
        return await self._client.request(
            request.method,
            url,
            headers=headers,
            data=request.content if is_streamed else body,
            allow_redirects=False,
            ssl=tls_context() if needs_tls else True,
            proxy=proxy.url if proxy else None,
        )


async def pass_back(
    reply: aiohttp.ClientResponse, request: web.BaseRequest, start: bytes = b""
) -> web.StreamResponse:
    """`start` is what has been read of the reply's body already."""
    response = web.StreamResponse(status=reply.status, reason=reply.reason, headers=passed(reply.headers))
    try:
        await response.prepare(request)
        await response.write(start)
        async for chunk in reply.content.iter_any():
            await response.write(chunk)
        await response.write_eof()
    except _NETWORK_FAULTS:
        if request.transport is not None:
            request.transport.close()  # A reply that broke off must not look whole.
    return response


def passed(headers: CIMultiDictProxy[str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in _NOT_PASSED)


def _has_brake_key(name: str, value: str) -> bool:
    """A login's cookies and tokens are random text, which may have the start of a key anywhere in it."""
    return name.lower() != "cookie" and _is_brake_key(value.removeprefix("Bearer").strip())


def _is_brake_key(text: str) -> bool:
    return bool(BRAKE_SECRET.fullmatch(text.removeprefix("AIza")))
