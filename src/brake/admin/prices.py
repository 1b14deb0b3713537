"""Looking up, overriding and updating prices."""

from typing import Any

import msgspec

from brake.admin.operation import ADMIN, READERS, Context, Input, Label, Output, operation
from brake.core import paths
from brake.core.errors import invalid_input
from brake.core.text import printable
from brake.ledger import policy, rules
from brake.ledger.policy import Policy
from brake.policy.adoption import adopt
from brake.policy.settings import file
from brake.pricing import PriceBook, PriceRow, check_overrides, compile_published, skus
from brake.pricing.skus import Sku, SkuRow
from brake.providers.apis import definition


class PricesQuery(Input):
    model: Label | None = None


class Prices(Output):
    as_of: str
    items: list[PriceRow]
    skus: list[SkuRow]
    """The paid APIs' prices."""


class PriceChange(Input):
    name: Label
    """PROVIDER/MODEL, or PROVIDER/SKU for a paid API."""
    price: dict[str, str | int | float]
    """An entry of the settings' `prices`."""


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
    return Prices(book.as_of, book.describe(query.model, tx.now), paid)


@operation("PUT", "/v1/prices", ADMIN)
def set_price(context: Context, change: PriceChange) -> Prices:
    """Writes a price to the settings file, and so to the ledger."""
    name = printable(change.name)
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
    with context.change("price.set", name, change.price) as tx:
        enforced = rules.current(tx).policy.prices

    def edit(document: dict[str, Any]) -> None:
        others = {key: price for key, price in enforced.items() if key.lower() != name.lower()}
        document["prices"] = others | {name: change.price}

    adopt(context.store, context.settings_path, file.edit(context.settings_path, edit), insist="prices")
    return list_prices(context, PricesQuery(name))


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


def _custom_skus(now: Policy) -> list[Sku]:
    return [sku for api in definition.stored(now) for sku in api.skus()]
