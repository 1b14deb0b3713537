"""Finds a model's price: the user's own, else its host's, else the one that `derive` takes from elsewhere."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import xxhash
from msgspec import Struct, structs

from brake.core import errors, model_names
from brake.core.money import dollars
from brake.core.text import command, printable
from brake.pricing import derive, installed, media, namespaces, resolve
from brake.pricing.derive import Choice
from brake.pricing.lists import Lists, list_of, undated
from brake.pricing.media import MediaRates
from brake.pricing.overlay import overlay, overlay_bytes
from brake.pricing.overrides import read_overrides
from brake.pricing.rates import STANDARD, Model, dearest

_REMEMBERED_MODELS = 4096
_CLOUDS = ("bedrock", "vertex", "azure")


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
    derived: str | None = None
    """The "provider/model" that the price was taken from, where this provider lists none."""
    uncertain: bool = False
    """The provider may bill another price than the derived one."""


class PriceBook:
    def __init__(
        self,
        overrides: Mapping[str, Any],
        unpriced: str = "refuse",
        catalog: bytes | None = None,
        cache_dir: Path | None = None,
    ) -> None:
        self._own = read_overrides(overrides)
        self.sku_overrides = self._own.skus
        self.routes = self._own.routes
        self._unpriced = unpriced
        self._stored = catalog
        self._lists = Lists(catalog, cache_dir)
        self._minute = 0
        self._models: dict[tuple[str, str], Model | None] = {}
        self._ceilings: dict[tuple[str, int], Model | None] = {}

    @property
    def as_of(self) -> str:
        return self._lists.catalogs[0].date

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two books that give the same prices."""
        own = [self._own, self._unpriced, installed.VERSION]
        digest = xxhash.xxh3_64(msgspec.json.encode(own, order="sorted") + overlay_bytes())
        digest.update(self._stored or b"")
        return digest.hexdigest()

    def warm(self) -> None:
        """Loads the tables now, so that the first call doesn't wait for them."""
        self.find("anthropic", "claude-opus-5-6", 0)

    def model(self, namespace: str, name: str, at_ms: int) -> Model:
        """The price to hold a call at. Raises `unpriced_route` if there is none."""
        model = self.find(namespace, name, at_ms)
        if model is None and self._unpriced == "ceiling":
            model = self._ceiling(namespace, name, at_ms)
        if model is None:
            raise no_price(namespace, name)
        return model

    def find(self, namespace: str, name: str, at_ms: int) -> Model | None:
        """The price of the model that `name` stands for, in any host's spelling."""
        minute = at_ms // 60_000
        if minute != self._minute or len(self._models) > _REMEMBERED_MODELS:
            self._minute, self._models = minute, {}
        try:
            return self._models[namespace, name]
        except KeyError:
            model = self._models[namespace, name] = self._resolve(namespace, name.lower(), minute)
            return model

    def answering(self, namespace: str, name: str, asked: Model, at_ms: int) -> Model:
        """The price of the model that a reply names: `asked` itself, unless it is another model's."""
        model = self.find(namespace, name, at_ms)
        if model is None or model.id == asked.id:
            return asked
        if model.derived and asked.source == "settings":
            return asked  # The user priced this call, and the host lists nothing for what answered it.
        if model.uncertain and model_names.plain(model.id) == model_names.plain(asked.id):
            return asked
        return model

    def media(self, namespace: str, name: str, at_ms: int) -> MediaRates | None:
        """The rates for images, speech and transcription."""
        provider, zone = namespaces.split(namespace)
        name, minute = name.lower(), at_ms // 60_000
        listed = None
        if choice := derive.choose(self._lists, provider, zone, name, minute):
            listing = choice.listing
            sheet, per_image = listing.entry.sheet_at(minute), listing.entry.per_image
            listed = media.listed_rates(sheet, per_image, choice.percent, listing.source, listing.date)
        own_key = self._own_key(provider, name, choice)
        return media.own_rates(self._own.models[own_key].rates, listed) if own_key else listed

    def route_price(self, provider: str, method: str, path: str) -> int | None:
        """The nano-dollars that the user set for each call to a route that Brake cannot price."""
        return self._own.route_price(provider, method, path)

    def describe(self, model: str | None, at_ms: int) -> list[PriceRow]:
        """The model of that name, or else every model whose "provider/model" contains it.

        With no name: the four direct providers' models, and the user's.
        """
        keys = self.model_keys()
        wanted = (model or "").strip().lower()
        direct = [name for name, terms in overlay().providers.items() if terms.shown]
        if not wanted:
            return self._rows([k for k in keys if list_of(k) in direct or k in self._own.models], at_ms)
        providers = sorted({*direct, *map(list_of, self._own.models)})
        host, _, text = wanted.partition("/")
        resold = [key.partition("/")[2] for key in keys if list_of(key) in overlay().terms(host).passes_on]
        named = [f"{each}/{wanted}" for each in (*providers, "openrouter")]
        is_known = namespaces.split(host)[0] in (
            *overlay().providers,
            *self._lists.names,
            *providers,
        )
        return (
            self._rows([wanted] if is_known else [], at_ms)
            or self._rows([key for key in named if self._is_listed(key)], at_ms)
            or self._rows([key for key in keys if wanted in key], at_ms)
            or self._rows([wanted if "/" in wanted else f"{self._likely_host(wanted)}/{wanted}"], at_ms)
            or self._rows([f"{host}/{name}" for name in resold if text in name], at_ms)
        )

    def _is_listed(self, key: str) -> bool:
        provider, _, name = key.partition("/")
        return bool(self._own.key_for([key, undated(key)]) or self._lists.named(provider, name))

    def _likely_host(self, name: str) -> str:
        if model_names.bedrock_area(name) is not None:
            return "bedrock"
        return overlay().maker_of(name) or namespaces.GATEWAY

    def model_keys(self) -> list[str]:
        return sorted({*map(_public_key, self._lists.keys()), *self._own.models})

    def _rows(self, keys: list[str], at_ms: int) -> list[PriceRow]:
        rows = []
        for key in keys:
            provider, _, name = key.partition("/")
            if name and (model := self._resolve(provider, name, at_ms // 60_000)):
                rates = structs.astuple(model.rates(0))[:5]
                usd = [dollars(picos * 1_000) for picos in rates]
                limits = [model.traits.context or None, model.traits.max_output or None]
                values: list[Any] = [*usd, *limits, model.source, model.date, model.derived or None]
                values.append(model.uncertain)
                rows.append(PriceRow(provider, name, *values))
        return rows

    def _own_key(self, provider: str, name: str, choice: Choice | None) -> str | None:
        key = f"{provider}/{name}"
        keys = [key]
        if choice and not choice.derived:
            keys.append(choice.listing.key)
        # A snapshot that is listed with a price of its own is another model than its undated name.
        if not self._lists.listing(key):
            keys.append(undated(key))
        if provider in _CLOUDS:
            keys.append(f"{provider}/{model_names.plain(name)}")
        return self._own.key_for(keys)

    def _resolve(self, namespace: str, name: str, minute: int) -> Model | None:
        provider, zone = namespaces.split(namespace)
        choice = derive.choose(self._lists, provider, zone, name, minute)
        own_key = self._own_key(provider, name, choice)
        if choice and "input" not in choice.listing.entry.sheet_at(minute):
            choice = None  # It is billed by the character, the second or the image.
        if choice and own_key and (choice.uncertain or choice.behind_gateway):
            choice = None  # Another host's discounts and limits say nothing of a price that the user gave.
        terms = choice.terms if choice else overlay().terms_for(provider, name)
        names = [name, undated(name), *([choice.listing.key] if choice else [])]
        traits = overlay().traits_of(provider, *names)
        model = None
        if choice:
            model = resolve.listed_model(choice.listing, terms, traits, choice.percent, minute)
            if choice.derived:
                model.derived, model.uncertain = _public_key(choice.listing.key), choice.uncertain
            for successor in filter(None, map(self._lists.listing, terms.answered_by)):
                resolve.hold_also(model, resolve.listed_tiers(successor.entry, terms, minute))
        if own_key:
            model = resolve.own_model(
                f"{provider}/{undated(name)}", self._own.models[own_key], model, terms, traits
            )
        if model:
            guessed = resolve.fill_tiers(model.tiers, terms)
            model.guessed = frozenset(model.tiers) if model.uncertain else guessed
            model.regional_percent = 100 if zone in terms.zones else terms.regional_percent
        return model

    def _ceiling(self, namespace: str, name: str, at_ms: int) -> Model | None:
        """The provider's dearest rates, at any prompt size."""
        day = at_ms // 86_400_000
        if (namespace, day) not in self._ceilings:
            self._ceilings[namespace, day] = self._dearest_model(namespace, at_ms // 60_000)
        ceiling = self._ceilings[namespace, day]
        traits = overlay().traits_of(namespaces.split(namespace)[0], name.lower())
        return ceiling and structs.replace(ceiling, traits=structs.replace(traits, context=0, family=""))

    def _dearest_model(self, namespace: str, minute: int) -> Model | None:
        provider = namespaces.split(namespace)[0]
        terms = overlay().terms(provider)
        sold = (provider, *terms.lists, *terms.passes_on)
        names = [key.partition("/")[2] for key in self.model_keys() if list_of(key) in sold]
        models = filter(None, (self._resolve(namespace, name, minute) for name in names))
        rates = [model.held_rates(2**40, STANDARD) for model in models]
        if not any(each.output for each in rates):
            return None
        tiers = {STANDARD: [(0, dearest(rates))]}
        resolve.fill_tiers(tiers, terms)
        traits = overlay().traits_of(provider)
        return Model("", tiers, traits, "ceiling", "", terms.regional_percent, frozenset(tiers))


def no_price(namespace: str, name: str) -> errors.BrakeError:
    key = printable(f"{namespaces.split(namespace)[0]}/{name}", 300)
    fix = command("prices", "set", key, "--input", "N", "--output", "N")
    return errors.unpriced(f"{key} has no price", f"Add one, in USD for a million tokens: {fix}")


def _public_key(key: str) -> str:
    """A listing's key as a user would write it, where genai-prices has another name for the provider."""
    list_name, _, name = key.partition("/")
    if list_name == "aws":
        return f"bedrock/{name.removeprefix('regional.')}"
    if list_name.startswith("huggingface_"):
        return f"huggingface/{name}:{list_name.removeprefix('huggingface_')}"
    return key
