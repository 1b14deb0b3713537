"""Makes the providers that the proxy serves, from their descriptors."""

from collections.abc import Iterable, Mapping

from brake.providers.apis.api import PaidApi
from brake.providers.apis.custom import Custom
from brake.providers.apis.definition import CustomApi
from brake.providers.builtin import BUILT_IN
from brake.providers.builtin.compatible import compatible
from brake.providers.descriptor import Descriptor
from brake.providers.model_api import ModelApi
from brake.providers.provider import Provider


def by_prefix(
    servers: Mapping[str, str], base_urls: Mapping[str, str], custom: Iterable[CustomApi] = ()
) -> dict[str, Provider]:
    """`servers` has the user's OpenAI-compatible servers, and `base_urls` the origins that they changed."""

    def base_url(descriptor: Descriptor) -> str:
        # One setting under a paid API's id moves all of its origins.
        shared = "" if descriptor.is_model_api else base_urls.get(descriptor.id, "")
        return base_urls.get(descriptor.prefix) or shared

    providers: list[Provider] = [
        (ModelApi if each.is_model_api else PaidApi)(each, base_url(each)) for each in BUILT_IN
    ]
    providers += (
        Custom(api, base_urls.get(f"custom/{api.id}") or base_urls.get(api.id, "")) for api in custom
    )
    # A server with another provider's name would be lent that provider's key.
    taken = {name for each in providers for name in (each.id, each.descriptor.prefix)}
    own = [
        ModelApi(compatible(id, url.rstrip("/"))._replace(needs_key=False))
        for id, url in servers.items()
        if id not in taken
    ]
    return {each.descriptor.prefix: each for each in (*own, *providers)}
