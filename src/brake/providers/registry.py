"""Makes the providers that the proxy serves, from their descriptors."""

from collections.abc import Iterable, Mapping
from pkgutil import resolve_name

from brake.providers.apis.api import PaidApi
from brake.providers.apis.custom import Custom
from brake.providers.apis.definition import CustomApi
from brake.providers.builtin import BUILT_IN
from brake.providers.builtin.compatible import compatible
from brake.providers.descriptor import Descriptor
from brake.providers.model_api import ModelApi
from brake.providers.provider import Provider
from brake.providers.setup import Setup

_AS_BUILT = Setup()


def by_prefix(
    setups: Mapping[str, Setup], custom: Iterable[CustomApi] = (), environ: Mapping[str, str] = {}
) -> dict[str, Provider]:
    providers = [_built_in(each, setups, environ) for each in BUILT_IN]
    providers += (
        Custom(api, setups.get(f"custom/{api.id}") or setups.get(api.id, _AS_BUILT)) for api in custom
    )
    # A server with another provider's name would be lent that provider's key.
    taken = {name for each in providers for name in (each.id, each.descriptor.prefix)}
    own = [
        ModelApi(compatible(id, setup.base_url)._replace(needs_key=False), setup, environ)
        for id, setup in setups.items()
        if setup.format and id not in taken
    ]
    return {each.descriptor.prefix: each for each in (*own, *providers)}


def _built_in(descriptor: Descriptor, setups: Mapping[str, Setup], environ: Mapping[str, str]) -> Provider:
    if not descriptor.is_model_api:  # One setting under a paid API's id moves all of its origins.
        setup = setups.get(descriptor.prefix) or setups.get(descriptor.id, _AS_BUILT)
        return PaidApi(descriptor, setup, environ)
    kind: type[ModelApi] = resolve_name(descriptor.served_by) if descriptor.served_by else ModelApi
    return kind(descriptor, setups.get(descriptor.prefix, _AS_BUILT), environ)
