"""Models' prices as `brake prices` lists them."""

import msgspec
from msgspec import Struct

from brake.core import model_names
from brake.core.money import dollars
from brake.pricing import namespaces
from brake.pricing.book import PriceBook
from brake.pricing.lists import list_of, undated
from brake.pricing.overlay import overlay
from brake.pricing.rates import Model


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


def describe(book: PriceBook, model: str | None, at_ms: int) -> list[PriceRow]:
    """The model of that name, or else every model whose "provider/model" contains it.

    With no name: the four direct providers' models, and the user's.
    """
    keys = book.model_keys()
    wanted = (model or "").strip().lower()
    direct = [name for name, terms in overlay().providers.items() if terms.shown]
    if not wanted:
        return _rows(book, [k for k in keys if list_of(k) in direct or k in book.own.models], at_ms)
    providers = sorted({*direct, *map(list_of, book.own.models)})
    host, _, text = wanted.partition("/")
    resold = [key.partition("/")[2] for key in keys if list_of(key) in overlay().terms(host).passes_on]
    named = [f"{each}/{wanted}" for each in (*providers, "openrouter")]
    is_known = namespaces.split(host)[0] in (
        *overlay().providers,
        *book.lists.names,
        *providers,
    )
    return (
        _rows(book, [wanted] if is_known else [], at_ms)
        or _rows(book, [key for key in named if _is_listed(book, key)], at_ms)
        or _rows(book, [key for key in keys if wanted in key], at_ms)
        or _rows(book, [wanted if "/" in wanted else f"{_likely_host(wanted)}/{wanted}"], at_ms)
        or _rows(book, [f"{host}/{name}" for name in resold if text in name], at_ms)
    )


def _is_listed(book: PriceBook, key: str) -> bool:
    provider, _, name = key.partition("/")
    return bool(book.own.key_for([key, undated(key)]) or book.lists.named(provider, name))


def _likely_host(name: str) -> str:
    if model_names.bedrock_area(name) is not None:
        return "bedrock"
    return overlay().maker_of(name) or namespaces.GATEWAY


def _rows(book: PriceBook, keys: list[str], at_ms: int) -> list[PriceRow]:
    rows = []
    for key in keys:
        provider, _, name = key.partition("/")
        if name and (model := book.resolved(provider, name, at_ms // 60_000)):
            rows.append(_row(provider, name, model))
    return rows


def _row(provider: str, name: str, model: Model) -> PriceRow:
    rates = model.rates(0)
    return PriceRow(
        provider=provider,
        model=name,
        input_usd=_per_million(rates.input),
        output_usd=_per_million(rates.output),
        cache_read_usd=_per_million(rates.cache_read),
        cache_write_usd=_per_million(rates.cache_write),
        cache_write_1h_usd=_per_million(rates.cache_write_long),
        context=model.traits.context or None,
        max_output=model.traits.max_output or None,
        source=model.source,
        date=model.date,
        derived=model.derived or None,
        uncertain=model.uncertain,
    )


def _per_million(picos: int) -> float:
    return dollars(picos * 1_000)
