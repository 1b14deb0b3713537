"""The pool of connections, and the moment at which a request starts to leave.

A request that is written to a connection which the server is closing looks just like one that the server
took and billed. So an idle connection is used again only while that is safe.
"""

import re
import select
import socket
import time
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

import aiohttp
from aiohttp.connector import Connection

from brake.proxy import header_limits

# For a server that names no limit. Node, Apache and uvicorn close after five seconds.
DEFAULT_IDLE_SECONDS = 4.0
MOST_IDLE_SECONDS = 15.0
_MARGIN_SECONDS = 1.0
_NAMED_LIMIT = re.compile(r'\btimeout\s*=\s*"?(\d{1,9})', re.IGNORECASE)


class Attempt:
    """One try at sending a request."""

    sent = False
    """A byte of the request may have left for the provider. This holds after a cancellation too."""


current_attempt: ContextVar[Attempt] = ContextVar("current_attempt")
"""Set by the sender. aiohttp's tracing could carry it instead, at a cost to every call and chunk."""


class _KeepAlive:
    """How long one connection may stay idle, and since when it has."""

    seconds = DEFAULT_IDLE_SECONDS
    idle_since = 0.0

    def start_idling(self) -> None:
        self.idle_since = time.monotonic()


_keep_alives: WeakKeyDictionary[Any, _KeepAlive] = WeakKeyDictionary()
"""By protocol object, for each connection that has carried a request."""


class _Reply(aiohttp.ClientResponse):
    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        """aiohttp calls this as it hands the request to the connection, and not for a proxy's CONNECT."""
        current_attempt.get().sent = True
        keep_alive = _keep_alives[connection.protocol] = _KeepAlive()
        connection.add_callback(keep_alive.start_idling)
        await super().start(connection)
        if named := _NAMED_LIMIT.search(self.headers.get("Keep-Alive", "")):
            limit = int(named[1])
            keep_alive.seconds = max(limit - _MARGIN_SECONDS, limit / 2)
        return self


class Pool(aiohttp.TCPConnector):
    def __init__(self) -> None:
        super().__init__(limit=0, keepalive_timeout=MOST_IDLE_SECONDS, socket_factory=_keepalive_socket)
        self._retired_at = 0.0

    def retire_idle(self) -> None:
        """No connection that is idle at this moment is used again."""
        self._retired_at = time.monotonic()

    async def connect(
        self, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> Connection:
        while True:
            connection = await super().connect(req, traces, timeout)
            keep_alive = _keep_alives.get(connection.protocol)
            if keep_alive is None:
                if connection.protocol is not None and connection.protocol.is_connected():
                    return connection
                connection.close()
                raise aiohttp.ServerDisconnectedError
            oldest = max(self._retired_at, time.monotonic() - keep_alive.seconds)
            if keep_alive.idle_since > oldest and _is_quiet(connection):
                return connection
            connection.close()


def open_session(pool: Pool) -> aiohttp.ClientSession:
    session = aiohttp.ClientSession(
        connector=pool,
        response_class=_Reply,
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("User-Agent", "Accept", "Content-Type"),
        max_line_size=header_limits.MAX_BYTES,
        max_field_size=header_limits.MAX_BYTES,
        max_headers=header_limits.MAX_COUNT,
    )
    # aiohttp would send a GET again after a dropped connection, and a paid API could bill both.
    session._retry_connection = False
    return session


def _is_quiet(connection: Connection) -> bool:
    """All that a server sends on an idle connection is its end, which a busy loop may not have read yet."""
    protocol, transport = connection.protocol, connection.transport
    if protocol is None or transport is None or protocol.should_close:
        return False
    raw = transport.get_extra_info("socket")
    if raw is None or raw.fileno() < 0:
        return False
    poller = select.poll()
    poller.register(raw.fileno(), select.POLLIN)
    return not poller.poll(0)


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
