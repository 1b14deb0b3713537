"""The providers that can be reached under one policy and one version of the settings, by prefix."""

from brake.ledger.policy import Policy
from brake.policy.settings.model import Settings
from brake.providers import registry
from brake.providers.apis import definition
from brake.providers.provider import Provider


def all_providers(policy: Policy, settings: Settings) -> dict[str, Provider]:
    return registry.by_prefix(settings.compatible, settings.base_urls, definition.stored(policy))
