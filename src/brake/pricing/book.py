"""Finds a model's price: the user's own, else the newest catalog's, else the overlay's."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import xxhash
from msgspec import Struct, structs

from brake.core import errors
from brake.core.money import dollars
from brake.core.text import command, printable
from brake.pricing import installed, resolve
from brake.pricing.catalog import Catalog, Entry, load
from brake.pricing.overlay import overlay, overlay_bytes
from brake.pricing.overrides import read_overrides
from brake.pricing.rates import STANDARD, Model, dearest

_DATED = re.compile(r"[-@](?:\d{8}|\d{4}-\d\d-\d\d|\d\d-\d{4}|\d\d-\d\d|00\d)$")
_REMEMBERED_MODELS = 4096


class PriceRow(Struct, rename="camel"):
    """A model's standard rates for a short prompt, in USD for a million tokens."""

    provider: str
    model: str
    input_usd: float
    output_usd: float
    cache_read_usd: float
    cache_write_usd: float
    cache_write_1h_usd: float = msgspec.field(name="cacheWrite1hUsd")
    context: int | None
    max_output: int | None
    source: str
    date: str


class _Listing(NamedTuple):
    key: str
    entry: Entry
    source: str
    date: str


class PriceBook:
    def __init__(
        self,
        overrides: Mapping[str, Any],
        unpriced: str = "refuse",
        catalog: bytes | None = None,
        cache_dir: Path | None = None,
    ) -> None:
        self._overrides, self.sku_overrides = read_overrides(overrides)
        self._unpriced = unpriced
        self._stored = catalog
        self._cache_dir = cache_dir
        self._minute = 0
        self._models: dict[tuple[str, str], Model | None] = {}
        self._ceilings: dict[tuple[str, int], Model | None] = {}

    @cached_property
    def _catalogs(self) -> list[Catalog]:
        """Newest first. An older one still prices the models that a newer one dropped."""
        found = [load(self._stored) if self._stored else None, installed.installed_catalog(self._cache_dir)]
        return sorted(filter(None, found), key=lambda catalog: catalog.date, reverse=True)

    @property
    def as_of(self) -> str:
        return self._catalogs[0].date

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two books that give the same prices."""
        own = [self._overrides, self.sku_overrides, self._unpriced, installed.VERSION]
        digest = xxhash.xxh3_64(msgspec.json.encode(own, order="sorted") + overlay_bytes())
        digest.update(self._stored or b"")
        return digest.hexdigest()

    def warm(self) -> None:
        """Loads the tables now, so that the first call doesn't wait for them."""
        self.find("anthropic", "claude-opus-5-6", 0)

    def model(self, provider: str, name: str, at_ms: int) -> Model:
        """The price to hold a call at. Raises `unpriced_route` if there is none."""
        model = self.find(provider, name, at_ms)
        if model is None and self._unpriced == "ceiling":
            model = self._ceiling(provider, name, at_ms)
        if model is None:
            raise no_price(provider, name)
        return model

    def find(self, provider: str, name: str, at_ms: int) -> Model | None:
        """The price under this exact name, an alias, or the name without its date."""
        minute = at_ms // 60_000
        if minute != self._minute or len(self._models) > _REMEMBERED_MODELS:
            self._minute, self._models = minute, {}
        try:
            return self._models[provider, name]
        except KeyError:
            model = self._models[provider, name] = self._resolve(provider.lower(), name.lower(), minute)
            return model

    def describe(self, model: str | None, at_ms: int) -> list[PriceRow]:
        """The model of that name, or else every model whose "provider/model" contains it.

        With no name: the built-in providers' own models, and the user's.
        """
        keys = self._keys()
        wanted = (model or "").strip().lower()
        usual = overlay().providers.keys()
        if not wanted:
            direct = {name for name, terms in overlay().providers.items() if not terms.resells}
            return self._rows([k for k in keys if _provider(k) in direct or k in self._overrides], at_ms)
        providers = sorted({*usual, *map(_provider, self._overrides)})
        exact = self._rows([wanted], at_ms) or self._rows([f"{each}/{wanted}" for each in providers], at_ms)
        return exact or self._rows([key for key in keys if wanted in key], at_ms)

    def _keys(self) -> list[str]:
        listed = (key for catalog in self._catalogs for key in catalog.entries)
        return sorted({*listed, *overlay().models, *self._overrides})

    def _rows(self, keys: list[str], at_ms: int) -> list[PriceRow]:
        rows = []
        for key in keys:
            provider, _, name = key.partition("/")
            if model := self._resolve(provider, name, at_ms // 60_000):
                rates = structs.astuple(model.rates(0))[:5]
                usd = [dollars(picos * 1_000) for picos in rates]
                limits = [model.traits.context or None, model.traits.max_output or None]
                values: list[Any] = [*usd, *limits, model.source, model.date]
                rows.append(PriceRow(provider, name, *values))
        return rows

    def _listing(self, key: str) -> _Listing | None:
        for catalog in self._catalogs:
            listed = catalog.aliases.get(key, key)
            if listed in catalog.entries:
                entry = msgspec.json.decode(catalog.entries[listed], type=Entry)
                return _Listing(listed, entry, catalog.source, catalog.date)
        addition = overlay().models.get(key)
        if addition is None:
            return None
        if addition.billed_as:
            return self._listing(addition.billed_as)
        return _Listing(key, addition.entry(), addition.source, addition.date)

    def _resolve(self, provider: str, name: str, minute: int) -> Model | None:
        key = f"{provider}/{name}"
        exact = self._listing(key)
        undated = _DATED.sub("", key)
        listing = exact or self._listing(undated)
        # A snapshot that is listed with a price of its own is another model than its undated name.
        own_keys = [key, listing.key if listing else undated, key if exact else undated]
        own_key = next((each for each in own_keys if each in self._overrides), None)
        terms = overlay().terms(provider)
        traits = overlay().traits_of(listing.key if listing else undated, key)
        model = None
        if listing:
            entry = listing.entry
            tiers = resolve.listed_tiers(entry, terms, minute)
            traits = structs.replace(traits, context=max(traits.context, entry.context))
            model = Model(listing.key, tiers, traits, listing.source, listing.date)
            model.writes_text = "output" in entry.prices[-1].sheet
            model.makes_media = entry.makes_media
        if own_key:
            own = self._overrides[own_key]
            tiers = resolve.own_tiers(own.rates, model.tiers if model else None, terms)
            traits = structs.replace(traits, **own.limits)
            makes_media = bool(model and model.makes_media)
            model = Model(
                model.id if model else own_key, tiers, traits, "settings", "", makes_media=makes_media
            )
        if model:
            model.guessed = resolve.fill_tiers(model.tiers, terms)
            model.regional_percent = terms.regional_percent
        return model

    def _ceiling(self, provider: str, name: str, at_ms: int) -> Model | None:
        """The provider's dearest rates, at any prompt size."""
        day = at_ms // 86_400_000
        if (provider, day) not in self._ceilings:
            self._ceilings[provider, day] = self._dearest_model(provider, at_ms // 60_000)
        ceiling = self._ceilings[provider, day]
        traits = overlay().traits_of(name.lower())
        return ceiling and structs.replace(ceiling, traits=structs.replace(traits, context=0, family=""))

    def _dearest_model(self, provider: str, minute: int) -> Model | None:
        names = [key.partition("/")[2] for key in self._keys() if _provider(key) == provider]
        models = filter(None, (self._resolve(provider, name, minute) for name in names))
        rates = [model.held_rates(2**40, STANDARD) for model in models]
        if not any(each.output for each in rates):
            return None
        terms = overlay().terms(provider)
        tiers = {STANDARD: [(0, dearest(rates))]}
        resolve.fill_tiers(tiers, terms)
        return Model(
            "", tiers, overlay().traits_of(""), "ceiling", "", terms.regional_percent, frozenset(tiers)
        )


def no_price(provider: str, name: str) -> errors.BrakeError:
    key = printable(f"{provider}/{name}", 300)
    fix = command("prices", "set", key, "--input", "N", "--output", "N")
    return errors.unpriced(f"{key} has no price", f"Add one, in USD for a million tokens: {fix}")


def _provider(key: str) -> str:
    return key.partition("/")[0]
