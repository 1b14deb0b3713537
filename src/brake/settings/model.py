"""The settings, checked and in Brake's own units."""

from typing import Any, Literal

from msgspec import Struct

OnBreach = Literal["block", "warn", "downgrade"]


class Budget(Struct, frozen=True):
    """Caps are nano-dollars, and None is no cap. The ledger stores this as JSON."""

    day: int | None = None
    hour: int | None = None
    session: int | None = None
    on_breach: OnBreach = "block"
    thresholds: tuple[int, ...] = (50, 80, 95)
    ladders: tuple[tuple[str, ...], ...] = ()


class Downgrade(Struct, frozen=True):
    """The ledger stores this as JSON."""

    enabled: bool = False
    threshold: int = 80


class Settings(Struct, frozen=True):
    # The policy, which the ledger copies. None where the file has no such section.
    budget: Budget | None = None
    downgrade: Downgrade | None = None
    prices: dict[str, Any] | None = None

    base_urls: dict[str, str] = {}
    compatible: dict[str, str] = {}
    """The OpenAI-compatible servers: id to base URL."""
    unpriced: str = "refuse"
    strict: bool = False
    fit_output: bool = True
    alert_urls: tuple[str, ...] = ()
    public_url: str | None = None
    require_token: bool = False
    retention_days: int | None = None

    warnings: tuple[str, ...] = ()
    edited_at: int | None = None
    """When the file was last changed, or None if there is no file."""
