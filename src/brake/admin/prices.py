"""Looking up, overriding and updating prices."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from brake.admin.operation import ADMIN, READERS, Context, Input, Label, Output, audit, operation
from brake.core import paths
from brake.core.errors import invalid_input
from brake.core.money import micros_up
from brake.core.text import command, printable
from brake.ledger import policy, rules
from brake.ledger.policy import Policy
from brake.policy.adoption import edit_section
from brake.pricing import (
    PriceBook,
    PriceRow,
    check_overrides,
    compile_published,
    media_rows,
    model_rows,
    route_key,
    skus,
)
from brake.pricing.media_rows import MediaRow
from brake.pricing.overrides import read_overrides
from brake.pricing.skus import Sku, SkuRow
from brake.providers.apis import definition
from brake.providers.descriptor import FREE


class PricesQuery(Input):
    model: Label | None = None


class RoutePrice(Output):
    provider: str
    method: str
    path: str
    cost_micros: int


class RoutePriceSet(RoutePrice):
    metered: bool
    """Brake meters this route, so the price is only for the calls to it that Brake would refuse."""


class Prices(Output):
    as_of: str
    items: list[PriceRow]
    skus: list[SkuRow]
    """The paid APIs' prices."""
    routes: list[RoutePrice]
    """The user's prices for routes that Brake cannot price."""
    media: list[MediaRow]
    """For a named model: its rates for images and sound."""


class PriceChange(Input):
    name: Label
    """PROVIDER/MODEL, in which `*` is any text, or PROVIDER/SKU for a paid API."""
    price: dict[str, str | int | float]
    """An entry of the settings' `prices`."""


class RoutePriceChange(Input):
    provider: Label
    method: Label
    path: Label
    """The provider's own path, in which `*` is any text."""
    usd: str | int | float
    """For each call."""


class Published(Input):
    data: str
    """The text of genai-prices' published data file."""


@operation("GET", "/v1/prices", READERS, effect="reads")
def list_prices(context: Context, query: PricesQuery) -> Prices:
    """The prices in force."""
    with context.store.read() as tx:
        now = rules.current(tx).policy
        book = PriceBook(now.prices, "refuse", policy.catalog(tx), paths.data_dir())
    paid = skus.describe(_custom_skus(now), book.sku_overrides, query.model)
    wanted = (query.model or "").strip().lower()
    routes = [_route(key, nanos) for key, nanos in sorted(book.routes.items()) if wanted in key.lower()]
    media = media_rows.describe(book, query.model, tx.now)
    return Prices(book.as_of, model_rows.describe(book, query.model, tx.now), paid, routes, media)


@operation("PUT", "/v1/prices", ADMIN)
def set_price(context: Context, change: PriceChange) -> Prices:
    """Writes a price to the settings file, and so to the ledger."""
    name = printable(change.name)
    if route := _as_route(name):
        fix = command("prices", "route", *route.split(), "--usd", "N")
        raise invalid_input(f"this is a route, which is priced with: {fix}", "name")
    with context.store.read() as tx:
        custom = _custom_skus(rules.current(tx).policy)
    try:
        check_overrides({name: change.price})
        key = name.strip().lower()
        if "usd" in change.price:
            skus.check_name(key, custom)
        elif any(sku.key == key for sku in custom):
            raise ValueError(f"{name} is a paid API's SKU, which takes one price, as usd")
    except ValueError as error:
        raise invalid_input(printable(str(error)), "price") from None
    _write(context, name, change.price, lambda key: key.lower() == name.lower())
    return list_prices(context, PricesQuery(name))


@operation("PUT", "/v1/prices/routes", ADMIN)
def set_route_price(context: Context, change: RoutePriceChange) -> RoutePriceSet:
    """Allows a route that Brake cannot price, at one price for each call."""
    from brake.policy.providers import all_providers

    try:
        name = route_key(change.provider, change.method, re.sub(r"\{[^/{}]*\}", "*", change.path))
        nanos = read_overrides({name: {"usd": change.usd}}).routes[name]
    except ValueError as error:
        raise invalid_input(printable(str(error))) from None
    route = _route(name, nanos)
    with context.store.read() as tx:
        providers = all_providers(rules.current(tx).policy, context.settings).values()
    origins = [provider for provider in providers if provider.id == route.provider]
    if not origins:
        known = ", ".join(sorted({provider.id for provider in providers}))
        raise invalid_input(f"there is no {printable(route.provider, 60)}; use one of {known}", "provider")
    if route.path.startswith(f"/{origins[0].descriptor.prefix}/"):
        raise invalid_input(f"give the provider's own path, without /{origins[0].descriptor.prefix}", "path")
    listed = next(filter(None, (origin.listed(route.method, route.path) for origin in origins)), None)
    is_metered = listed is not None and "*" not in route.path
    if listed and is_metered and (listed.format == FREE or not origins[0].is_model_api):
        raise invalid_input(
            "Brake prices every call to this route itself, so a price would not be used", "path"
        )
    _write(context, name, {"usd": change.usd}, lambda key: _as_route(key) == name)
    return RoutePriceSet(route.provider, route.method, route.path, route.cost_micros, is_metered)


@operation("PUT", "/v1/prices/catalog", ADMIN)
def update_prices(context: Context, published: Published) -> Prices:
    """Replaces the table of list prices. Brake never fetches it unasked."""
    try:
        table = compile_published(published.data.encode())
    except ValueError as error:
        raise invalid_input(printable(str(error)), "data") from None
    with context.change("prices.update", "catalog") as tx:
        policy.put(tx, policy.CATALOG, msgspec.Raw(table))
    return list_prices(context, PricesQuery())


def _write(context: Context, name: str, price: Mapping[str, object], replaces: Callable[[str], bool]) -> None:
    def edit(document: dict[str, Any], enforced: Policy) -> None:
        kept = {key: old for key, old in enforced.prices.items() if not replaces(key)}
        document["prices"] = kept | {name: price}

    edit_section(context.store, context.settings_path, "prices", edit)
    with context.store.write() as tx:
        audit(tx, context.actor, "price.set", name, dict(price))


def _as_route(name: str) -> str:
    """The usual spelling of a route's name in the settings. Any other name gives nothing."""
    try:
        provider, method, path = name.split()
        return route_key(provider, method, path)
    except ValueError:
        return ""


def _route(key: str, nanos: int) -> RoutePrice:
    provider, method, path = key.split()
    return RoutePrice(provider, method, path, micros_up(nanos))


def _custom_skus(now: Policy) -> list[Sku]:
    return [sku for api in definition.stored(now) for sku in api.skus()]
