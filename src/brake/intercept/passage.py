"""Sees one connection through: checks its credential, sorts it by host, and opens, tunnels or refuses it."""

import asyncio
import socket
import ssl
from collections.abc import Coroutine, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from functools import partial
from typing import Any, Protocol

from brake.intercept import client_hello, hosts, request, sockets, tunnel, whole_url
from brake.intercept.admission import Admission
from brake.intercept.dial import Dialer, ProxyRefusal
from brake.intercept.plan import Kind, Plan
from brake.intercept.request import Refusal, Request
from brake.intercept.tally import Tally
from brake.proxy.ingress import idle


class Opener(Protocol):
    @property
    def ca_pem(self) -> bytes: ...

    async def open(self, connection: socket.socket, host: str, port: int) -> None:
        """Serves a connection to a metered host until it ends. None of its TLS has been read."""


class Start(Protocol):
    def __call__(self, work: Coroutine[Any, Any, None], *owned: socket.socket) -> asyncio.Task[None]:
        """Runs the work as a task of the gate's, and then closes the sockets."""


class Passages:
    def __init__(
        self, plan: Plan, opener: Opener | None, admission: Admission, tally: Tally, start: Start
    ) -> None:
        self._plan, self._opener, self._admission, self._tally = plan, opener, admission, tally
        self._sorter, self._start = admission.sorter, start
        self.movable: set[tuple[socket.socket, socket.socket]] = set()
        """The two ends of each ordinary tunnel that another process could take over."""
        self.unsettled: set[socket.socket] = set()
        """Clients that may be on their way to such a tunnel, or that await the reply for a whole URL."""

    async def answer(self, client: socket.socket) -> None:
        self.unsettled.add(client)
        try:
            asked = await self._read(client)
            await self._pass(client, asked, b"" if asked.scheme else request.ESTABLISHED)
        except Refusal as refusal:
            await sockets.send(client, refusal.reply())
            await sockets.hang_up(client)
        finally:
            self.unsettled.discard(client)

    async def direct(self, client: socket.socket, host: str, port: int) -> None:
        """For a connection that came without a CONNECT, and so can be refused only by hanging up."""
        with suppress(Refusal):
            await self._pass(client, Request("CONNECT", host, port, []), b"")

    async def _read(self, client: socket.socket) -> Request:
        silent, close = idle.of_loop(asyncio.get_running_loop()), partial(sockets.stop_reading, client)
        silent.expect_head(close)
        try:
            asked = await request.read(client)
        except Refusal as refusal:
            self._tally.trouble("", refusal.cause, refusal.advice)
            raise
        finally:
            silent.discard(close)
        if not asked.carries(self._plan.credential):
            # Not a trouble: git and browsers always ask once without it.
            advice = "Give the program the whole of HTTPS_PROXY, with its user and password."
            raise Refusal(407, "The session's proxy needs its credential.", advice)
        return asked

    async def _pass(self, client: socket.socket, asked: Request, go_ahead: bytes) -> None:
        """Raises `Refusal` only while the client has had no answer."""
        if client.family != socket.AF_UNIX:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host, port = asked.host, asked.port
        kind = self._sorter.kind(host, port)
        if kind is not Kind.OTHER:
            self.unsettled.discard(client)
        if kind is not Kind.METERED or self._opener is None:
            await self._admission.admit(host, port, paid=kind is not Kind.OTHER)
            await self._tunnel(client, asked, go_ahead, paid=kind is not Kind.OTHER)
        elif asked.scheme:
            await self._open_url(client, asked, self._opener)
        else:
            await sockets.send(client, go_ahead)
            if self._sorter.serves_grpc(host, port) and await _is_grpc(client):
                await self._tunnel_grpc(client, asked)
            else:
                await self._opener.open(client, host, port)

    async def _tunnel(self, client: socket.socket, asked: Request, go_ahead: bytes, paid: bool) -> None:
        async with AsyncExitStack() as stack:
            stack.enter_context(self._noting_proxy_faults())
            if paid:  # Before the dial, so that a stop during it is not missed.
                stack.enter_context(self._admission.until_stopped(asked.host))
            dialer = Dialer(stack, self._plan.environ, self._plan.locked)
            server = await dialer.reach(asked)
            if paid:
                self._tally.reached(asked.host)
            if asked.scheme:
                await whole_url.exchange(client, server, asked, dialer.plain_proxy)
                return
            await sockets.send(client, go_ahead)
            self.unsettled.discard(client)
            if not (paid or dialer.has_tls):
                self.movable.add((client, server))
                stack.callback(self.movable.discard, (client, server))
            checked = self._plan.locked and not hosts.is_address(asked.host)
            await tunnel.carry(client, server, partial(self._check_name, client, asked) if checked else None)

    @contextmanager
    def _noting_proxy_faults(self) -> Iterator[None]:
        try:
            yield
        except ProxyRefusal as refusal:
            self._tally.trouble("", refusal.cause, refusal.advice)
            raise

    async def _check_name(self, client: socket.socket, asked: Request) -> None:
        """An allowed host may share its address with a provider, as the customers of one CDN do."""
        with suppress(ValueError):
            hello = await client_hello.peek(client)
            if hello is None or hello.name == asked.host:
                return
        cause = "A connection asked for this host, but its TLS did not name the same one, so it was cut."
        self._tally.trouble(asked.host, cause, "Connect to the host by its own name, and --allow-host that.")
        raise ConnectionAbortedError

    async def _tunnel_grpc(self, client: socket.socket, asked: Request) -> None:
        host = asked.host
        if self._plan.locked or self._plan.strict:
            # Any client can offer only HTTP/2, so this must not be a way round a metered host's cap.
            flags = f"--unmetered {host}" + (f" --allow-host {host}" if self._plan.locked else "")
            advice = f"Use the client's REST transport, or let the host pass uncapped with {flags}."
            self._tally.block(host)
            self._tally.trouble(host, "Brake cannot meter gRPC, so the connection was refused.", advice)
            return
        with suppress(Refusal):  # The client has had its go-ahead, so all that is left is to hang up.
            await self._admission.admit(host, asked.port, paid=True)
            advice = "Use the client's REST transport to have it capped, or refuse it with --strict."
            self._tally.trouble(host, "Brake cannot meter gRPC, so the connection passed uncapped.", advice)
            await self._tunnel(client, asked, b"", paid=True)

    async def _open_url(self, client: socket.socket, asked: Request, opener: Opener) -> None:
        """Some clients, such as axios, leave the TLS to their proxy. The opener gets it like any other."""
        if asked.scheme != "https":
            cause, advice = (
                "A call came over plain http://, and was refused.",
                "Have the client use https://.",
            )
            self._tally.trouble(asked.host, cause, advice)
            raise Refusal(403, cause, advice)
        async with AsyncExitStack() as stack:
            near, far = sockets.pair()
            stack.enter_context(near)
            self._start(opener.open(far, asked.host, asked.port), far)
            context = ssl.create_default_context(cadata=opener.ca_pem.decode())
            inside = await Dialer(stack, {}, locked=False).secure(near, asked.host, context)
            await whole_url.exchange(client, inside, asked)


async def _is_grpc(client: socket.socket) -> bool:
    with suppress(ValueError):
        hello = await client_hello.peek(client)
        return hello is not None and hello.only_http2
    return False
