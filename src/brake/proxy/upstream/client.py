"""Sends a request to a provider, and reads its reply."""

import asyncio
import time
from functools import lru_cache

import aiohttp
from aiohttp.http import HttpProcessingError
from multidict import CIMultiDict
from yarl import URL

from brake.core.errors import BrakeError
from brake.core.outer_proxy import proxy_for
from brake.providers.auth import UpstreamRequest
from brake.providers.provider import Provider
from brake.proxy.upstream import failures
from brake.proxy.upstream.breaker import Breaker
from brake.proxy.upstream.connections import Origin, Pool
from brake.proxy.upstream.exchange import Attempt, Reply, exchange

# A client that waited this long for an answer and then left may have timed out, and will try again.
GIVING_UP_SECONDS = 30

# No API has this route, so the probe is free even where calls need no key.
PROBE_PATH = "/brake-probe"
_PROBE_HEADERS = {"User-Agent": "brake", "Content-Type": "application/json", "Connection": "close"}
_PROBE_SECONDS = 10

_NETWORK_FAULTS = (aiohttp.ClientError, HttpProcessingError, OSError)


class Upstream:
    def __init__(self) -> None:
        self._pool = Pool()
        self._breaker = Breaker(self._probe)
        self._origin_of = lru_cache(maxsize=256)(_origin_of)

    async def send(self, provider: Provider, request: UpstreamRequest, attempt: Attempt) -> Reply:
        """Returns once the reply's head has come. Raises `upstream_unavailable` or `upstream_timeout`."""
        try:
            origin = self._origin_of(request.base_url)
        except BrakeError as error:
            raise failures.unreachable(provider.id, f"{error.message} {error.advice}") from None
        await self._breaker.admit(provider.id, request)
        proxy, started = origin.proxy, time.monotonic()
        try:
            message = (request.method, request.target, request.headers, request.body)
            reply = await exchange(self._pool, origin, message, provider.silence_seconds, attempt)
        except (*_NETWORK_FAULTS, ValueError) as error:
            if not attempt.sent:
                cause = failures.explain_unsent(error, origin.url, proxy)
                raise failures.unreachable(provider.id, cause) from None
            if not isinstance(error, _NETWORK_FAULTS):
                raise
            self._note_unanswered(request, started, error)
            raise failures.broken(provider.id, error) from None
        except asyncio.CancelledError as error:
            if attempt.sent and time.monotonic() - started >= GIVING_UP_SECONDS:
                self._note_unanswered(request, started, error)
            raise
        if proxy and reply.status == 407 and origin.is_relayed:
            reply.close()
            attempt.sent = False  # It got as far as the proxy, which passed nothing on.
            raise failures.unreachable(provider.id, proxy.explain_refusal(reply.status))
        self._breaker.note_answer(request)
        return reply

    async def read(self, provider: Provider, reply: Reply) -> bytes:
        """The next part of a reply's body, or nothing at its end. Raises as `send` does."""
        try:
            return await reply.content.readany()
        except _NETWORK_FAULTS as error:
            raise failures.broken(provider.id, error) from None

    async def close(self) -> None:
        await self._pool.close()

    async def _probe(self, request: UpstreamRequest, size: int) -> bool:
        """Carries spaces, and nothing of the request: no key, header, path or query. Any status will do."""
        origin = self._origin_of(request.base_url)
        probe = ("POST" if size else "OPTIONS", PROBE_PATH, CIMultiDict(_PROBE_HEADERS), b" " * size)
        try:
            reply = await exchange(self._pool, origin, probe, _PROBE_SECONDS, Attempt())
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


def _origin_of(base_url: str) -> Origin:
    return Origin(URL(base_url), proxy_for(base_url))
