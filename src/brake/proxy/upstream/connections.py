"""The pool of connections.

A request that is written to a connection which the server is closing looks just like one that the server
took and billed. So an idle connection is used again only while that is safe.
"""

import asyncio
import re
import select
import socket
import time
from collections import defaultdict

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from multidict import CIMultiDict
from yarl import URL

from brake.core.outer_proxy import OuterProxy
from brake.core.trust_roots import tls_context

CONNECT_SECONDS = 15
# For a server that names no limit. Node, Apache and uvicorn close after five seconds.
DEFAULT_IDLE_SECONDS = 4.0
MOST_IDLE_SECONDS = 15.0
_MARGIN_SECONDS = 1.0
_NAMED_LIMIT = re.compile(r'\btimeout\s*=\s*"?(\d{1,9})', re.IGNORECASE)


class Origin:
    """Where connections go, and what every request on them starts with."""

    def __init__(self, url: URL, proxy: OuterProxy | None) -> None:
        self.url = url.origin()
        self.proxy = proxy
        self.key = str(self.url)
        self.headers = CIMultiDict({"Host": url.host_port_subcomponent or "", "Accept-Encoding": "gzip"})
        self.is_relayed = proxy is not None and url.scheme == "http"
        """The proxy reads each request, where for HTTPS it only opens a tunnel."""
        self.target_start = self.key if self.is_relayed else ""
        if proxy and self.is_relayed:
            self.headers.extend(proxy.headers)


class Link:
    """One connection, which carries one request at a time."""

    def __init__(self, connection: Connection, protocol: ResponseHandler, idle: "list[Link]") -> None:
        self.protocol = protocol
        self._connection = connection
        self._idle = idle
        self._idle_seconds = DEFAULT_IDLE_SECONDS
        self._usable_until = 0.0

    def note_keep_alive(self, header: str | None) -> None:
        if header and (named := _NAMED_LIMIT.search(header)):
            limit = int(named[1])
            self._idle_seconds = min(max(limit - _MARGIN_SECONDS, limit / 2), MOST_IDLE_SECONDS)

    def release(self) -> None:
        transport = self.protocol.transport
        if transport is None or self.protocol.should_close or transport.get_write_buffer_size():
            self.close()
        else:
            self._usable_until = time.monotonic() + self._idle_seconds
            self._idle.append(self)

    def close(self) -> None:
        """What is still unsent stays unsent."""
        self.protocol.abort()
        self._connection.close()

    def is_usable(self) -> bool:
        """All that a server sends on an idle connection is its end, which a busy loop may not have read."""
        transport = self.protocol.transport
        if transport is None or self.protocol.should_close or time.monotonic() >= self._usable_until:
            return False
        raw = transport.get_extra_info("socket")
        if raw is None or raw.fileno() < 0:
            return False
        poller = select.poll()
        poller.register(raw.fileno(), select.POLLIN)
        return not poller.poll(0)


class Pool:
    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._connector = aiohttp.TCPConnector(limit=0, socket_factory=_keepalive_socket)
        self._idle: defaultdict[str, list[Link]] = defaultdict(list)
        self._sweeper: asyncio.TimerHandle | None = None

    def take(self, origin: Origin) -> Link | None:
        idle = self._idle[origin.key]
        while idle:
            link = idle.pop()
            if link.is_usable():
                return link
            link.close()
        return None

    async def connect(self, origin: Origin) -> Link:
        proxy = origin.proxy
        needs_tls = origin.url.scheme == "https" or (proxy is not None and proxy.scheme == "https")
        request = aiohttp.ClientRequest(
            "GET",
            origin.url,
            loop=self.loop,
            ssl=tls_context() if needs_tls else True,
            proxy=URL(f"{proxy.scheme}://{proxy.address}") if proxy else None,
            proxy_headers=proxy.headers if proxy else None,
        )
        connection = await self._connector.connect(
            request, [], aiohttp.ClientTimeout(connect=CONNECT_SECONDS)
        )
        if connection.protocol is None or connection.closed:
            connection.close()
            raise aiohttp.ServerDisconnectedError
        if self._sweeper is None:
            self._sweeper = self.loop.call_later(MOST_IDLE_SECONDS, self._sweep)
        return Link(connection, connection.protocol, self._idle[origin.key])

    def retire_idle(self) -> None:
        """No connection that is idle at this moment is used again."""
        for idle in self._idle.values():
            while idle:
                idle.pop().close()

    async def close(self) -> None:
        if self._sweeper is not None:
            self._sweeper.cancel()
        self.retire_idle()
        await self._connector.close()

    def _sweep(self) -> None:
        for idle in self._idle.values():
            while idle and not idle[0].is_usable():
                idle.pop(0).close()
        self._sweeper = self.loop.call_later(MOST_IDLE_SECONDS, self._sweep)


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
