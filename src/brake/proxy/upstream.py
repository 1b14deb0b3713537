"""Connections to the providers."""

import socket
from functools import lru_cache
from urllib.parse import quote, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import ClientResponse, ClientTimeout
from yarl import URL

from brake.core.errors import BrakeError
from brake.core.loopback import is_loopback
from brake.providers.base import Provider, UpstreamRequest

CONNECT_SECONDS = 15

# With one of these, nothing has reached the provider.
_NEVER_SENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    aiohttp.InvalidURL,
    ValueError,  # A header that cannot be written.
)


class Attempt:
    """One try at sending a request."""

    sent = False
    """A byte of the request may have left for the provider. It is true to this even after a cancellation."""


class Upstream:
    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, socket_factory=_keepalive_socket),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("User-Agent", "Accept", "Content-Type"),
        )
        # aiohttp would send a GET again after a dropped connection, and a paid API could bill both.
        self._session._retry_connection = False

    async def send(self, provider: Provider, request: UpstreamRequest, attempt: Attempt) -> ClientResponse:
        """Returns once the reply's head has come. Raises `upstream_unavailable` or `upstream_timeout`.

        Redirects are not followed, so a real key goes to the configured origin alone.
        """
        url = _address(request.base_url, request.path)
        if request.query:
            url = URL(f"{url}?{urlencode(request.query, safe=':,;$/*', quote_via=quote)}", encoded=True)
        attempt.sent = True
        try:
            return await self._session.request(
                request.method,
                url,
                headers=request.headers,
                data=request.body or None,
                allow_redirects=False,
                timeout=_timeout(provider.silence_seconds),
                proxy=_outer_proxy(request.base_url),
            )
        except _NEVER_SENT as error:
            attempt.sent = False
            message = f"brake: {provider.id} could not be reached ({type(error).__name__})."
            raise BrakeError("upstream_unavailable", message) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _broken(provider, error) from None

    async def read(self, provider: Provider, reply: ClientResponse) -> bytes:
        """The next part of a reply's body, or nothing at its end. Raises as `send` does."""
        try:
            return await reply.content.readany()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _broken(provider, error) from None

    async def close(self) -> None:
        await self._session.close()


def _broken(provider: Provider, error: Exception) -> BrakeError:
    """The error's own text may hold the URL, and a key in it."""
    if isinstance(error, TimeoutError):
        return BrakeError("upstream_timeout", f"brake: {provider.id} did not answer in time.")
    return BrakeError("upstream_unavailable", f"brake: {provider.id} broke off its reply.")


@lru_cache(maxsize=256)
def _address(base_url: str, path: str) -> URL:
    return URL(str(URL(base_url)).rstrip("/") + quote(path, safe="/:@!$&'()*+,;="), encoded=True)


@lru_cache
def _timeout(silence_seconds: float) -> ClientTimeout:
    return ClientTimeout(total=None, connect=CONNECT_SECONDS, sock_read=silence_seconds)


@lru_cache
def _outer_proxy(base_url: str) -> str | None:
    """HTTPS_PROXY and its kin. aiohttp's `trust_env` would look them up, and `.netrc` too, on every call."""
    parts = urlsplit(base_url)
    if is_loopback(parts.hostname or "") or proxy_bypass(parts.netloc):
        return None
    return getproxies().get(parts.scheme)


def _keepalive_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """A connection that has died without a word is noticed in about three minutes."""
    connection = socket.socket(*address[:3])
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    # macOS calls the idle time TCP_KEEPALIVE.
    for name, value in (
        ("TCP_KEEPIDLE", 60),
        ("TCP_KEEPALIVE", 60),
        ("TCP_KEEPINTVL", 20),
        ("TCP_KEEPCNT", 6),
    ):
        if hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return connection
