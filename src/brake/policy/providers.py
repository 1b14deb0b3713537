"""The providers that can be reached under one policy and one version of the settings, by prefix."""

from brake.ledger.policy import Policy
from brake.policy.settings.model import Settings
from brake.providers.apis import definition
from brake.providers.apis.registry import paid_apis
from brake.providers.base import Provider
from brake.providers.registry import model_providers


def all_providers(policy: Policy, settings: Settings) -> dict[str, Provider]:
    models, apis = model_providers(settings.compatible), paid_apis(definition.stored(policy))
    for prefix, provider in models.items():
        provider.base_url = settings.base_urls.get(prefix, provider.base_url)
    for prefix, api in apis.items():
        api.base_url = settings.base_urls.get(prefix) or settings.base_urls.get(api.id, api.base_url)
        models.pop(api.id, None)  # A compatible server of the same name would be lent this API's key.
    return models | apis
