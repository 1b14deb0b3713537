"""Makes the far end of a tunnel: directly, or through the user's own proxy."""

import asyncio
import os
import socket
import ssl
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from ipaddress import ip_address

from brake.core import trust_roots
from brake.core.errors import BrakeError
from brake.core.outer_proxy import OuterProxy, proxy_for
from brake.intercept import hosts, sockets
from brake.intercept.request import MOST_HEAD_BYTES, Refusal, Request, status_of

_CONNECT_SECONDS = 30
_NEXT_ADDRESS_SECONDS = 0.25
_CHECK_THE_NETWORK = (
    "Check the address, and set HTTPS_PROXY before the session if this network needs a proxy."
)


class ProxyRefusal(Refusal):
    """The user's own proxy is at fault, which the client cannot tell from Brake's answer."""


class Dialer:
    """For one tunnel. What it opens stays open until `stack` closes. Its methods raise `Refusal`."""

    def __init__(self, stack: AsyncExitStack, environ: Mapping[str, str], locked: bool) -> None:
        self._stack, self._environ, self._locked = stack, environ, locked
        self.has_tls = False
        """Whether this process holds TLS state for the tunnel, so that no other can take it over."""
        self.plain_proxy: OuterProxy | None = None
        """The user's proxy, if it will read an `http://` request itself."""

    async def reach(self, request: Request) -> socket.socket:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                return await self._reach(request)
        except TimeoutError:
            cause = f"No connection to {request.host} within {_CONNECT_SECONDS} seconds."
            raise Refusal(504, cause, _CHECK_THE_NETWORK) from None
        except ssl.SSLError as problem:
            advice = trust_roots.explain_tls_failure(problem)
            raise Refusal(502, f"Cannot reach {request.host}.", advice) from None
        except OSError as problem:
            raise Refusal(
                502, f"Cannot reach {request.host} ({_why(problem)}).", _CHECK_THE_NETWORK
            ) from None

    async def secure(self, plain: socket.socket, host: str, context: ssl.SSLContext) -> socket.socket:
        """Speaks TLS on `plain`, and returns a socket for the text inside it."""
        self.has_tls = True
        outside = await asyncio.open_connection(sock=plain.dup(), ssl=context, server_hostname=host)
        self._stack.callback(outside[1].transport.abort)
        near, far = sockets.pair()
        self._stack.enter_context(near)
        inside = await asyncio.open_connection(sock=far)
        self._stack.callback(inside[1].transport.abort)
        for reader, writer in ((outside[0], inside[1]), (inside[0], outside[1])):
            self._stack.callback(asyncio.create_task(_copy(reader, writer)).cancel)
        return near

    async def _reach(self, request: Request) -> socket.socket:
        host, port = request.host, request.port
        try:
            proxy = proxy_for(f"{request.scheme or 'https'}://{hosts.join(host, port)}", self._environ)
        except BrakeError as problem:
            raise ProxyRefusal(502, problem.message, problem.advice) from None
        if proxy is None:
            server = await self._connect(host, port, only_remote=self._locked and not hosts.is_address(host))
        else:
            server = await self._through(proxy, request)
        if request.scheme == "https":
            return await self.secure(server, host, trust_roots.tls_context())
        self.plain_proxy = proxy
        return server

    async def _through(self, proxy: OuterProxy, request: Request) -> socket.socket:
        name, _, port = proxy.address.rpartition(":")
        advice = f"Check {proxy.variable} as it is outside the session."
        try:
            server = await self._connect(name.strip("[]"), int(port))
            if proxy.scheme == "https":
                server = await self.secure(server, name.strip("[]"), trust_roots.tls_context())
            if request.scheme == "http":
                return server
            target = hosts.join(request.host, request.port)
            headers = "".join(
                f"{key}: {value}\r\n" for key, value in {"Host": target, **proxy.headers}.items()
            )
            head = f"CONNECT {target} HTTP/1.1\r\n{headers}\r\n"
            await sockets.send(server, head.encode())
            status = status_of(await sockets.read_head(server, MOST_HEAD_BYTES))
        except ssl.SSLError as problem:
            advice = trust_roots.explain_tls_failure(problem)
            raise ProxyRefusal(502, f"Cannot reach the proxy in {proxy.variable}.", advice) from None
        except OSError as problem:
            cause = f"Cannot reach the proxy in {proxy.variable} ({_why(problem)})."
            raise ProxyRefusal(502, cause, advice) from None
        except (EOFError, ValueError):
            status = None
        if status is None:
            raise ProxyRefusal(502, f"The proxy in {proxy.variable} gave no HTTP answer.", advice)
        if status // 100 != 2:
            raise declined(proxy, status)
        return server

    async def _connect(self, host: str, port: int, only_remote: bool = False) -> socket.socket:
        from aiohappyeyeballs import AddrInfoType, start_connection

        found: Sequence[AddrInfoType]
        try:  # An address needs no thread to wait for DNS.
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)
        except socket.gaierror:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        if only_remote and any(_is_local(str(address[4][0])) for address in found):
            cause = f"{host} leads back to this machine, and the session's network is locked."
            raise Refusal(403, cause, f"Use localhost, with --allow-host localhost:{port}.")
        server = await start_connection(found, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS)
        self._stack.enter_context(server)
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A client's own keep-alives reach only Brake, and would not find that the far end has vanished.
        server.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        return server


def declined(proxy: OuterProxy, status: int) -> Refusal:
    cause, _, advice = proxy.explain_refusal(status).partition(". ")
    if status == 407:  # The client would take it to be about the session's credential.
        return ProxyRefusal(502, f"{cause}.", advice)
    return Refusal(status if 400 <= status < 600 else 502, f"{cause}.", advice)


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError, RuntimeError):  # uvloop raises the second for a transport that has closed.
        while piece := await reader.read(256 * 1024):
            writer.write(piece)
            await writer.drain()
    writer.close()


def _why(problem: OSError) -> str:
    if isinstance(problem, socket.gaierror):
        return "unknown host"
    return os.strerror(problem.errno).lower() if problem.errno else "no connection"


def _is_local(address: str) -> bool:
    parsed = ip_address(address.removeprefix("::ffff:"))
    return parsed.is_loopback or parsed.is_unspecified or parsed.is_link_local
