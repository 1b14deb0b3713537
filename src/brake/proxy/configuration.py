"""What prices and routes calls under one policy and one version of the settings."""

from collections.abc import Mapping

from brake.core import paths
from brake.ledger.policy import Policy
from brake.policy.credentials import Credentials
from brake.policy.ladders import Ladders
from brake.policy.providers import all_providers
from brake.policy.settings.model import Settings
from brake.pricing import PriceBook


class Configuration:
    """Made afresh whenever either changes, so nothing that must be remembered may live here."""

    def __init__(
        self, policy: Policy, catalog: bytes | None, settings: Settings, environ: Mapping[str, str]
    ) -> None:
        self.policy = policy
        self.settings = settings
        self.prices = PriceBook(policy.prices, settings.unpriced, catalog, paths.data_dir())
        self.ladders = Ladders(policy)
        self.providers = all_providers(policy, settings, environ)
        """By prefix."""
        self.credentials = Credentials(policy, self.providers, environ)
