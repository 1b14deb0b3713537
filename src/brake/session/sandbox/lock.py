"""`--lock-network`: the only ways out of the sandbox's network, all of which lead to this process.

Brake's own port and the proxy port have the numbers that they have outside. On the ports of metered and
allowed hosts, the address that was dialled tells the host, and the gate decides as it would for a CONNECT.
"""

import asyncio
import json
import socket
import subprocess
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any
from urllib.parse import urlsplit

from brake.core.errors import BrakeError
from brake.intercept import hosts
from brake.intercept.gate import Gate
from brake.intercept.plan import Plan, Sorter
from brake.session import shims
from brake.session.hosts import LOOPBACK, Host
from brake.session.sandbox import listeners, signed_gateways
from brake.session.sandbox.resolver import ADDRESSES, Resolver

WEB_PORTS = (80, 443)
_ACCEPT_RETRY_SECONDS = 0.1

Factory = Callable[[], asyncio.BaseProtocol]


class Network:
    def __init__(self, gate: Gate, plan: Plan, own_ports: Mapping[int, Factory]) -> None:
        self._gate = gate
        self._own_ports = own_ports
        self._resolver = Resolver(gate.reaches)
        self._sorter = Sorter(plan)
        self._reachable = [hosts.split(pattern) for pattern in (*plan.metered, *(plan.allow_hosts or ()))]
        self._tasks: set[asyncio.Task[None]] = set()

    def open_in(self, pid: int) -> None:
        """Starts to serve the network of that process, which must not have run the command yet."""
        local = [self._gate.port, *self._own_ports]
        dialled = {*WEB_PORTS, *(port for _, port in self._reachable if port)} - {*local}
        wanted = [*(("127.0.0.1", port) for port in local), *(("", port) for port in dialled)]
        dns, proxy, *others = _sockets_in(pid, self._networks(), wanted)
        self._start(self._serve_dns(dns))
        self._gate.serve(proxy)
        for listener in others:
            factory = self._own_ports.get(listener.getsockname()[1])
            self._start(_serve(factory, listener) if factory else self._accept(listener))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _networks(self) -> list[str]:
        """The addresses that lead here: the resolver's, and each that is metered or allowed by number."""
        networks = {f"{ADDRESSES[1]}/{ADDRESSES.prefixlen}"}
        for host, _ in self._reachable:
            with suppress(ValueError):
                address = ip_address(host)
                if not (address.is_loopback or address.is_unspecified):
                    networks.add(f"{address}/{address.max_prefixlen}")
        return sorted(networks)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve_dns(self, bound: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        transport, _ = await loop.create_datagram_endpoint(lambda: self._resolver, sock=bound)
        try:
            await loop.create_future()
        finally:
            transport.close()

    async def _accept(self, listener: socket.socket) -> None:
        with listener:
            while True:
                try:
                    connection, _ = await asyncio.get_running_loop().sock_accept(listener)
                except OSError:  # Such as too many open files, which passes.
                    await asyncio.sleep(_ACCEPT_RETRY_SECONDS)
                    continue
                address, port, *_ = connection.getsockname()
                self._gate.accept(connection, self._host_at(ip_address(address), port), port)

    def _host_at(self, address: IPv4Address | IPv6Address, port: int) -> str:
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        if isinstance(address, IPv4Address) and address in self._resolver.names:
            return self._resolver.names[address]
        if str(address) in LOOPBACK:
            # A client that tried the address on which the service is not would never get to try the other.
            return next((name for name in LOOPBACK if self._sorter.allows(name, port)), "localhost")
        return str(address)


@asynccontextmanager
async def locked(gate: Gate, plan: Plan, host: Host) -> AsyncIterator[Network]:
    """On a server, `host`'s addresses are meanwhile those of relays, as the command must be told."""
    async with AsyncExitStack() as stack:
        own_ports: Mapping[int, Factory]
        if host.gateways:
            objection = partial(signed_gateways.refusal, gate, Sorter(plan), host.allowed.policy.upstreams)
            own_ports = {urlsplit(host.url).port or 0: host.gateways.confined(objection)}
        else:
            from brake.session.server_relay import for_sandbox

            own_ports = await stack.enter_async_context(for_sandbox(host))
        network = Network(gate, plan, own_ports)
        stack.push_async_callback(network.close)
        yield network


async def _serve(factory: Factory, listener: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    server = await loop.create_server(factory, sock=listener, backlog=1024)
    try:
        await loop.create_future()
    finally:
        server.close()


def _sockets_in(pid: int, networks: list[str], wanted: list[tuple[str, int]]) -> list[socket.socket]:
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            task = json.dumps([theirs.fileno(), pid, networks, wanted])
            command = [*shims.python_calling(listeners.__name__, "send"), task]
            helper = subprocess.Popen(command, env={}, pass_fds=[theirs.fileno()], stderr=subprocess.PIPE)
        sockets = []
        while received := socket.recv_fds(ours, 1, 1)[1]:
            sockets.append(socket.socket(fileno=received[0]))
            sockets[-1].set_inheritable(False)
            sockets[-1].setblocking(False)
    reason = helper.communicate()[1].decode(errors="replace").strip()
    if helper.returncode or len(sockets) != 1 + len(wanted):
        cause = f"brake: the sandbox could not be locked: {reason or 'too many open files'}."
        advice = "The command was not run. --isolate alone shares this machine's network."
        raise BrakeError("failed", cause, advice=advice)
    return sockets
