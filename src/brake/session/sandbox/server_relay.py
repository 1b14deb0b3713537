"""How a locked sandbox reaches the Brake server on which its session was minted.

A server also takes calls that name no session, and one with no admin token trusts whoever is on its machine.
So the command gets no plain connection to it: each request is sent on with the session's key.
"""

import os
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from urllib.parse import unquote

from aiohttp.web import BaseRequest, StreamResponse

from brake.intercept.relay import Relay
from brake.proxy.ingress.listener import Listener, plain_refusal
from brake.session.hosts import Host


@asynccontextmanager
async def relayed(host: Host) -> AsyncIterator[dict[int, Listener]]:
    """Yields a protocol factory for each port that `host`'s addresses name meanwhile."""
    relay, real, ports = Relay(os.environ), (host.url, host.api_url), {}
    async with AsyncExitStack() as stack:
        stack.push_async_callback(relay.close)
        for url in real:
            # The port is served only in the sandbox. Binding it here picks a number that nothing else has.
            placeholder = stack.enter_context(socket.socket())
            placeholder.bind(("127.0.0.1", 0))
            handler = partial(_send_on, relay, url, host.session.token)
            ports[placeholder.getsockname()[1]] = Listener(handler, relay.client_left)
        host.url, host.api_url = (f"http://127.0.0.1:{port}" for port in ports)
        try:
            yield ports
        finally:
            host.url, host.api_url = real


async def _send_on(relay: Relay, url: str, key: str, request: BaseRequest) -> StreamResponse:
    path = request.raw_path.partition("?")[0]
    if not path.startswith("/") or ".." in unquote(path).split("/"):  # Other sites may share its address.
        return plain_refusal(400, "brake: in a locked session, a path must stay on the Brake server.")
    return await relay.to_server(request, url, key)
