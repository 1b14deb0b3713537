"""Ends the TLS of connections to metered hosts. What only a connection needs is loaded at the first one."""

import asyncio
import socket
import ssl
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from brake.intercept import client_hello
from brake.intercept.authority import Authority
from brake.intercept.tally import Trouble
from brake.intercept.troubles import Kind, Troubles
from brake.providers.metered_hosts import MeteredHosts, plain_name

if TYPE_CHECKING:
    from brake.intercept.meters import Meter
    from brake.intercept.opened import OpenedHosts

HANDSHAKE_SECONDS = 30
_MOST_CERTIFICATES = 256


class Opener:
    def __init__(self, hosts: MeteredHosts, meter: "Meter", environ: Mapping[str, str]) -> None:
        """`environ` is the user's, which may name a proxy of their own."""
        self._hosts = hosts
        self._meter = meter
        self._environ = environ
        self._authority = Authority(hosts.names)
        self._troubles = Troubles()
        self._context = lru_cache(_MOST_CERTIFICATES)(self._new_context)
        self.ca_pem = self._authority.pem

    async def open(self, connection: socket.socket, host: str, port: int) -> None:
        """Serves a socket whose next byte begins the TLS handshake, to its end. The caller then closes it."""
        host = plain_name(host)
        if not self._hosts.covers(host, port):
            self._troubles.note(host, "unknown_host")
            return
        if fault := await _fault_in_hello(connection):
            self._troubles.note(host, fault)
            return
        opened, context = self._opened.connection(host, port), self._context(host)
        try:
            transport, _ = await asyncio.get_running_loop().connect_accepted_socket(
                lambda: opened, connection.dup(), ssl=context, ssl_handshake_timeout=HANDSHAKE_SECONDS
            )
        except OSError as error:
            self._note_failed_handshake(host, error)
            return
        try:
            await opened.closed.wait()
        finally:
            transport.abort()

    def troubles(self) -> list[Trouble]:
        return self._troubles.listed()

    async def close(self) -> None:
        if "_opened" in vars(self):
            await self._opened.close()
        await self._meter.close()

    @cached_property
    def _opened(self) -> "OpenedHosts":
        from brake.intercept.opened import OpenedHosts

        return OpenedHosts(self._hosts, self._meter, self._environ, self._troubles)

    def _new_context(self, host: str) -> ssl.SSLContext:
        def check_name(_: object, name: str | None, __: object) -> int | None:
            if name is None or plain_name(name) == host:
                return None
            self._troubles.note(host, "other_name")
            return ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME

        context = self._authority.server_context(host)
        context.set_alpn_protocols(["http/1.1"])
        context.sni_callback = check_name
        return context

    def _note_failed_handshake(self, host: str, error: OSError) -> None:
        reason = getattr(error, "reason", None) or ""
        # Some clients send their alert unencrypted, which in TLS 1.3 reads as a bad record.
        if "ALERT" in reason or "BAD_RECORD_MAC" in reason:
            self._troubles.note(host, "certificate")
        elif not reason or "EOF" in reason:
            self._troubles.note(host, "silence")
        elif reason != "CALLBACK_FAILED":
            self._troubles.note(host, "not_tls")


async def _fault_in_hello(connection: socket.socket) -> Kind | None:
    """`ssl` would finish the handshake with no protocol agreed, and the client would leave in silence."""
    try:
        async with asyncio.timeout(HANDSHAKE_SECONDS):
            hello = await client_hello.peek(connection)
    except ValueError:
        return "not_tls"
    except OSError:
        return "silence"
    return "http2" if hello and hello.only_http2 else None
