"""genai-prices' data, compiled to integer rates under exact model names."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from decimal import ROUND_CEILING, Decimal
from fractions import Fraction
from typing import Any

import msgspec
from msgspec import Raw, Struct

PUBLISHED_URL = "https://genai-prices.pydantic.dev/v1/prices"
FORMAT = 2  # Raise it when the compiled form changes, so that stored catalogs are not misread.
_READABLE = (1, FORMAT)  # Format 1 lacks Vertex's list and `MEDIA_RATES`.
MINUTES_PER_DAY = 24 * 60

_PER_MILLION = 10**6  # Pico-dollars for each unit, at a price of $1 for that many units.
_PER_THOUSAND = 10**9
_PER_HOUR = Fraction(10**12, 3_600)  # For each second.
_MAX_PRICE = 1_000_000
_UNITS: dict[str, tuple[str, int | Fraction]] = {
    "input_mtok": ("input", _PER_MILLION),
    "output_mtok": ("output", _PER_MILLION),
    "output_reasoning_mtok": ("reasoning", _PER_MILLION),
    "cache_read_mtok": ("cache_read", _PER_MILLION),
    "cache_write_mtok": ("cache_write", _PER_MILLION),
    "cache_write_1h_mtok": ("cache_write_long", _PER_MILLION),
    "input_audio_mtok": ("audio", _PER_MILLION),
    "cache_audio_read_mtok": ("audio_cache_read", _PER_MILLION),
    "web_searches_kcount": ("web_search", _PER_THOUSAND),
    "storage_searches_kcount": ("file_search", _PER_THOUSAND),
    "requests_kcount": ("request", _PER_THOUSAND),
    "input_image_mtok": ("image_input", _PER_MILLION),
    "input_video_mtok": ("video_input", _PER_MILLION),
    "output_image_mtok": ("image_output", _PER_MILLION),
    "output_audio_mtok": ("audio_output", _PER_MILLION),
    "input_mchars": ("character", _PER_MILLION),
    "input_audio_hours": ("audio_second", _PER_HOUR),
}
MEDIA_RATES = ("image_input", "video_input", "image_output", "audio_output", "character", "audio_second")
_MEDIA_UNITS = frozenset({"output_image_mtok", "output_video_mtok", "output_audio_mtok"})

Sheet = dict[str, list[tuple[int, int]]]
"""For each rate, its pico-dollars above each prompt size, ascending from 0."""


class Price(Struct, array_like=True):
    sheet: Sheet
    tier: str = ""
    since: int = 0
    """Minutes since the epoch."""
    hours: tuple[int, int] | None = None
    """From and until, in minutes of the UTC day."""

    def applies(self, minute: int) -> bool:
        if self.hours is None:
            return minute >= self.since
        start, end = self.hours
        return minute >= self.since and (minute - start) % MINUTES_PER_DAY < (end - start) % MINUTES_PER_DAY


class Entry(Struct, array_like=True):
    prices: list[Price]
    """The last one that applies wins."""
    variants: list[Price] = []
    """Other tiers. For each rate, the first one that applies wins."""
    context: int = 0
    makes_media: bool = False
    per_image: dict[str, int] = {}

    def sheet_at(self, minute: int) -> Sheet:
        return next((each for each in reversed(self.prices) if each.applies(minute)), self.prices[0]).sheet


class Catalog(Struct):
    format: int
    source: str
    date: str
    entries: dict[str, Raw]
    """An `Entry` for each "provider/model", decoded when it is needed."""
    aliases: dict[str, str]


class _Constraint(Struct):
    start_date: date | None = None
    start_time: time | None = None
    end_time: time | None = None


class _Step(Struct):
    start: int
    price: Decimal


class _Stepped(Struct):
    base: Decimal
    tiers: list[_Step]


class _Conditional(Struct):
    prices: dict[str, Any]
    constraint: _Constraint | None = None
    when: dict[str, str] = {}


class _Model(Struct):
    id: str
    match: dict[str, Any]
    prices: dict[str, Any] | list[_Conditional] = []
    price_variants: list[_Conditional] | None = None
    context_window: int | None = None


class _Provider(Struct):
    id: str
    models: list[_Model] = []


def compile_published(data: bytes) -> bytes:
    """The catalog for a download from `PUBLISHED_URL`, dated today. Raises ValueError for bad data."""
    try:
        published = msgspec.json.Decoder(float_hook=Decimal).decode(data)
        providers = published.get("providers") if isinstance(published, dict) else published
        return compile_providers(providers, "genai-prices (updated)", datetime.now(UTC).date().isoformat())
    except (ValueError, ArithmeticError, RecursionError, msgspec.DecodeError) as error:
        raise ValueError(f"not genai-prices data: {error}") from None


def compile_providers(providers: object, source: str, day: str) -> bytes:
    entries: dict[str, Raw] = {}
    aliases: dict[str, str] = {}
    for provider in msgspec.convert(providers, list[_Provider]):
        for model in provider.models:
            prefix = _list_name(provider.id, model.id)
            if entry := _entry(prefix, model):
                key = f"{prefix}/{model.id.lower()}"
                entries[key] = Raw(msgspec.json.encode(entry))
                for name in _names(model.match):
                    aliases.setdefault(f"{prefix}/{name.lower()}", key)
    if not entries:
        raise ValueError("it prices no model")
    aliases = {name: key for name, key in aliases.items() if name not in entries}
    return msgspec.json.encode(Catalog(FORMAT, source, day, entries, aliases))


def load(compiled: bytes) -> Catalog | None:
    """None for a catalog that is damaged, or that another version of Brake compiled."""
    try:
        catalog = msgspec.json.decode(compiled, type=Catalog)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    return catalog if catalog.format in _READABLE else None


def compile_sheet(prices: dict[str, Any]) -> Sheet:
    sheet: Sheet = {}
    for unit, (rate, scale) in _UNITS.items():
        price = prices.get(unit)
        if isinstance(price, dict):
            stepped = msgspec.convert(price, _Stepped)
            steps = sorted((step.start, _picos(step.price, scale)) for step in stepped.tiers)
            sheet[rate] = [(0, _picos(stepped.base, scale)), *steps]
        elif price is not None:
            sheet[rate] = [(0, _picos(msgspec.convert(price, Decimal), scale))]
    return sheet


def picos_of(usd: Decimal) -> int:
    return _picos(usd, 10**12)


def _picos(price: Decimal, scale: int | Fraction) -> int:
    if not 0 <= price <= _MAX_PRICE:
        raise ValueError(f"a price of {price} is out of range")
    return int((price * scale.numerator / scale.denominator).to_integral_value(ROUND_CEILING))


def _list_name(provider: str, model: str) -> str:
    """Google's list holds the Gemini API's models, and those that only Vertex AI sells."""
    if provider != "google":
        return provider
    return "gemini" if model.startswith(("gemini", "gemma")) else "vertex"


def _entry(provider: str, model: _Model) -> Entry | None:
    """None for a model that is billed in a unit, or under conditions, that Brake cannot read."""
    listed = [_Conditional(model.prices)] if isinstance(model.prices, dict) else model.prices
    variants = [v for v in model.price_variants or () if v.when.keys() in ({"service_tier"}, {"speed"})]
    if not listed or any(each.constraint == _Constraint() for each in listed + variants):
        return None
    prices = [_price(each) for each in listed]
    # The data has no rates both for a free model and for one whose price is missing.
    free = model.id.endswith(":free") or (provider == "gemini" and model.id.startswith("gemma"))
    for price in prices:
        if free and not price.sheet:
            price.sheet = {"input": [(0, 0)], "output": [(0, 0)]}
        if not price.sheet.keys() & {"input", "character", "audio_second"}:
            return None
    makes_media = any(each.prices.get(unit) for each in listed for unit in _MEDIA_UNITS)
    return Entry(prices, [_price(each) for each in variants], model.context_window or 0, makes_media)


def _price(conditional: _Conditional) -> Price:
    price = Price(compile_sheet(conditional.prices), next(iter(conditional.when.values()), ""))
    if constraint := conditional.constraint:
        if constraint.start_date:
            price.since = (constraint.start_date - date(1970, 1, 1)).days * MINUTES_PER_DAY
        if constraint.start_time and constraint.end_time:
            price.hours = (_utc_minute(constraint.start_time), _utc_minute(constraint.end_time))
    return price


def _utc_minute(clock: time) -> int:
    moment = datetime.combine(date(2000, 1, 1), clock, clock.tzinfo or UTC).astimezone(UTC)
    return moment.hour * 60 + moment.minute


def _names(clause: dict[str, Any]) -> Iterator[str]:
    """The names that a match rule spells out. A prefix counts only as itself: a longer name may cost more."""
    for kind, value in clause.items():
        if kind in ("or", "or_", "and", "and_"):
            for inner in msgspec.convert(value, list[dict[str, Any]]):
                yield from _names(inner)
        elif kind in ("equals", "starts_with", "contains"):
            yield msgspec.convert(value, str)
