"""What prices and routes calls under one policy and one version of the settings."""

from collections.abc import Mapping
from functools import cached_property

from brake.core import paths
from brake.ledger.policy import Policy
from brake.policy.credentials import Credentials
from brake.policy.ladders import Ladders
from brake.policy.providers import all_providers
from brake.policy.settings.model import Settings
from brake.pricing import PriceBook
from brake.providers.at_host import ProvidersByHost


class Configuration:
    """Made afresh whenever either changes, so nothing that must be remembered may live here."""

    def __init__(
        self,
        policy: Policy,
        catalog: bytes | None,
        settings: Settings,
        environ: Mapping[str, str],
        from_file: Settings | None = None,
    ) -> None:
        """`from_file` is `settings` without the gateways that a session has found, if it has found any."""
        self.policy = policy
        self._from_file = from_file
        self._environ = environ
        self.settings = settings
        self.prices = PriceBook(policy.prices, settings.unpriced, catalog, paths.data_dir())
        self.ladders = Ladders(policy)
        self.providers = all_providers(policy, settings, environ)
        """By prefix."""
        self.credentials = Credentials(policy, self.providers, environ)

    @cached_property
    def hosts(self) -> ProvidersByHost:
        """For intercepted calls."""
        if self._from_file is None:
            return ProvidersByHost(self.providers, self.providers)
        return ProvidersByHost(self.providers, all_providers(self.policy, self._from_file, self._environ))
