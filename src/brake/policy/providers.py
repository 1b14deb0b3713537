"""The providers that can be reached under one policy and one version of the settings, by prefix."""

from collections.abc import Mapping

from brake.ledger.policy import Policy
from brake.policy.settings.model import Settings
from brake.providers import registry
from brake.providers.apis import definition
from brake.providers.gateway_api import gateway_api
from brake.providers.provider import Provider


def all_providers(policy: Policy, settings: Settings, environ: Mapping[str, str] = {}) -> dict[str, Provider]:
    found = {prefix: setup for prefix, setup in settings.providers.items() if setup.served_as}
    named = {prefix: setup for prefix, setup in settings.providers.items() if prefix not in found}
    return registry.by_prefix(named, definition.stored(policy), environ) | {
        prefix: gateway_api(prefix, setup, environ) for prefix, setup in found.items()
    }
