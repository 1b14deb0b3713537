"""The proxy inside a `brake session`: one session, on a free loopback port, over the shared ledger."""

import asyncio
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from brake.admin.client import Local, cli_actor, open_ledger
from brake.admin.minting import Session, SessionRequest, create_session
from brake.admin.operation import Actor
from brake.admin.sessions import Ending, SessionSummary, end_session
from brake.core import paths
from brake.core.errors import BrakeError
from brake.core.outer_proxy import check_proxies
from brake.ledger import keys, rules
from brake.ledger.owners import OwnerInfo
from brake.providers.apis import definition
from brake.providers.builtin import BUILT_IN
from brake.server.gateways import Gateways, from_environment
from brake.server.node import Node
from brake.web import ports

# After its agent has gone, a call may run on to give its exact cost.
DRAIN_SECONDS = 10.0


class Embedded:
    url: str
    """Both the proxy's and the admin API's."""
    gateways: Gateways
    listener: asyncio.Server
    summary: SessionSummary
    """Set once the session has ended."""

    def __init__(self, node: Node, asked: SessionRequest) -> None:
        self.node = node
        self.admin = Local(node.context(cli_actor()))
        self.session: Session = self.admin.call(create_session, asked)
        with node.store.read() as tx:
            key = keys.by_id(tx, self.session.key_id)
        if key is None:
            raise BrakeError("failed", "brake: the new session's key is missing from the ledger.")
        node.proxy.session = key
        self._actor = Actor(key.id, "key", key)
        self.has_ended = False

    async def drain(self) -> None:
        await self.node.drain(DRAIN_SECONDS)

    async def stop_serving(self) -> None:
        self.listener.close()
        await self.drain()

    def end(self, exit_code: int | None = None) -> SessionSummary:
        self.has_ended = True
        self.summary = self.admin.call(end_session, Ending(self.session.key_id, exit_code))
        return self.summary

    def custom_ids(self) -> set[str]:
        """The ids of the user's custom APIs. They outrank a built-in provider that has since taken one."""
        with self.node.store.read() as tx:
            return {api.id for api in definition.stored(rules.current(tx).policy)}

    @property
    def own(self) -> Local:
        """The admin API as the session's key sees it."""
        return Local(self.node.context(self._actor))


@asynccontextmanager
async def embedded(
    asked: SessionRequest,
    environ: Mapping[str, str],
    program: str = "brake",
    provider: str = "",
    isolated: bool = False,
) -> AsyncIterator[Embedded]:
    """Mints the session and serves it. `environ` gives the real keys and the user's base URLs.

    `provider` is the one that the session's command calls, if that is known.
    """
    path = paths.settings_file(program)
    store, settings = open_ledger(path)
    found = await asyncio.to_thread(from_environment, environ, settings)
    base_urls = {prefix: setup.base_url for prefix, setup in found.items()}
    check_proxies(_upstreams_in_use(provider, settings.base_urls | base_urls, environ), environ)
    port = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{port.getsockname()[1]}"
    node = Node(store, path, settings, environ, OwnerInfo(session_url=url), found)
    try:
        host = Embedded(node, asked)
        router = ports.session_port(node.api)
        host.gateways = Gateways(node, environ, host.session.token, isolated, router.handle)
        host.listener = await asyncio.get_running_loop().create_server(
            node.http(host.gateways.handle), sock=port, backlog=1024
        )
        host.url = url
        try:
            yield host
        finally:
            if not host.has_ended:
                await host.stop_serving()
                host.end()
    finally:
        port.close()
        await node.proxy.close(0)
        await node.close()


def _upstreams_in_use(provider: str, chosen: Mapping[str, str], environ: Mapping[str, str]) -> list[str]:
    """A best guess, so that a fault on the way to a provider that is never called stops no session."""
    urls = {each.prefix: each.base_url for each in BUILT_IN if each.is_model_api} | dict(chosen)
    if provider:
        return [urls[provider]]
    keyed = {each.prefix for each in BUILT_IN if any(environ.get(name) for name in each.key_variables)}
    return [url for prefix, url in urls.items() if prefix in chosen or prefix in keyed] or list(urls.values())
