"""The `prices` section of the settings."""

import re
from collections.abc import Mapping
from decimal import Decimal
from fnmatch import fnmatchcase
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
_ROUTE = re.compile(r"([^\s/]+)\s+([^\s/]+)\s+(.*)", re.DOTALL)
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


class Override(Struct):
    rates: dict[str, int]
    """Pico-dollars for each token, by the names in `Rates`."""
    limits: dict[str, int]
    """By the names in `Traits`."""


class Overrides(Struct):
    models: dict[str, Override] = {}
    """By "provider/model", in lower case. `*` in a model's name stands for any text."""
    skus: dict[str, int] = {}
    """Nano-dollars, by "provider/sku" in lower case."""
    routes: dict[str, int] = {}
    """Nano-dollars for each call, by `route_key`."""

    def key_for(self, keys: list[str]) -> str | None:
        """The entry for a model that goes by these keys."""
        return _best_match(self.models, keys)

    def route_price(self, provider: str, method: str, path: str) -> int | None:
        key = _best_match(self.routes, [f"{provider.lower()} {method.upper()} /{path.strip('/')}"])
        return self.routes[key] if key else None


def route_key(provider: str, method: str, path: str) -> str:
    """A route's key in the settings. Raises ValueError for one that no request could match."""
    if not re.fullmatch(r"[^\s/*]+", provider):
        raise ValueError("name one provider, as in openai POST /v1/batches")
    if method.upper() not in _METHODS:
        raise ValueError(f"the method must be one of {', '.join(_METHODS)}")
    if not re.fullmatch(r"[^\s?#]+", path) or "://" in path or not path.isprintable():
        raise ValueError("give the path alone, with no host, query or space, as in /v1/batches")
    pattern = re.sub(r"\{\w+\}", "*", path)  # API references write /v1/batches/{id}.
    return f"{provider.lower()} {method.upper()} /{pattern.strip('/')}"


def check_overrides(section: Mapping[str, Any]) -> None:
    """Raises ValueError, naming the key, unless every entry prices a model, a SKU or a route."""
    for key in filter(is_built_in, read_overrides(section).skus):
        check_name(key)


def read_overrides(section: Mapping[str, Any]) -> Overrides:
    if not isinstance(section, Mapping):
        raise ValueError('prices: must be an object, with keys such as "anthropic/my-model"')
    found = Overrides()
    models, skus = found.models, found.skus
    for name, entry in section.items():
        where = f"prices.{printable(name, 200)}"
        key = name.strip()
        if route := _ROUTE.fullmatch(key):
            _add_route(found.routes, where, route, entry)
            continue
        provider, _, model = key.partition("/")
        if not provider or not model or "*" in provider:
            raise ValueError(f"{where}: name the provider too, as in anthropic/my-model")
        if provider.split()[0].upper() in _METHODS and provider[-1].isspace():
            raise ValueError(f"{where}: name the provider too, as in openai POST /v1/batches")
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
    return found


def _add_route(routes: dict[str, int], where: str, route: re.Match[str], entry: object) -> None:
    try:
        key = route_key(*route.groups())
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None
    if not isinstance(entry, Mapping) or [field for field in entry if entry[field] is not None] != ["usd"]:
        raise ValueError(f'{where}: a route has one price for each call, as in {{"usd": 5}}')
    if key in routes:
        raise ValueError(f"{where}: this route is priced twice")
    routes[key] = _amount(f"{where}.usd", entry["usd"])


def _best_match(entries: Mapping[str, object], keys: list[str]) -> str | None:
    """An exact key wins, then the longest pattern. Of two as long, the same one wins on every node."""
    if exact := next((key for key in keys if key in entries), None):
        return exact
    patterns = [each for each in entries if "*" in each and any(_fits(each, key) for key in keys)]
    return max(patterns, key=lambda pattern: (len(pattern), pattern), default=None)


def _fits(pattern: str, key: str) -> bool:
    """Only `*` is special, since names such as `claude-opus-5[1m]` have brackets."""
    return fnmatchcase(key, re.sub(r"[\[?]", r"[\g<0>]", pattern))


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
