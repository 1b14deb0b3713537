"""The real keys that Brake can lend to a call."""

from collections.abc import Mapping

from brake.core.errors import BrakeError
from brake.core.text import command
from brake.ledger.keys import Key
from brake.ledger.policy import Policy
from brake.policy import vault
from brake.providers import auth
from brake.providers.auth.aws_logins import AwsLogins
from brake.providers.provider import Provider


class Credentials:
    def __init__(self, policy: Policy, providers: Mapping[str, Provider], environ: Mapping[str, str]) -> None:
        self.aws = AwsLogins(environ)
        self._environ = environ
        self._stored = vault.credentials(policy)
        self._unsealed: dict[str, str] = {}
        self._from_environment: dict[str, str] = {}
        self._bearer_tokens: set[str] = set()
        for descriptor in (provider.descriptor for provider in providers.values()):
            for name in (descriptor.bearer_variable, *descriptor.key_variables):
                if secret := environ.get(name, "").strip():
                    self._from_environment.setdefault(descriptor.id, secret)
                    if name == descriptor.bearer_variable:
                        self._bearer_tokens.add(secret)

    def lendable(self) -> list[str]:
        """The providers whose real key Brake can lend."""
        return sorted({*self._from_environment, *(credential.provider for credential in self._stored)})

    def has_secret(self, provider: Provider, key: Key) -> bool:
        """Whether there is a real key to lend. A chosen one counts even if it has been removed, so that
        the call is refused and no other takes its place."""
        if provider.setup.key_variable is not None:
            return bool(self.secret(provider, key))
        return provider.id in self.lendable() or provider.id in key.chosen_credentials()

    def secret(self, provider: Provider, key: Key, path: str = "") -> str:
        """The key's chosen credential, else the environment's, else the newest stored one."""
        if (variable := provider.setup.key_variable) is not None:
            return self._environ.get(variable, "").strip()
        chosen = key.chosen_credentials().get(provider.id) if key.credentials != "{}" else None
        own = provider.descriptor.path_keys
        for_path = own.variables if own and path.startswith(own.starts) else ()
        if chosen is None:
            for name in for_path:
                if secret := self._environ.get(name, "").strip():
                    return secret
        if chosen is None and provider.id in self._from_environment:
            return self._from_environment[provider.id]
        for credential in reversed(self._stored):
            if credential.provider == provider.id and chosen in (None, credential.id):
                if credential.id not in self._unsealed:
                    self._unsealed[credential.id] = vault.unseal(credential.sealed)
                return self._unsealed[credential.id]
        if not provider.needs_key:
            return ""
        names = for_path or provider.descriptor.key_variables
        variable = f"set {names[0]} for Brake, or " if names else ""
        advice = f"The user can {variable}store one with: {command('credentials', 'add', provider.id)}"
        # Google takes no API key for Claude.
        if provider.id == "vertex" and "/publishers/anthropic/" in path:
            advice = "Send your own Google token, with the Brake key in X-Brake-Key."
        raise BrakeError(
            "invalid_request", f"brake: Brake holds no credential for {provider.id}.", advice=advice
        )

    async def authorize(self, provider: Provider, secret: str, request: auth.UpstreamRequest) -> None:
        """The last step before a request is sent, as a scheme may sign its bytes."""
        await auth.authorize(provider.descriptor, secret, request, as_bearer=secret in self._bearer_tokens)
