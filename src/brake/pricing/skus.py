"""What the paid APIs cost: the list prices in `skus.json`, and the user's own over them."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from brake.core.money import dollars, parse_usd
from brake.core.text import printable


class Sku(Struct, frozen=True):
    provider: str
    name: str
    nanos: int
    unit: str
    source: str
    date: str = ""

    @property
    def key(self) -> str:
        """Its name in the settings' `prices`."""
        return f"{self.provider}/{self.name}".lower()


class SkuRow(Struct, rename="camel"):
    """The price in force for one unit of a paid API."""

    provider: str
    sku: str
    usd: float
    unit: str
    source: str
    date: str


class _Group(Struct, forbid_unknown_fields=True):
    provider: str
    unit: str
    source: str
    date: str
    usd: dict[str, str]


class Tariff:
    """One provider's prices, in nano-dollars for a unit."""

    def __init__(self, provider: str, overrides: Mapping[str, int]) -> None:
        self._provider = provider
        self._overrides = overrides

    def __getitem__(self, sku: str) -> int:
        own = self.own(sku)
        return listed()[f"{self._provider}/{sku}"].nanos if own is None else own

    def own(self, sku: str) -> int | None:
        return self._overrides.get(f"{self._provider}/{sku}".lower())


@cache
def listed() -> dict[str, Sku]:
    groups = msgspec.json.decode(Path(__file__).with_name("skus.json").read_bytes(), type=list[_Group])
    skus = (
        Sku(group.provider, name, parse_usd(usd), group.unit, group.source, group.date)
        for group in groups
        for name, usd in group.usd.items()
    )
    return {sku.key: sku for sku in skus}


def describe(custom: Iterable[Sku], overrides: Mapping[str, int], wanted: str | None) -> list[SkuRow]:
    """The SKU of that name, or else every one whose "provider/sku" contains it."""
    skus = [*listed().values(), *custom]
    for key in sorted(overrides.keys() - {sku.key for sku in skus}):
        provider, _, name = key.partition("/")
        skus.append(Sku(provider, name, 0, "nothing: no API has this SKU", ""))
    wanted = (wanted or "").strip().lower()
    found = [sku for sku in skus if sku.key == wanted] or [sku for sku in skus if wanted in sku.key]
    return [
        SkuRow(sku.provider, sku.name, dollars(overrides[sku.key]), sku.unit, "settings", "")
        if sku.key in overrides
        else SkuRow(sku.provider, sku.name, dollars(sku.nanos), sku.unit, sku.source, sku.date)
        for sku in found
    ]


def check_name(key: str, custom: Iterable[Sku] = ()) -> None:
    """Raises ValueError for a SKU that no API has, since its price would change nothing."""
    known = [*listed(), *(sku.key for sku in custom)]
    if key not in known:
        near = get_close_matches(key[:200], known, n=1, cutoff=0.5)
        hint = f"did you mean {near[0]}?" if near else "`brake prices` lists them"
        raise ValueError(f"prices.{printable(key, 200)}: no API has this SKU; {hint}")


def is_built_in(key: str) -> bool:
    """Whether "provider/sku" names a provider that has list prices here."""
    provider = key.partition("/")[0]
    return any(sku.provider == provider for sku in listed().values())
