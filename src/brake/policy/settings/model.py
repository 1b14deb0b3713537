"""The settings, checked and in Brake's own units."""

from typing import Any

from msgspec import Struct

from brake.core.on_cap import OnCap
from brake.ledger.policy import Budget, Downgrade
from brake.providers.setup import Setup


class SessionDefaults(Struct, frozen=True):
    """What `brake session` does where no flag says otherwise."""

    budget: int | None = None
    day_budget: int | None = None
    intercept: bool = True
    unmetered: tuple[str, ...] = ()
    allow_hosts: tuple[str, ...] = ()
    on_cap: OnCap | None = None
    wrap_up_percent: int | None = None
    quota_percent: int | None = None


class Settings(Struct, frozen=True):
    # The policy, which the ledger copies. None where the file has no such section.
    budget: Budget | None = None
    downgrade: Downgrade | None = None
    prices: dict[str, Any] | None = None

    providers: dict[str, Setup] = {}
    unpriced: str = "refuse"
    strict: bool = False
    fit_output: bool = True
    alert_urls: tuple[str, ...] = ()
    public_url: str | None = None
    require_token: bool = False
    retention_days: int | None = None
    session: SessionDefaults = SessionDefaults()

    warnings: tuple[str, ...] = ()
    edited_at: int | None = None
    """When the file was last changed, or None if there is no file."""

    @property
    def base_urls(self) -> dict[str, str]:
        return {name: setup.base_url for name, setup in self.providers.items() if setup.base_url}
