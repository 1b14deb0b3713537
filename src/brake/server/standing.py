"""The server behind `brake start`: the proxy and the admin API, on two ports or one."""

import asyncio
import os
import socket
import ssl
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct

from brake.admin.client import open_ledger
from brake.core import start_up
from brake.core.errors import BrakeError, invalid_input
from brake.core.loopback import is_loopback
from brake.core.outer_proxy import check_proxies
from brake.core.urls import bracketed
from brake.ledger import rules
from brake.ledger.owners import OwnerInfo
from brake.ledger.store import Store
from brake.policy.credentials import Credentials
from brake.policy.providers import all_providers
from brake.policy.settings.model import Settings
from brake.server import signals
from brake.server.logs import Log
from brake.server.node import Node
from brake.web import ports
from brake.web.dashboard.site import Site

_BACKLOG = 4096


class Options(Struct, frozen=True):
    settings_path: Path
    host: str
    port: int
    api_port: int | None
    """None serves the admin API on the proxy's port."""
    json_log: bool = False
    tls: tuple[Path, Path] | None = None
    """The certificate chain and its key."""
    daily_override: int | None = None
    drain_seconds: float = 30
    temporary: bool = False
    """It runs only while someone looks at the dashboard, so other processes' alerts don't link to it."""


class Standing(Struct, frozen=True):
    node: Node
    proxy_url: str
    api_url: str


async def serve(options: Options, announce: Callable[[Standing], None]) -> None:
    """Runs until a signal says to stop, then lets running calls finish."""
    signals.suspend_between_writes()
    loop = asyncio.get_running_loop()
    tls = _tls(options)
    with ExitStack() as stack:
        proxy_socket = stack.enter_context(_listen(options.host, options.port, "--port"))
        api_socket = proxy_socket
        if options.api_port is not None:
            api_socket = stack.enter_context(_listen(options.host, options.api_port, "--api-port"))
        proxy_url, api_url = (_url(options, each) for each in (proxy_socket, api_socket))
        store, settings = open_ledger(options.settings_path)
        _check_outer_proxy(store, settings)
        info = OwnerInfo(api_url, options.daily_override, temporary=options.temporary)
        node = Node(store, options.settings_path, settings, os.environ, info)
        node.proxy.on_loopback = is_loopback(proxy_socket.getsockname()[0])
        node.proxy.configuration().prices.warm()
        dashboard = Site(node.api, proxy_url).routes()
        routers = {api_socket: ports.admin_port(node.api, dashboard, takes_calls=api_socket is proxy_socket)}
        if api_socket is not proxy_socket:
            routers[proxy_socket] = ports.proxy_port(node.api)
        stopping = signals.drain_on_signals(node.proxy.abort_all)
        listeners = [
            await loop.create_server(node.http(router.handle), sock=each, ssl=tls, backlog=_BACKLOG)
            for each, router in routers.items()
        ]
        start_up.finish()
        announce(Standing(node, proxy_url, api_url))
        node.proxy.listeners.append(stack.enter_context(Log(options.json_log)).call)
        await stopping.wait()
        for listener in listeners:
            listener.close()
        await node.drain(options.drain_seconds)
        await node.close()


def _check_outer_proxy(store: Store, settings: Settings) -> None:
    """Only for the providers that are set up, so that a server with local models starts under any proxy."""
    with store.read() as tx:
        policy = rules.current(tx).policy
    providers = all_providers(policy, settings)
    set_up = {*Credentials(policy, providers, os.environ).lendable(), *settings.base_urls}
    check_proxies(each.base_url for prefix, each in providers.items() if {prefix, each.id} & set_up)


def _listen(host: str, port: int, flag: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise BrakeError(
            "failed",
            f"Cannot listen on {host} port {port}: {cause.lower()}.",
            advice=f"If another Brake is running there, use it or stop it. Otherwise choose another {flag}.",
        ) from None


def _url(options: Options, listening: socket.socket) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(options.host, options.host)
    return f"{'https' if options.tls else 'http'}://{bracketed(host)}:{listening.getsockname()[1]}"


def _tls(options: Options) -> ssl.SSLContext | None:
    if options.tls is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(*options.tls, password="")
    except OSError as error:
        raise invalid_input(
            f"--tls-cert and --tls-key are not a PEM certificate and its unencrypted key: {error}"
        ) from None
    return context
