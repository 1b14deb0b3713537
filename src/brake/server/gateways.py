"""A session's upstreams beyond Brake's settings: the environment's, and those that its addresses carry."""

from collections.abc import Awaitable, Callable, Mapping

from aiohttp.web import BaseRequest, StreamResponse
from yarl import URL

from brake.agents import gateways as addresses
from brake.agents.gateways import VIA, Ticket
from brake.core.errors import BrakeError
from brake.policy.settings.model import Settings
from brake.providers import gateways
from brake.providers.clouds.variables import is_switched_to_vertex
from brake.providers.descriptor import Descriptor
from brake.providers.setup import Setup
from brake.proxy.ingress.listener import Listener
from brake.proxy.refusals import refusal
from brake.server.node import Node

MOST_GATEWAYS = 200


def from_environment(environ: Mapping[str, str], settings: Settings) -> dict[str, Setup]:
    """The upstreams that base-URL variables name, by prefix. Brake's own settings outrank these."""
    found = {}
    named = {provider.prefix: url for provider, _, url in addresses.in_environment(environ)}
    ollama = settings.base_urls.get("ollama") or named.get("ollama", "")
    for provider, _, url in addresses.in_environment(environ):
        if provider.prefix in settings.base_urls or addresses.leads_to_brake(url):
            continue
        host = gateways.host_of(url)
        if provider.prefix not in gateways.MAKERS or host is provider:
            setup = Setup(url.removesuffix(provider.client_path))
        elif host is None and gateways.digest(url) == gateways.digest(ollama):
            setup = setup_for(Ticket(url, "ollama", provider.key_variables[0]), environ, settings)
        elif host is None:
            setup = Setup(url.removesuffix(provider.client_path), provider.prefix, served_as=provider.prefix)
        else:
            setup = setup_for(Ticket(url, provider.prefix, provider.key_variables[0]), environ, settings)
        found[provider.prefix] = setup
        if (
            provider.prefix == "gemini"
            and is_switched_to_vertex(environ)
            and "vertex" not in settings.base_urls
        ):
            found.setdefault("vertex", Setup(url))  # Google's SDK reads this variable on Vertex too.
    return found


def setup_for(ticket: Ticket, environ: Mapping[str, str], settings: Settings) -> Setup:
    url, format, _ = ticket
    host = gateways.host_of(url) or gateways.BY_PREFIX[format]
    own = settings.providers.get(host.prefix, Setup())
    base_url = url.removesuffix(gateways.client_path(url, format))
    if own.base_url and not own.format and gateways.is_usual_origin(url, host):  # The settings have moved it.
        base_url = addresses.origin(own.base_url) + _moved_path(own.base_url, base_url, host)
    format = format if format in gateways.MAKERS else "openai"
    lent = _key_to_lend(ticket, host, environ)
    is_replaced = own.format and host.prefix not in gateways.MAKERS
    if lent is None and is_replaced and addresses.origin(url) != addresses.origin(own.base_url):
        lent = ""  # The key under that id was stored for the user's own server.
    return Setup(base_url, format, False, own.models, host.prefix, lent)


def _moved_path(moved: str, given: str, host: Descriptor) -> str:
    """The path of `given` under the address that stands for its host."""
    start, rest = (url.removeprefix(addresses.origin(url)) for url in (moved, given))
    return start.removesuffix(host.versions.root) + rest


def _key_to_lend(ticket: Ticket, host: Descriptor, environ: Mapping[str, str]) -> str | None:
    """As `Setup.key_variable`. A stored key goes only to the provider that it was stored for."""
    owner = gateways.BY_PREFIX.get(gateways.owner(ticket.key_variable))
    if owner is None:
        return ""
    for name in (owner.bearer_variable, ticket.key_variable, *owner.key_variables):
        if environ.get(name, "").strip():
            return name
    return None if owner.id == host.id or gateways.is_usual_origin(ticket.url, host) else ""


class Gateways:
    """Stands before a session's port, and sets up each gateway when its first call comes."""

    def __init__(
        self,
        node: Node,
        environ: Mapping[str, str],
        session_key: str,
        isolated: bool,
        handle: Callable[[BaseRequest], Awaitable[StreamResponse]],
    ) -> None:
        self._node = node
        self._environ = environ
        self._session_key = session_key
        self._isolated = isolated
        self._handle = handle
        self.by_key: list[tuple[str, str, str]] = []
        """Each is (key, usual, own): a call under the path `usual` that carries a gateway's `key` is moved
        to `own`, the gateway's path, so that the key doesn't go to the provider."""

    def handle(self, request: BaseRequest) -> Awaitable[StreamResponse]:
        for key, usual, own in self.by_key:
            if request.raw_path.startswith(usual + "/") and _carries(request, key):
                request = request.clone(rel_url=URL(own + request.raw_path.removeprefix(usual), encoded=True))
        if _is_via(request):
            self._set_up(_prefix(request))
        return self._handle(request)

    def confined(self, objection: Callable[[Ticket], BrakeError | None]) -> Listener:
        """The session's port as a locked sandbox has it. Its command can sign an address for any gateway."""

        async def handle(request: BaseRequest) -> StreamResponse:
            ticket = addresses.read(_prefix(request), self._session_key) if _is_via(request) else None
            if ticket and (error := objection(ticket)):
                return refusal(error, {}, "plain", as_relayplane=False)
            return await self.handle(request)

        return self._node.http(handle)

    def _set_up(self, prefix: str) -> None:
        settings = self._node.proxy.settings
        if prefix in settings.providers or len(self._node.found) >= MOST_GATEWAYS:
            return
        if ticket := addresses.read(prefix, self._session_key):
            # An isolated agent has the session key, so its signature proves nothing.
            if self._isolated and not gateways.is_own_address(ticket.url, ticket.key_variable):
                ticket = ticket._replace(key_variable="")
            self._node.add_upstream(prefix, setup_for(ticket, self._environ, settings))


def _is_via(request: BaseRequest) -> bool:
    return request.raw_path.startswith(VIA, 1)


def _prefix(request: BaseRequest) -> str:
    return request.raw_path.partition("?")[0].split("/")[1]


def _carries(request: BaseRequest, key: str) -> bool:
    values = (*request.headers.values(), *request.query.values())
    return any(value.removeprefix("Bearer").strip() == key for value in values)
