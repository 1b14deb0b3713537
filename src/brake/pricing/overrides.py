"""The `prices` section of the settings."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from msgspec import Struct

from brake.core.money import DOLLAR, ceil_div, parse_usd
from brake.core.text import printable
from brake.pricing.skus import check_name, is_built_in

_RATES = {
    "input": "input",
    "output": "output",
    "cacheRead": "cache_read",
    "cacheWrite": "cache_write",
    "cacheWrite1h": "cache_write_long",
}
_LIMITS = {"context": "context", "maxOutput": "max_output"}
_MAX_RATE = 1_000_000 * DOLLAR  # For a million tokens.
_MAX_TOKENS = 100_000_000


class Override(Struct):
    rates: dict[str, int]
    """Pico-dollars for each token, by the names in `Rates`."""
    limits: dict[str, int]
    """By the names in `Traits`."""


def check_overrides(section: Mapping[str, Any]) -> None:
    """Raises ValueError, naming the key, unless every entry is a model's rates or a SKU's price."""
    for key in filter(is_built_in, read_overrides(section)[1]):
        check_name(key)


def read_overrides(section: Mapping[str, Any]) -> tuple[dict[str, Override], dict[str, int]]:
    """The models, by "provider/model", and the SKUs' nano-dollars, by "provider/sku". In lower case."""
    if not isinstance(section, Mapping):
        raise ValueError('prices: must be an object, with keys such as "anthropic/my-model"')
    models: dict[str, Override] = {}
    skus: dict[str, int] = {}
    for name, entry in section.items():
        where = f"prices.{printable(name, 200)}"
        key = name.strip()
        if not all(key.partition("/")):
            raise ValueError(f"{where}: name the provider too, as in anthropic/my-model")
        if not isinstance(entry, Mapping):
            raise ValueError(f'{where}: must be an object such as {{"input": 3, "output": 15}}')
        given = {field: value for field, value in entry.items() if value is not None}
        if "usd" in given:
            if len(given) > 1:
                raise ValueError(f"{where}: usd is the price of one API call, and goes with no other key")
            if key.lower() in skus:
                raise ValueError(f"{where}: this SKU is priced twice")
            skus[key.lower()] = _amount(f"{where}.usd", given["usd"])
        elif is_built_in(key.lower()):
            raise ValueError(f'{where}: a paid API has one price for each SKU, as in {{"usd": 0.01}}')
        elif key.lower() in models:
            raise ValueError(f"{where}: this model is priced twice")
        else:
            models[key.lower()] = _override(where, given)
    return models, skus


def _override(where: str, entry: Mapping[str, Any]) -> Override:
    override = Override({}, {})
    for field, value in entry.items():
        if field in _RATES:
            nanos = _amount(f"{where}.{field}", value)
            if nanos > _MAX_RATE:
                raise ValueError(f"{where}.{field}: is over the limit of $1,000,000 for a million tokens")
            override.rates[_RATES[field]] = ceil_div(nanos, 1_000)
        elif field in _LIMITS:
            override.limits[_LIMITS[field]] = _tokens(f"{where}.{field}", value)
        else:
            known = ", ".join([*_RATES, *_LIMITS])
            raise ValueError(f"{where}.{printable(field, 60)}: unknown key; the keys are {known}")
    for field in ("input", "output"):
        if field not in override.rates:
            raise ValueError(f"{where}.{field}: is missing; give it in USD for a million tokens")
    return override


def _amount(where: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal):
        raise ValueError(f"{where}: must be a dollar amount such as 3 or 0.30")
    try:
        nanos = parse_usd(value)
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None
    # An amount below a nano-dollar must not become free.
    return nanos or int(any(digit in "123456789" for digit in str(value)) and value != 0)


def _tokens(where: str, value: object) -> int:
    digits = str(value).strip().replace(",", "").replace("_", "").removesuffix(".0")
    if not (digits.isdecimal() and len(digits) < 12 and 0 < int(digits) <= _MAX_TOKENS):
        raise ValueError(f"{where}: must be a whole number of tokens, from 1 to {_MAX_TOKENS:,}")
    return int(digits)
