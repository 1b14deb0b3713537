"""The way in for an intercepted call, which names a provider's own host and path.

It goes to that very host, unless Brake's settings file moves the provider. A gateway in the environment is
only for the clients that read its variable, so it moves nothing here.
"""

from functools import partial

from aiohttp.web import BaseRequest
from yarl import URL

from brake.core.errors import BrakeError, unpriced
from brake.core.ids import BRAKE_SECRET
from brake.core.relayed_keys import SESSION_HEADER
from brake.core.text import printable
from brake.ledger import messages
from brake.providers.clouds.bedrock import Bedrock
from brake.providers.metered_hosts import HOST_MARK, authority, host_and_port
from brake.proxy.configuration import Configuration
from brake.proxy.ingress.inbound import Inbound
from brake.proxy.ingress.routes import Address, Route, read_target, route_to
from brake.proxy.state import ProxyState


async def accept(state: ProxyState, request: BaseRequest, host: str, port: int, isolated: bool) -> Inbound:
    """From an embedded session's own gate, which has checked the session's credential."""
    inbound = await _inbound(state, request, host, port, lends_anywhere=not isolated)
    inbound.is_vouched_for = True
    return inbound


async def accept_relayed(state: ProxyState, request: BaseRequest) -> Inbound:
    """From a session on another machine, which puts the host before the path. It needs a virtual key."""
    if not (session_key := request.headers.get(SESSION_HEADER, "").strip()):
        raise messages.invalid_key("is missing")
    named, _, target = request.raw_path.removeprefix(HOST_MARK).partition("/")
    if (address := host_and_port(named)) is None:
        raise _not_metered(named)
    headers = request.headers.copy()
    headers["Host"] = authority(*address)  # With the path, this is what an AWS client has signed.
    path, _, query = target.partition("?")
    original = request.clone(
        rel_url=URL.build(path=f"/{path}", query_string=query, encoded=True), headers=headers
    )
    inbound = await _inbound(state, original, *address, lends_anywhere=False)
    inbound.relayed_by = session_key
    return inbound


async def _inbound(
    state: ProxyState, request: BaseRequest, host: str, port: int, lends_anywhere: bool
) -> Inbound:
    sites = state.configuration().hosts.sites(host, port)
    if not sites or any(site.descriptor and site.descriptor.prefix.startswith("custom/") for site in sites):
        await state.ledger.refresh()  # A custom API's definition is in the ledger, and may just have changed.
    router = partial(_find_route, host=host, port=port, lends_anywhere=lends_anywhere)
    return Inbound(state, request, router, lambda _: False)


def _find_route(
    request: BaseRequest, configuration: Configuration, host: str, port: int, lends_anywhere: bool
) -> Route:
    path, query = read_target(request)
    served = configuration.hosts.at(host, port, request.method, path)
    if served is None:
        raise _not_metered(authority(host, port))
    provider, prefix = served.provider, served.provider.descriptor.prefix
    if not served.site.serves(path):
        line = f"{printable(request.method, 20)} {printable(path, 120)}"
        cause = f"Brake cannot meter {line} on {host}"
        advice = f"To reach that host uncapped, the user can start the session with --unmetered {host}"
        if request.method in ("GET", "HEAD", "OPTIONS"):
            raise BrakeError("unknown_route", f"brake: {cause}.", advice=advice)
        raise unpriced(cause, advice)
    base_path = served.site.base_path
    origin, written = f"https://{authority(host, port)}", request.raw_path.partition("?")[0]
    raw_path = served.path_start + written.removeprefix(base_path)
    route = route_to(
        request, provider, prefix, served.path_start + path.removeprefix(base_path), raw_path, query
    )
    route.public_url = origin + base_path
    route.may_borrow = served.is_known or lends_anywhere
    if served.is_direct and not BRAKE_SECRET.search(path):
        # AWS signs a path with its escapes. Any other is sent as it was read for its price.
        route.asked = Address(origin, written if isinstance(provider, Bedrock) else path)
    return route


def _not_metered(address: str) -> BrakeError:
    return BrakeError("unknown_route", f"brake: Brake meters no provider at {printable(address, 100)}.")
