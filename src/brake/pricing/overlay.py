"""What genai-prices lacks, from `overlay.json`. It only fills gaps: published data always comes first."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from brake.core import model_names
from brake.pricing.catalog import Entry, Price, compile_sheet, picos_of
from brake.pricing.rates import Traits


class Sourced(Struct, kw_only=True, rename="camel", forbid_unknown_fields=True):
    source: str
    date: str


class Addition(Sourced):
    """A missing model: its prices in genai-prices' own units, or the model that it is billed as."""

    prices: dict[str, Decimal] = {}
    tiers: dict[str, dict[str, Decimal]] = {}
    per_image: dict[str, Decimal] = {}
    """USD, by "quality/size"."""
    billed_as: str = ""

    def entry(self) -> Entry:
        variants = [Price(compile_sheet(prices), tier) for tier, prices in self.tiers.items()]
        per_image = {kind: picos_of(usd) for kind, usd in self.per_image.items()}
        makes_media = bool(per_image) or "output_image_mtok" in self.prices
        return Entry([Price(compile_sheet(self.prices))], variants, 0, makes_media, per_image)


class Terms(Sourced):
    """A provider's rules, for rates that a model's entry leaves out. Percentages are of the standard rate."""

    cache_write_percent: int = 100
    """For a model that the user priced. A listed model with no such rate has no surcharge."""
    long_write_percent: int = 100
    regional_percent: int = 100
    """For a call that its request, reply or address shows to be regional."""
    zones: dict[str, int] = {}
    """The percentage in each zone that a namespace can name."""
    tier_percent: dict[str, int] = {}
    guessed_tier_percent: dict[str, int] = {}
    fees: dict[str, Decimal] = {}
    """In genai-prices' own units."""
    tool_fees: dict[str, Decimal] = {}
    """USD for each use, by the names in `Model.fees`."""
    answered_by: list[str] = []
    """Other models, as "provider/model", that may answer a call and bill their own price."""
    lists: list[str] = []
    """Its lists in the catalog, if they are not under its id."""
    passes_on: list[str] = []
    """The makers whose own prices it charges."""
    only_own_models: bool = False
    shown: bool = False
    """`brake prices` lists its models without being asked for them."""

    def percent_in(self, zone: str) -> int:
        return self.zones.get(zone, 100)

    def over(self, other: "Terms") -> "Terms":
        """These terms, with the surcharges, tiers and fees of `other` where they have none."""
        return structs.replace(
            self,
            cache_write_percent=max(self.cache_write_percent, other.cache_write_percent),
            long_write_percent=max(self.long_write_percent, other.long_write_percent),
            tier_percent=other.tier_percent | self.tier_percent,
            guessed_tier_percent=other.guessed_tier_percent | self.guessed_tier_percent,
            fees=other.fees | self.fees,
            tool_fees=other.tool_fees | self.tool_fees,
        )


class Rule(Sourced):
    models: str
    """A pattern for the start of a model's plain name."""
    providers: list[str] = []
    """Where it applies. Empty for everywhere."""

    def covers(self, provider: str, names: Iterable[str]) -> bool:
        is_there = not self.providers or provider in self.providers
        return is_there and any(re.match(self.models, name) for name in names)


class TermsRule(Rule):
    """Terms for some of a provider's models. A table is merged into the provider's own."""

    terms: dict[str, Any] = {}


class TraitRule(Rule):
    traits: dict[str, Any] = {}


class Overlay(Struct, rename="camel"):
    models: dict[str, Addition]
    makers: dict[str, str]
    """For each maker's list, a pattern for the start of its models' plain names."""
    closed_makers: list[str]
    """Those whose models no other host can run at a price of its own."""
    providers: dict[str, Terms]
    exceptions: list[TermsRule]
    traits: list[TraitRule]

    def maker_of(self, model: str) -> str:
        name = model_names.plain(model)
        return next((maker for maker, pattern in self.makers.items() if re.match(pattern, name)), "")

    def terms(self, provider: str) -> Terms:
        return self.providers.get(provider) or self.providers["*"]

    def terms_for(self, provider: str, model: str) -> Terms:
        terms = self.terms(provider)
        for rule in self.exceptions:
            if rule.covers(provider, [model_names.plain(model)]):
                fields = msgspec.to_builtins(terms)
                for name, value in rule.terms.items():
                    fields[name] = fields[name] | value if isinstance(value, dict) else value
                terms = msgspec.convert(fields, Terms)
        maker = self.maker_of(model)
        return terms.over(self.terms_for(maker, model)) if maker in terms.passes_on else terms

    def traits_of(self, provider: str, *names: str) -> Traits:
        """Every rule that matches one of a model's names applies, and later ones win."""
        spellings = {spell(name) for name in names for spell in (model_names.snapshot, model_names.plain)}
        merged: dict[str, Any] = {}
        for rule in self.traits:
            if rule.covers(provider, spellings):
                merged |= rule.traits
        return msgspec.convert(merged, Traits)


@cache
def overlay_bytes() -> bytes:
    return Path(__file__).with_name("overlay.json").read_bytes()


@cache
def overlay() -> Overlay:
    return msgspec.json.decode(overlay_bytes(), type=Overlay)
