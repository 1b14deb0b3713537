"""Connections to the providers."""

import socket
from functools import lru_cache
from urllib.parse import quote, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import ClientResponse, ClientTimeout
from multidict import CIMultiDict
from yarl import URL

from brake.loopback import is_loopback
from brake.providers.base import Outbound, Provider, Query

CONNECT_SECONDS = 15

# With one of these, nothing has reached the provider.
NEVER_SENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    aiohttp.InvalidURL,
    ValueError,  # A header that cannot be written.
)


class Upstream:
    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, socket_factory=_keepalive_socket),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("User-Agent", "Accept", "Content-Type"),
        )
        # aiohttp would send a GET again after a dropped connection, and a paid API could bill both.
        self._session._retry_connection = False

    async def send(
        self, provider: Provider, method: str, outbound: Outbound, query: Query, headers: CIMultiDict[str]
    ) -> ClientResponse:
        """Redirects are not followed, so a real key goes to the configured origin alone."""
        url = _address(provider.base_url, outbound.path)
        if query:
            url = URL(f"{url}?{urlencode(query, safe=':,;$/*', quote_via=quote)}", encoded=True)
        return await self._session.request(
            method,
            url,
            headers=headers,
            data=outbound.body or None,
            allow_redirects=False,
            timeout=_timeout(provider.silence_seconds),
            proxy=_outer_proxy(provider.base_url),
        )

    async def close(self) -> None:
        await self._session.close()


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
