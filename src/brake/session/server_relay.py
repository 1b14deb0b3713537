"""How a command reaches its session's server through this process: to be paused, as a child, or when locked.

A server also takes calls that name no session, and one with no admin token trusts whoever is on its machine.
So a locked command gets no plain connection to it: each request is sent on with the session's key.
"""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from urllib.parse import unquote

from aiohttp.web import BaseRequest, StreamResponse
from multidict import CIMultiDict
from yarl import URL

from brake.core import relayed_keys
from brake.core.errors import BrakeError
from brake.intercept import pausing_relay
from brake.intercept.relay import Relay, Unanswered, pass_back, passed
from brake.proxy.ingress.listener import Listener, plain_refusal
from brake.proxy.ingress.local import is_local
from brake.proxy.refusals import of_call
from brake.session.hosts import Host

_CLOSE_SECONDS = 0.5

Mark = Callable[[BaseRequest, CIMultiDict[str]], None]
"""Adds to the headers with which a request is sent on."""


@asynccontextmanager
async def on_loopback(host: Host) -> AsyncIterator[None]:
    """`host.url` is meanwhile a port of this process. Any user can reach that, so it lends no key."""

    def mark(request: BaseRequest, headers: CIMultiDict[str]) -> None:
        if not is_local(request):
            headers["Via"] = "1.1 brake"  # Or a server on this machine would trust a web page's request.
        elif host.parent:
            relayed_keys.stamp(headers, host.session.token)  # The parent would take it for its own.

    real = host.url
    async with _listener(_for_calls(host), real, mark) as listener:
        server = await asyncio.get_running_loop().create_server(listener, "127.0.0.1", 0, backlog=1024)
        host.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        try:
            yield
        finally:
            host.url = real
            server.close()


@asynccontextmanager
async def for_sandbox(host: Host) -> AsyncIterator[dict[int, Listener]]:
    """Yields a protocol factory for each port that `host`'s addresses name meanwhile."""

    def mark(_: BaseRequest, headers: CIMultiDict[str]) -> None:
        relayed_keys.stamp(headers, host.session.token, "X-Brake-Key")

    real, ports = (host.url, host.api_url), {}
    async with AsyncExitStack() as stack:
        for url, relay in zip(real, (_for_calls(host), Relay(os.environ)), strict=True):
            # The port is served only in the sandbox. Binding it here picks a number that nothing else has.
            placeholder = stack.enter_context(socket.socket())
            placeholder.bind(("127.0.0.1", 0))
            ports[placeholder.getsockname()[1]] = await stack.enter_async_context(_listener(relay, url, mark))
        host.url, host.api_url = (f"http://127.0.0.1:{port}" for port in ports)
        try:
            yield ports
        finally:
            host.url, host.api_url = real


def _for_calls(host: Host) -> Relay:
    return pausing_relay.to_server(os.environ, host.pauser, host.session.key_id)


@asynccontextmanager
async def _listener(relay: Relay, url: str, mark: Mark) -> AsyncIterator[Listener]:
    listener = Listener(partial(_send_on, relay, str(URL(url)), mark), relay.client_left)
    try:
        yield listener
    finally:
        listener.pre_shutdown()
        await listener.shutdown(_CLOSE_SECONDS)
        await relay.close()


async def _send_on(relay: Relay, url: str, mark: Mark, request: BaseRequest) -> StreamResponse:
    path, headers = request.raw_path.partition("?")[0], passed(request.headers)
    if not path.startswith("/") or ".." in unquote(path).split("/"):  # Other sites may share its address.
        return plain_refusal(400, "brake: a path must stay on the session's server.")
    mark(request, headers)
    try:
        async with relay.exchange(request, url + request.raw_path, headers) as reply:
            return await pass_back(reply, request)
    except Unanswered as error:
        return plain_refusal(502, f"brake: there is no answer from the session's server. {error}")
    except BrakeError as error:
        return of_call(error, request.headers, None, is_keyless=False)
