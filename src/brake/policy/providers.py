"""The providers that can be reached under one policy and one version of the settings, by prefix."""

from collections.abc import Mapping

from brake.ledger.policy import Policy
from brake.policy.settings.model import Settings
from brake.providers import registry
from brake.providers.apis import definition
from brake.providers.provider import Provider


def all_providers(policy: Policy, settings: Settings, environ: Mapping[str, str] = {}) -> dict[str, Provider]:
    return registry.by_prefix(settings.providers, definition.stored(policy), environ)
