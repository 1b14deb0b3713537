"""The server behind `brake start`: the proxy and the admin API, on two ports or one."""

import asyncio
import gc
import os
import signal
import socket
import ssl
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from pathlib import Path

import msgspec
from aiohttp import web
from msgspec import Struct

from brake.admin.client import open_ledger
from brake.admin.registry import OPERATIONS
from brake.alerts.links import PREFIX as LINK_PREFIX
from brake.core.errors import BrakeError, invalid_input
from brake.core.http_client import HEALTH
from brake.core.loopback import is_loopback
from brake.ledger.owners import OwnerInfo
from brake.server.logs import Log
from brake.server.node import Node
from brake.web import links, openapi
from brake.web.api import Api, error_response, json_response
from brake.web.dashboard.site import Site

_BACKLOG = 4096
_ALLOCATIONS_BETWEEN_COLLECTIONS = 10_000
_PROXY_PORT_EXTRAS = ("/control/", "/healthz", "/readyz")
_BARE_MODEL_PATHS = ("/v1/messages", "/v1/chat/", "/v1/responses", "/v1/embeddings")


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


class Standing:
    def __init__(self, node: Node, proxy_url: str, api_url: str) -> None:
        self.node = node
        self.proxy_url = proxy_url
        self.api_url = api_url
        self.api = Api(node.proxy, node.context, OPERATIONS)
        self.site = Site(node.proxy, self.api, node.context, proxy_url)

    def on_proxy_port(self, request: web.BaseRequest) -> Awaitable[web.StreamResponse]:
        if request.raw_path.startswith(_PROXY_PORT_EXTRAS):
            return self.on_admin_port(request)
        return self.node.proxy.handle(request)

    async def on_admin_port(self, request: web.BaseRequest) -> web.StreamResponse:
        response = await self._admin(request)
        return (
            error_response(BrakeError("not_found", "There is no such route."))
            if response is None
            else response
        )

    async def on_shared_port(self, request: web.BaseRequest) -> web.StreamResponse:
        response = None if request.raw_path.startswith(_BARE_MODEL_PATHS) else await self._admin(request)
        return await self.node.proxy.handle(request) if response is None else response

    async def _admin(self, request: web.BaseRequest) -> web.StreamResponse | None:
        path = request.raw_path.partition("?")[0]
        if path == "/healthz":
            return json_response(HEALTH)
        if path == "/readyz":
            return await self._readiness()
        if path == "/v1/openapi.json":
            return json_response(openapi.document())
        if path.startswith(LINK_PREFIX):
            return await links.handle(request, self.node.context)
        if path.startswith(("/v1/", "/control/")):
            return await self.api.handle(request)
        return await self.site.handle(request, path)

    async def _readiness(self) -> web.Response:
        try:
            await self.node.ledger.probe()
        except BrakeError as error:
            return json_response(msgspec.json.encode({"ok": False, "message": error.message}), 503)
        return json_response(b'{"ok":true}')


async def serve(options: Options, announce: Callable[[Standing], None]) -> None:
    """Runs until SIGTERM or SIGINT, then lets running calls finish. A second signal cuts them."""
    loop = asyncio.get_running_loop()
    tls = _tls(options)
    with ExitStack() as stack:
        proxy_socket = stack.enter_context(_listen(options.host, options.port, "--port"))
        api_socket = proxy_socket
        if options.api_port is not None:
            api_socket = stack.enter_context(_listen(options.host, options.api_port, "--api-port"))
        proxy_url, api_url = (_url(options, each) for each in (proxy_socket, api_socket))
        store, settings = open_ledger(options.settings_path)
        node = Node(
            store, options.settings_path, settings, os.environ, OwnerInfo(api_url, options.daily_override)
        )
        node.proxy.on_loopback = is_loopback(proxy_socket.getsockname()[0])
        node.proxy.configuration().prices.warm()
        server = Standing(node, proxy_url, api_url)
        handlers = {proxy_socket: server.on_proxy_port, api_socket: server.on_admin_port}
        if api_socket is proxy_socket:
            handlers = {proxy_socket: server.on_shared_port}
        listeners = [
            await loop.create_server(node.http(handler), sock=each, ssl=tls, backlog=_BACKLOG)
            for each, handler in handlers.items()
        ]
        stopping = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(
                number, lambda: node.proxy.abort_all() if stopping.is_set() else stopping.set()
            )
        # What start-up made lives for good, and a call leaves few cycles, so the collector can rest.
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
        announce(server)
        node.proxy.listeners.append(stack.enter_context(Log(options.json_log)).call)
        await stopping.wait()
        for listener in listeners:
            listener.close()
        await node.drain(options.drain_seconds)
        await node.close()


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
    host = f"[{host}]" if ":" in host else host
    return f"{'https' if options.tls else 'http'}://{host}:{listening.getsockname()[1]}"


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
