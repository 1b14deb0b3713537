"""Makes the providers that the proxy serves, from their descriptors."""

from collections.abc import Iterable, Mapping
from pkgutil import resolve_name

from brake.providers import in_force
from brake.providers.apis.api import PaidApi
from brake.providers.apis.custom import Custom
from brake.providers.apis.definition import CustomApi
from brake.providers.builtin.hosts import HOSTS
from brake.providers.builtin.ollama import OLLAMA
from brake.providers.descriptor import Descriptor
from brake.providers.model_api import ModelApi
from brake.providers.provider import Provider
from brake.providers.setup import Setup

_AS_BUILT = Setup()


def by_prefix(
    setups: Mapping[str, Setup], custom: Iterable[CustomApi] = (), environ: Mapping[str, str] = {}
) -> dict[str, Provider]:
    apis = [Custom(api, setups.get(f"custom/{api.id}") or setups.get(api.id, _AS_BUILT)) for api in custom]
    described = in_force.descriptors(setups, {api.id for api in apis})
    providers = [_provider(each, setups, environ) for each in described]
    return {each.descriptor.prefix: each for each in (*providers, *apis)}


def _provider(descriptor: Descriptor, setups: Mapping[str, Setup], environ: Mapping[str, str]) -> Provider:
    if not descriptor.is_model_api:  # One setting under a paid API's id moves all of its origins.
        setup = setups.get(descriptor.prefix) or setups.get(descriptor.id, _AS_BUILT)
        return PaidApi(descriptor, setup, environ)
    setup = setups.get(descriptor.prefix, _AS_BUILT)
    if descriptor in (*HOSTS, OLLAMA):
        setup = setup._replace(base_url=in_force.base_url(descriptor, setup.base_url))
    return provider_for(descriptor, setup, environ)


def provider_for(descriptor: Descriptor, setup: Setup, environ: Mapping[str, str]) -> Provider:
    if not descriptor.is_model_api:
        return PaidApi(descriptor, setup, environ)
    kind: type[ModelApi] = resolve_name(descriptor.served_by) if descriptor.served_by else ModelApi
    return kind(descriptor, setup, environ)
