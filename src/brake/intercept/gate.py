"""The session's proxy port: checks the credential, sorts each connection by host, and sees it through."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from brake.intercept import client_hello, hosts, request, sockets, tunnel
from brake.intercept.dial import Dialer, ProxyRefusal
from brake.intercept.plan import Kind, Plan, Sorter
from brake.intercept.request import Refusal, Request
from brake.intercept.tally import Tally

_HEAD_SECONDS = 60
_DRAIN_SECONDS = 2
_STOP_POLL_SECONDS = 0.25

StopCheck = Callable[[], Awaitable[bool]]


class Opener(Protocol):
    @property
    def ca_pem(self) -> bytes: ...

    async def open(self, connection: socket.socket, host: str, port: int) -> None:
        """Serves a connection to a metered host until it ends. None of its TLS has been read."""


@asynccontextmanager
async def intercepting(
    plan: Plan, opener: Opener, tally: Tally | None = None, is_stopped: StopCheck | None = None
) -> AsyncIterator["Gate"]:
    """`is_stopped` is asked before each paid tunnel and while one is open, so an idle session never asks."""
    listener = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
    gate = Gate(plan, opener, listener, tally or Tally(), is_stopped)
    try:
        yield gate
    finally:
        await gate.close()


class Gate:
    """With no opener, the session has ended, and every host that bills is refused."""

    def __init__(
        self,
        plan: Plan,
        opener: Opener | None,
        listener: socket.socket,
        tally: Tally,
        is_stopped: StopCheck | None = None,
    ) -> None:
        self.tally = tally
        self.port: int = listener.getsockname()[1]
        self.url = f"http://{request.USER}:{plan.credential}@127.0.0.1:{self.port}"
        self._plan, self._opener, self._listener = plan, opener, listener
        self._sorter = Sorter(plan)
        self._stopped = False
        self._is_stopped = is_stopped
        self._watcher: asyncio.Task[None] | None = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self._paid: dict[asyncio.Task[Any], str] = {}
        self._ordinary: set[tuple[socket.socket, socket.socket]] = set()
        self.serve(listener)

    def serve(self, listener: socket.socket) -> None:
        """Takes proxy requests from a listening socket, which is closed with the gate."""
        listener.setblocking(False)
        self._start(self._listen(listener), listener)

    def accept(self, connection: socket.socket, host: str, port: int) -> asyncio.Task[None]:
        """Takes over a connection that came without a CONNECT. There is no need to await it."""
        connection.setblocking(False)
        return self._start(self._direct(connection, host, port), connection)

    def resume(self, client: socket.socket, server: socket.socket) -> None:
        """Takes over a tunnel from another process."""
        self._start(tunnel.carry(client, server), client, server)

    def set_stopped(self, stopped: bool) -> None:
        """While the session is stopped, paid hosts are blocked. Their open tunnels are cut."""
        self._stopped = stopped
        while stopped and self._paid:
            task, host = self._paid.popitem()
            self.tally.block(host)
            task.cancel()

    def reaches(self, host: str, port: int | None = None) -> bool:
        """Whether the lock lets a host be reached: on any port, if none is given. A refusal is tallied."""
        try:
            host = hosts.split(hosts.join(host, None))[0]
        except ValueError:
            return False
        kind = self._sorter.kind(host, port)
        if kind is Kind.METERED or not self._plan.locked or self._sorter.allows(host, port):
            return True
        if kind is Kind.PAID:
            self.tally.block(host)
        else:
            self.tally.lock_out(_shown(host, port))
        return False

    def linger(self, folders: Iterable[Path]) -> bool:
        """Hands the port to a lingering process, if anything outlives the session. Call it last.

        If it returns True, that process removes `folders` when it ends.
        """
        from brake.intercept import survivors
        from brake.intercept.handover import Handover

        plan = self._plan
        if plan.locked or not (pids := survivors.find(plan.credential)):
            return False
        handover = Handover(
            credential=plan.credential,
            metered=list(plan.metered),
            unmetered=list(plan.unmetered),
            listener=self._listener.fileno(),
            tunnels=[(client.fileno(), server.fileno()) for client, server in self._ordinary],
            survivors=pids,
            folders=[str(folder.absolute()) for folder in folders],
        )
        try:
            handover.start(plan.environ)
        except OSError as problem:
            cause = f"Programs that the session left running have lost their proxy ({problem.strerror})."
            self.tally.trouble("", cause, "Start them again.")
            return False
        for task in self._tasks:
            task.cancel()  # Two processes must not move the same bytes.
        return True

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _start(self, work: Coroutine[Any, Any, None], *owned: socket.socket) -> asyncio.Task[None]:
        async def run() -> None:
            with suppress(OSError, EOFError):  # Either side may hang up at any time.
                await work

        def finish(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            self._paid.pop(task, None)
            work.close()  # The task may have been cancelled before it began.
            for connection in owned:
                connection.close()

        task = asyncio.create_task(run())
        self._tasks.add(task)
        task.add_done_callback(finish)
        return task

    async def _listen(self, listener: socket.socket) -> None:
        while True:
            try:
                client = listener.accept()[0]
            except BlockingIOError:
                await sockets.readable(listener)
            except OSError:  # Out of descriptors, most likely. The client waits in the backlog.
                await asyncio.sleep(0.1)
            else:
                client.setblocking(False)
                self._start(self._answer(client), client)

    async def _answer(self, client: socket.socket) -> None:
        try:
            asked = await self._read(client)
            await self._pass(client, asked, b"" if asked.scheme else request.ESTABLISHED)
        except Refusal as refusal:
            await _refuse(client, refusal)

    async def _direct(self, client: socket.socket, host: str, port: int) -> None:
        with suppress(Refusal, ValueError):
            name = hosts.split(hosts.join(host, None))[0]
            await self._pass(client, Request("CONNECT", name, port, []), b"")

    async def _read(self, client: socket.socket) -> Request:
        try:
            asked = request.parse(await _head(client))
        except Refusal as refusal:
            self.tally.trouble("", refusal.cause, refusal.advice)
            raise
        if not asked.carries(self._plan.credential):
            # Not a trouble: git and browsers always ask once without it.
            advice = "Give the program the whole of HTTPS_PROXY, with its user and password."
            raise Refusal(407, "The session's proxy needs its credential.", advice)
        return asked

    async def _pass(self, client: socket.socket, asked: Request, go_ahead: bytes) -> None:
        """Raises `Refusal` only before `go_ahead` is sent."""
        if client.family != socket.AF_UNIX:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host, port = asked.host, asked.port
        kind = self._sorter.kind(host, port)
        if kind is not Kind.METERED or self._opener is None:
            await self._admit(host, port, paid=kind is not Kind.OTHER)
            await self._tunnel(client, asked, go_ahead, paid=kind is not Kind.OTHER)
        elif asked.scheme:
            await self._open_url(client, asked, self._opener)
        else:
            await _send(client, go_ahead)
            if self._sorter.serves_grpc(host, port) and await _is_grpc(client):
                await self._tunnel_grpc(client, asked)
            else:
                await self._opener.open(client, host, port)

    async def _admit(self, host: str, port: int, paid: bool) -> None:
        """Raises `Refusal` if no tunnel may go there now."""
        if paid:
            await self._ask_if_stopped()
        if paid and self._opener is None:
            cause = f"STOP. {host} is a paid host, and the session that started this program has ended."
            advice = "Start the program again, in a session that is running."
        elif paid and self._stopped:
            cause = f"STOP. {host} is a paid host, and this session is stopped."
            advice = "Do not retry; ask the user."
        elif self._plan.locked and not self._sorter.allows(host, port):
            shown = _shown(host, port)
            cause = f"This session's network is locked, and {shown} is not allowed."
            advice = f"The user can allow it with --allow-host {shown}."
            if not paid:
                self.tally.lock_out(shown)
        elif paid and self._plan.strict and not self._sorter.unmetered.has(host, port):
            cause = f"{host} is a paid host that Brake cannot meter, and this session is strict."
            advice = f"The user can let it pass, uncapped, with --unmetered {host}."
        else:
            return
        if paid:
            self.tally.block(host)
        raise Refusal(403, cause, advice)

    async def _ask_if_stopped(self) -> None:
        if self._is_stopped:
            self.set_stopped(await self._is_stopped())

    async def _watch_for_stop(self) -> None:
        while self._paid:
            await asyncio.sleep(_STOP_POLL_SECONDS)
            await self._ask_if_stopped()

    async def _tunnel(self, client: socket.socket, asked: Request, go_ahead: bytes, paid: bool) -> None:
        if paid and (task := asyncio.current_task()):
            self._paid[task] = asked.host  # Before the dial, so that a stop during it is not missed.
            if self._is_stopped and (self._watcher is None or self._watcher.done()):
                self._watcher = self._start(self._watch_for_stop())
        async with AsyncExitStack() as stack:
            dialer = Dialer(stack, self._plan.environ, self._plan.locked)
            try:
                server, head = await dialer.reach(asked)
            except ProxyRefusal as refusal:
                self.tally.trouble("", refusal.cause, refusal.advice)
                raise
            if paid:
                self.tally.reached(asked.host)
            await _send(server, head)
            await _send(client, go_ahead)
            if not (paid or dialer.has_tls or self._plan.locked):
                self._ordinary.add((client, server))
                stack.callback(self._ordinary.discard, (client, server))
            checked = self._plan.locked and not asked.scheme and not hosts.is_address(asked.host)
            await tunnel.carry(client, server, partial(self._check_name, client, asked) if checked else None)

    async def _check_name(self, client: socket.socket, asked: Request) -> None:
        """An allowed host may share its address with a provider, as the customers of one CDN do."""
        with suppress(ValueError):
            hello = await client_hello.peek(client)
            if hello is None or hello.name == asked.host:
                return
        cause = "A connection asked for this host, but its TLS did not name the same one, so it was cut."
        self.tally.trouble(asked.host, cause, "Connect to the host by its own name, and --allow-host that.")
        raise ConnectionAbortedError

    async def _tunnel_grpc(self, client: socket.socket, asked: Request) -> None:
        host = asked.host
        if self._plan.locked or self._plan.strict:
            # Any client can offer only HTTP/2, so this must not be a way round a metered host's cap.
            flags = f"--unmetered {host}" + (f" --allow-host {host}" if self._plan.locked else "")
            advice = f"Use the client's REST transport, or let the host pass uncapped with {flags}."
            self.tally.block(host)
            self.tally.trouble(host, "Brake cannot meter gRPC, so the connection was refused.", advice)
            return
        with suppress(Refusal):  # The client has had its go-ahead, so all that is left is to hang up.
            await self._admit(host, asked.port, paid=True)
            advice = "Use the client's REST transport to have it capped, or refuse it with --strict."
            self.tally.trouble(host, "Brake cannot meter gRPC, so the connection passed uncapped.", advice)
            await self._tunnel(client, asked, b"", paid=True)

    async def _open_url(self, client: socket.socket, asked: Request, opener: Opener) -> None:
        """Some clients, such as axios, leave the TLS to their proxy. The opener gets it like any other."""
        async with AsyncExitStack() as stack:
            dialer = Dialer(stack, self._plan.environ, self._plan.locked)
            near, far = sockets.pair()
            stack.enter_context(near)
            self._start(opener.open(far, asked.host, asked.port), far)
            if asked.scheme == "https":
                context = ssl.create_default_context(cadata=opener.ca_pem.decode())
                near = await dialer.secure(near, asked.host, context)
            await _send(near, asked.onward())
            await tunnel.carry(client, near)


def _shown(host: str, port: int | None) -> str:
    """As `--allow-host` takes it."""
    return hosts.join(host, None if port in (443, 80) else port)


async def _head(client: socket.socket) -> bytes:
    async with asyncio.timeout(_HEAD_SECONDS):
        first = await sockets.peek(client, 1)
        if first and not (first.isalpha() or first.isspace()):  # TLS and SOCKS would never send a blank line.
            raise request.malformed("was not HTTP/1.1")
        try:
            return await sockets.read_head(client, request.MOST_HEAD_BYTES)
        except ValueError:
            raise request.malformed("had more than 64 KB of headers", 431) from None


async def _is_grpc(client: socket.socket) -> bool:
    with suppress(ValueError):
        hello = await client_hello.peek(client)
        return hello is not None and hello.only_http2
    return False


async def _send(connection: socket.socket, data: bytes) -> None:
    if data:
        await asyncio.get_running_loop().sock_sendall(connection, data)


async def _refuse(client: socket.socket, refusal: Refusal) -> None:
    await _send(client, refusal.reply())
    client.shutdown(socket.SHUT_WR)
    # Closing a socket with unread bytes resets it, and the client might lose the answer.
    async with asyncio.timeout(_DRAIN_SECONDS):
        while piece := await sockets.peek(client, request.MOST_HEAD_BYTES):
            client.recv(len(piece))
            await asyncio.sleep(0)
