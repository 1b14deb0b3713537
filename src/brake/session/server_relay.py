"""How a command reaches its session's server through this process: to be paused, or from a locked sandbox.

A server also takes calls that name no session, and one with no admin token trusts whoever is on its machine.
So a locked command gets no plain connection to it: each request is sent on with the session's key.
"""

import asyncio
import os
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from urllib.parse import unquote

from aiohttp.web import BaseRequest, StreamResponse
from multidict import CIMultiDict
from yarl import URL

from brake.admin.sessions import create_session
from brake.core.errors import BrakeError
from brake.core.ids import BRAKE_SECRET
from brake.intercept import pausing_relay
from brake.intercept.relay import Relay, Unanswered, pass_back, passed
from brake.providers.metered_hosts import SESSION_HEADER
from brake.proxy.ingress.listener import Listener, plain_refusal
from brake.proxy.ingress.local import is_local
from brake.proxy.refusals import of_call
from brake.session.hosts import Host

_CLOSE_SECONDS = 0.5


@asynccontextmanager
async def on_loopback(host: Host) -> AsyncIterator[None]:
    """`host.url` is meanwhile a port of this process. It adds no key, as anyone on the machine can reach it."""
    real = host.url
    async with _listener(_for_calls(host), real, None) as listener:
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
    real, keys, ports = (host.url, host.api_url), _Keys(host.session.token), {}
    async with AsyncExitStack() as stack:
        for url, relay in zip(real, (_for_calls(host), Relay(os.environ)), strict=True):
            # The port is served only in the sandbox. Binding it here picks a number that nothing else has.
            placeholder = stack.enter_context(socket.socket())
            placeholder.bind(("127.0.0.1", 0))
            ports[placeholder.getsockname()[1]] = await stack.enter_async_context(_listener(relay, url, keys))
        host.url, host.api_url = (f"http://127.0.0.1:{port}" for port in ports)
        try:
            yield ports
        finally:
            host.url, host.api_url = real


class _Keys:
    """Those that a locked command's calls may go by: the session's, and its child sessions'."""

    def __init__(self, own: str) -> None:
        self._own = own
        self._children: set[str] = set()

    def stamp(self, headers: CIMultiDict[str], raw_path: str) -> None:
        named = BRAKE_SECRET.findall(" ".join([*headers.values(), raw_path]))
        key = next((each for each in named if each in self._children), self._own)
        headers["X-Brake-Key"] = headers[SESSION_HEADER] = key

    def minted(self, reply: bytes) -> None:
        self._children.update(BRAKE_SECRET.findall(reply.decode(errors="replace")))

    def may_mint(self, headers: CIMultiDict[str]) -> bool:
        """Whether a session that this request mints is a child. With any other key, it would be a stranger."""
        offered = headers.getall("Authorization", [])
        return all(each.removeprefix("Bearer ") in (self._own, *self._children) for each in offered)


def _for_calls(host: Host) -> Relay:
    return pausing_relay.to_server(os.environ, host.pauser, host.session.key_id)


@asynccontextmanager
async def _listener(relay: Relay, url: str, keys: _Keys | None) -> AsyncIterator[Listener]:
    listener = Listener(partial(_send_on, relay, str(URL(url)), keys), relay.client_left)
    try:
        yield listener
    finally:
        listener.pre_shutdown()
        await listener.shutdown(_CLOSE_SECONDS)
        await relay.close()


async def _send_on(relay: Relay, url: str, keys: _Keys | None, request: BaseRequest) -> StreamResponse:
    path, headers = request.raw_path.partition("?")[0], passed(request.headers)
    if not path.startswith("/") or ".." in unquote(path).split("/"):  # Other sites may share its address.
        return plain_refusal(400, "brake: a path must stay on the session's server.")
    if keys:
        keys.stamp(headers, request.raw_path)
    elif not is_local(request):
        # Or a server that trusts its own machine would take a web page's request for this process's.
        headers["Via"] = "1.1 brake"
    try:
        async with relay.exchange(request, url + request.raw_path, headers) as reply:
            start = b""
            if keys and (path, reply.status) == (create_session.path, 201) and keys.may_mint(headers):
                keys.minted(start := await reply.content.read())
            return await pass_back(reply, request, start)
    except Unanswered as error:
        return plain_refusal(502, f"brake: there is no answer from the session's server. {error}")
    except BrakeError as error:
        return of_call(error, request.headers, None, is_keyless=False)
