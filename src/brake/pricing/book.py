"""Finds a model's price: the user's own, else its host's, else the one that `derive` takes from elsewhere."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import xxhash
from msgspec import structs

from brake.core import errors, model_names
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


class PriceBook:
    def __init__(
        self,
        overrides: Mapping[str, Any],
        unpriced: str = "refuse",
        catalog: bytes | None = None,
        cache_dir: Path | None = None,
    ) -> None:
        self.own = read_overrides(overrides)
        self.sku_overrides = self.own.skus
        self.routes = self.own.routes
        self._unpriced = unpriced
        self._stored = catalog
        self.lists = Lists(catalog, cache_dir)
        self._minute = 0
        self._models: dict[tuple[str, str], Model | None] = {}
        self._ceilings: dict[tuple[str, int], Model | None] = {}

    @property
    def as_of(self) -> str:
        return self.lists.catalogs[0].date

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two books that give the same prices."""
        own = [self.own, self._unpriced, installed.VERSION]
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
            model = self._models[namespace, name] = self.resolved(namespace, name.lower(), minute)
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
        if choice := derive.choose(self.lists, provider, zone, name, minute):
            listing = choice.listing
            sheet, per_image = listing.entry.sheet_at(minute), listing.entry.per_image
            listed = media.listed_rates(sheet, per_image, choice.percent, listing.source, listing.date)
        own_key = self._own_key(provider, name, choice)
        return media.own_rates(self.own.models[own_key].rates, listed) if own_key else listed

    def route_price(self, provider: str, method: str, path: str) -> int | None:
        """The nano-dollars that the user set for each call to a route that Brake cannot price."""
        return self.own.route_price(provider, method, path)

    def model_keys(self) -> list[str]:
        return sorted({*map(_public_key, self.lists.keys()), *self.own.models})

    def _own_key(self, provider: str, name: str, choice: Choice | None) -> str | None:
        key = f"{provider}/{name}"
        keys = [key]
        if choice and not choice.derived:
            keys.append(choice.listing.key)
        # A snapshot that is listed with a price of its own is another model than its undated name.
        if not self.lists.listing(key):
            keys.append(undated(key))
        if provider in _CLOUDS:
            keys.append(f"{provider}/{model_names.plain(name)}")
        return self.own.key_for(keys)

    def resolved(self, namespace: str, name: str, minute: int) -> Model | None:
        """As `find`, but nothing is remembered."""
        provider, zone = namespaces.split(namespace)
        choice = derive.choose(self.lists, provider, zone, name, minute)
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
            for successor in filter(None, map(self.lists.listing, terms.answered_by)):
                resolve.hold_also(model, resolve.listed_tiers(successor.entry, terms, minute))
        if own_key:
            model = resolve.own_model(
                f"{provider}/{undated(name)}", self.own.models[own_key], model, terms, traits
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
        models = filter(None, (self.resolved(namespace, name, minute) for name in names))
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
