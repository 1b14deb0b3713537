"""Sends a request to a provider, and reads its reply."""

import asyncio
import time
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import quote, urlencode

import aiohttp
from aiohttp import ClientResponse, ClientTimeout
from multidict import CIMultiDict
from yarl import URL

from brake.core.errors import BrakeError
from brake.core.outer_proxy import OuterProxy, proxy_for
from brake.core.trust_roots import tls_context
from brake.providers.auth import UpstreamRequest
from brake.providers.provider import Provider
from brake.proxy.upstream import failures
from brake.proxy.upstream.breaker import Breaker
from brake.proxy.upstream.connections import Attempt, Pool, current_attempt, open_session

CONNECT_SECONDS = 15
# A client that waited this long for an answer and then left may have timed out, and will try again.
GIVING_UP_SECONDS = 30

# No API has this route, so the probe is free even where calls need no key.
PROBE_PATH = "/brake-probe"
_PROBE_HEADERS = {"User-Agent": "brake", "Content-Type": "application/json", "Connection": "close"}
_PROBE_TIMEOUT = ClientTimeout(total=60, connect=CONNECT_SECONDS, sock_read=10)

_NETWORK_FAULTS = (aiohttp.ClientError, OSError)


class Upstream:
    def __init__(self) -> None:
        self._pool = Pool()
        self._session = open_session(self._pool)
        self._breaker = Breaker(self._probe)
        self._proxy_for = lru_cache(maxsize=256)(proxy_for)

    async def send(self, provider: Provider, request: UpstreamRequest, attempt: Attempt) -> ClientResponse:
        """Returns once the reply's head has come. Raises `upstream_unavailable` or `upstream_timeout`."""
        try:
            proxy = self._proxy_for(request.base_url)
        except BrakeError as error:
            raise failures.unreachable(provider.id, f"{error.message} {error.advice}") from None
        await self._breaker.admit(provider.id, request)
        timeout, started = _timeout(provider.silence_seconds), time.monotonic()
        try:
            reply = await self._request(request, proxy, timeout, attempt)
        except (*_NETWORK_FAULTS, ValueError) as error:
            if not attempt.sent:
                raise failures.unreachable(provider.id, failures.explain_unsent(error, proxy)) from None
            if not isinstance(error, _NETWORK_FAULTS):
                raise
            self._note_unanswered(request, started, error)
            raise failures.broken(provider.id, error) from None
        except asyncio.CancelledError as error:
            if attempt.sent and time.monotonic() - started >= GIVING_UP_SECONDS:
                self._note_unanswered(request, started, error)
            raise
        if proxy and reply.status == 407 and reply.url.scheme == "http":
            reply.close()
            attempt.sent = False  # It got as far as the proxy, which passed nothing on.
            raise failures.unreachable(provider.id, proxy.explain_refusal(reply.status))
        self._breaker.note_answer(request)
        return reply

    async def read(self, provider: Provider, reply: ClientResponse) -> bytes:
        """The next part of a reply's body, or nothing at its end. Raises as `send` does."""
        try:
            return await reply.content.readany()
        except (*_NETWORK_FAULTS, aiohttp.http.HttpProcessingError) as error:
            raise failures.broken(provider.id, error) from None

    async def close(self) -> None:
        await self._session.close()

    async def _request(
        self, request: UpstreamRequest, proxy: OuterProxy | None, timeout: ClientTimeout, attempt: Attempt
    ) -> ClientResponse:
        """Redirects are not followed, so a real key goes to the configured origin alone."""
        url = _address(request.base_url, request.path)
        if request.query:
            url = URL(f"{url}?{urlencode(request.query, safe=':,;$/*', quote_via=quote)}", encoded=True)
        headers: Mapping[str, str] = request.headers
        if proxy and url.scheme == "http":
            headers = CIMultiDict([*headers.items(), *proxy.headers.items()])
        needs_tls = url.scheme == "https" or (proxy is not None and proxy.scheme == "https")
        current_attempt.set(attempt)
        return await self._session.request(
            request.method,
            url,
            headers=headers,
            data=request.body or None,
            allow_redirects=False,
            timeout=timeout,
            ssl=tls_context() if needs_tls else True,
            proxy=f"{proxy.scheme}://{proxy.address}" if proxy else None,
            proxy_headers=proxy.headers if proxy else None,
        )

    async def _probe(self, request: UpstreamRequest, size: int) -> bool:
        """Carries spaces, and nothing of the request: no key, header, path or query. Any status will do."""
        origin = str(URL(request.base_url).origin())
        method = "POST" if size else "OPTIONS"
        probe = UpstreamRequest(origin, method, PROBE_PATH, [], CIMultiDict(_PROBE_HEADERS), b" " * size)
        try:
            reply = await self._request(probe, self._proxy_for(request.base_url), _PROBE_TIMEOUT, Attempt())
        except _NETWORK_FAULTS:
            return False
        reply.close()
        self._pool.retire_idle()  # The server may be closing this connection, or have left the body unread.
        return True

    def _note_unanswered(self, request: UpstreamRequest, started: float, error: BaseException) -> None:
        self._pool.retire_idle()  # What ended this one, such as a change of network, may have ended them all.
        if isinstance(error, TimeoutError | asyncio.CancelledError):
            self._breaker.note_silence(request, started)
        else:
            self._breaker.note_loss(request, started)


@lru_cache(maxsize=256)
def _address(base_url: str, path: str) -> URL:
    return URL(str(URL(base_url)).rstrip("/") + quote(path, safe="/:@!$&'()*+,;="), encoded=True)


@lru_cache
def _timeout(silence_seconds: float) -> ClientTimeout:
    return ClientTimeout(total=None, connect=CONNECT_SECONDS, sock_read=silence_seconds)
