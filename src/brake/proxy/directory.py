"""The providers, their prices and their real keys, under one policy and one version of the settings."""

from collections.abc import Mapping, MutableMapping

from brake import paths
from brake.errors import BrakeError
from brake.ledger import vault
from brake.ledger.keys import Key
from brake.ledger.policy import Policy
from brake.pricing import PriceBook
from brake.providers.apis import definition
from brake.providers.apis.registry import paid_apis
from brake.providers.base import Provider, Query
from brake.providers.registry import model_providers
from brake.proxy.ladder import Ladders
from brake.settings.model import Settings
from brake.text import command


class Directory:
    def __init__(
        self, policy: Policy, catalog: bytes | None, settings: Settings, environ: Mapping[str, str]
    ) -> None:
        self.policy = policy
        self.settings = settings
        self.prices = PriceBook(policy.prices, settings.unpriced, catalog, paths.data_dir())
        self.ladders = Ladders(policy)
        self.providers = all_providers(policy, settings)
        """By prefix."""
        self._stored = vault.credentials(policy)
        self._unsealed: dict[str, str] = {}
        self._bearer_token = environ.get("ANTHROPIC_AUTH_TOKEN", "").strip()
        self._from_environment = {
            provider.id: secret
            for provider in self.providers.values()
            for name in reversed(provider.key_variables)
            if (secret := environ.get(name, "").strip())
        }
        if self._bearer_token:  # As in Claude Code, a gateway's token outranks an API key.
            self._from_environment["anthropic"] = self._bearer_token

    def held(self) -> list[str]:
        """The providers whose real key Brake can lend."""
        return sorted({*self._from_environment, *(credential.provider for credential in self._stored)})

    def secret(self, provider: Provider, key: Key) -> str:
        """The key's chosen credential, else the environment's, else the newest stored one."""
        chosen = key.chosen_credentials().get(provider.id) if key.credentials != "{}" else None
        if chosen is None and provider.id in self._from_environment:
            return self._from_environment[provider.id]
        for credential in reversed(self._stored):
            if credential.provider == provider.id and chosen in (None, credential.id):
                if credential.id not in self._unsealed:
                    self._unsealed[credential.id] = vault.unseal(credential.sealed)
                return self._unsealed[credential.id]
        if not provider.needs_key:
            return ""
        variable = f"set {provider.key_variables[0]} for Brake, or " if provider.key_variables else ""
        raise BrakeError(
            "invalid_request",
            f"brake: Brake holds no credential for {provider.id}.",
            advice=f"The user can {variable}store one with: {command('credentials', 'add', provider.id)}",
        )

    def authorize(
        self, provider: Provider, secret: str, headers: MutableMapping[str, str], query: Query
    ) -> None:
        if secret == self._bearer_token:  # The user's gateway may take it in no other header.
            headers["Authorization"] = f"Bearer {secret}"
        else:
            provider.authorize(secret, headers, query)


def all_providers(policy: Policy, settings: Settings) -> dict[str, Provider]:
    models, apis = model_providers(settings.compatible), paid_apis(definition.stored(policy))
    for prefix, provider in models.items():
        provider.base_url = settings.base_urls.get(prefix, provider.base_url)
    for prefix, api in apis.items():
        api.base_url = settings.base_urls.get(prefix) or settings.base_urls.get(api.id, api.base_url)
        models.pop(api.id, None)  # A compatible server of the same name would be lent this API's key.
    return models | apis
