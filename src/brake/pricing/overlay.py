"""What genai-prices lacks, from `overlay.json`. It only fills gaps: published data always comes first."""

import re
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from brake.pricing.catalog import Entry, Price, compile_sheet
from brake.pricing.rates import Traits


class Sourced(Struct, kw_only=True, rename="camel", forbid_unknown_fields=True):
    source: str
    date: str


class Addition(Sourced):
    """A missing model: its prices in genai-prices' own units, or the model that it is billed as."""

    prices: dict[str, Decimal] = {}
    tiers: dict[str, dict[str, Decimal]] = {}
    billed_as: str = ""

    def entry(self) -> Entry:
        variants = [Price(compile_sheet(prices), tier) for tier, prices in self.tiers.items()]
        return Entry([Price(compile_sheet(self.prices))], variants)


class Terms(Sourced):
    """A provider's rules, for rates that a model's entry leaves out. Percentages are of the standard rate."""

    cache_write_percent: int = 100
    """For a model that the user priced. A listed model with no such rate has no surcharge."""
    long_write_percent: int = 100
    regional_percent: int = 100
    tier_percent: dict[str, int] = {}
    guessed_tier_percent: dict[str, int] = {}
    fees: dict[str, Decimal] = {}
    resells: bool = False
    """It hosts other makers' models, which are listed only when asked for."""


class TraitRule(Sourced):
    models: str
    """A pattern for the start of a model's name, without a vendor's prefix."""
    traits: dict[str, Any]


class Overlay(Struct):
    models: dict[str, Addition]
    providers: dict[str, Terms]
    traits: list[TraitRule]

    def terms(self, provider: str) -> Terms:
        return self.providers.get(provider) or self.providers["*"]

    def traits_of(self, *names: str) -> Traits:
        """Every rule that matches one of a model's names applies, and later ones win."""
        merged: dict[str, Any] = {}
        for rule in self.traits:
            if any(re.match(rule.models, name.rpartition("/")[2]) for name in names):
                merged |= rule.traits
        return msgspec.convert(merged, Traits)


@cache
def overlay_bytes() -> bytes:
    return Path(__file__).with_name("overlay.json").read_bytes()


@cache
def overlay() -> Overlay:
    return msgspec.json.decode(overlay_bytes(), type=Overlay)
