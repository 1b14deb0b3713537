"""The published price lists and the overlay's additions, searched by a model's name."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from brake.core import model_names
from brake.pricing import installed
from brake.pricing.catalog import FORMAT, MEDIA_RATES, Catalog, Entry, load
from brake.pricing.overlay import overlay

_DATED = re.compile(r"[-@](?:\d{8}|\d{4}-\d\d-\d\d|\d\d-\d{4}|\d\d-\d\d|00\d)$")
_GEMINI_STAGE = re.compile(r"(gemini-.*?\d.*?)(?:-preview|-exp)?")
_JOINED_VERSION = re.compile(r"^([a-z]{3,})(?=\d)")  # Hosts write both llama3.3 and llama-3.3.


class Listing(NamedTuple):
    key: str
    """As "list/model"."""
    entry: Entry
    source: str
    date: str
    stands_in: bool = False
    """The name that was asked for is in no list, and the overlay says that it is billed as this one."""


def undated(name: str) -> str:
    return _DATED.sub("", name)


def list_of(key: str) -> str:
    return key.partition("/")[0]


class Lists:
    def __init__(self, stored: bytes | None, cache_dir: Path | None) -> None:
        self._stored = stored
        self._cache_dir = cache_dir
        self._indexes: dict[str, dict[str, list[str]]] = {}

    @cached_property
    def catalogs(self) -> list[Catalog]:
        """Newest first. An older one still prices the models that a newer one dropped."""
        found = [load(self._stored) if self._stored else None, installed.installed_catalog(self._cache_dir)]
        return sorted(filter(None, found), key=lambda catalog: catalog.date, reverse=True)

    @cached_property
    def names(self) -> list[str]:
        return sorted(self._keys_by_list)

    @cached_property
    def _keys_by_list(self) -> dict[str, list[str]]:
        """Aliases included."""
        grouped: dict[str, list[str]] = {}
        for key in (*self.keys(), *(alias for catalog in self.catalogs for alias in catalog.aliases)):
            grouped.setdefault(list_of(key), []).append(key)
        return grouped

    def keys(self) -> Iterator[str]:
        for catalog in self.catalogs:
            yield from catalog.entries
        yield from overlay().models

    def listing(self, key: str) -> Listing | None:
        """The model that is listed under this key, or has it as an alias."""
        for catalog in self.catalogs:
            listed = catalog.aliases.get(key, key)
            if listed in catalog.entries:
                return Listing(listed, self._entry(catalog, listed), catalog.source, catalog.date)
        addition = overlay().models.get(key)
        if addition is None:
            return None
        if addition.billed_as:
            other = self.listing(addition.billed_as)
            return other and other._replace(stands_in=True)
        return Listing(key, addition.entry(), addition.source, addition.date)

    def named(self, list_name: str, model: str) -> Listing | None:
        """The model under the list's own spelling, with or without its date."""
        key = f"{list_name}/{model}"
        return self.listing(key) or self.listing(undated(key))

    def spelled(self, list_names: list[str], model: str) -> list[Listing]:
        """The model under any host's spelling. A name never matches by prefix: a longer one may cost more."""
        for spelling in _spellings(model):
            keys = [key for each in list_names for key in self._index(each).get(spelling, ())]
            if found := {each.key: each for each in map(self.listing, keys) if each}:
                return list(found.values())
        return []

    def _index(self, list_name: str) -> dict[str, list[str]]:
        """A list's keys by their common spelling. It is built when that list is first searched."""
        if list_name not in self._indexes:
            index: dict[str, list[str]] = {}
            for key in self._keys_by_list.get(list_name, ()):
                index.setdefault(_spelling(key), []).append(key)
            for spelling in [each for each in index if each.startswith("claude-")]:
                index.setdefault(undated(spelling), index[spelling])  # A Claude model has one snapshot.
            self._indexes[list_name] = index
        return self._indexes[list_name]

    def _entry(self, catalog: Catalog, key: str) -> Entry:
        entry = msgspec.json.decode(catalog.entries[key], type=Entry)
        if catalog.format < FORMAT:  # An earlier Brake stored it, and left out the rates of media.
            whole = next(each for each in self.catalogs if each.format == FORMAT)
            if key in whole.entries:
                sheet = self._entry(whole, key).prices[-1].sheet
                for price in entry.prices:
                    price.sheet |= {rate: sheet[rate] for rate in MEDIA_RATES if rate in sheet}
        return entry


def _spelling(model: str) -> str:
    return _JOINED_VERSION.sub(r"\1-", model_names.snapshot(model).replace(".", "-"))


def _spellings(model: str) -> list[str]:
    """The closest first."""
    exact = _spelling(model)
    spellings = [exact, undated(exact)]
    if stage := _GEMINI_STAGE.fullmatch(spellings[-1]):  # It keeps its price when it leaves preview.
        spellings += [stage[1], f"{stage[1]}-preview"]
    if overlay().maker_of(model) == "mistral":  # The list has some of Mistral's names without this ending.
        spellings.append(exact.removesuffix("-latest"))
    return spellings
