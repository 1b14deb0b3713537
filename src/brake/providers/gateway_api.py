"""The provider for a gateway that a session has found, outside Brake's own settings."""

from collections.abc import Mapping

from brake.pricing import GATEWAY, zoned
from brake.providers import gateways, registry
from brake.providers.descriptor import Auth, BarePaths, Descriptor
from brake.providers.provider import Provider
from brake.providers.setup import Setup


def gateway_api(prefix: str, setup: Setup, environ: Mapping[str, str]) -> Provider:
    host = gateways.BY_PREFIX[setup.served_as]
    replaced = gateways.BY_PREFIX.get(prefix)
    descriptor = host._replace(prefix=prefix, bare_paths=replaced.bare_paths if replaced else BarePaths())
    if host.prefix not in gateways.WHOLE_PATHS:
        descriptor = _speaking(descriptor, gateways.BY_PREFIX[setup.format], setup)
        if replaced is not host:
            descriptor = _adding_nothing(descriptor)
        if gateways.host_of(setup.base_url) is None and setup.format == host.prefix:
            descriptor = descriptor._replace(price_namespace=zoned(host.id, GATEWAY), needs_key=False)
    if gateways.host_of(setup.base_url) is not host:
        descriptor = descriptor.without_counters()
    if setup.key_variable is not None:
        descriptor = descriptor._replace(needs_key=False)
    return registry.provider_for(descriptor, setup, environ)


def _speaking(host: Descriptor, maker: Descriptor, setup: Setup) -> Descriptor:
    """Adds the routes of the maker whose format is spoken. A lent key is sent as its clients send it."""
    more = () if host.id == maker.id else maker.without_counters().endpoints
    auth = host.auth
    if setup.key_variable:
        auth = Auth() if setup.key_variable == maker.bearer_variable else maker.auth
    return host._replace(endpoints=(*host.endpoints, *more), error_shape=maker.error_shape, auth=auth)


def _adding_nothing(host: Descriptor) -> Descriptor:
    """The user's address is whole, so a call goes to that and the path that its client wrote."""
    versions = host.versions._replace(
        root="", in_path=rf"{host.versions.in_path}|/v\d\w*", keeps_callers=True
    )
    return host._replace(
        versions=versions, endpoints=tuple(each._replace(root=None) for each in host.endpoints)
    )
