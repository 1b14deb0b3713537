"""`brake prices`."""

from typing import Any

import click

from brake.admin import prices as operations
from brake.admin.prices import PriceChange, Prices, PricesQuery, Published, RoutePriceChange
from brake.cli.access import refuse_inside_session, run
from brake.cli.options import json_flag
from brake.cli.output import print_json, print_table, say
from brake.core.errors import BrakeError
from brake.core.money import amount_text
from brake.core.text import command, printable
from brake.pricing import PUBLISHED_URL, PriceRow

_MOST_BYTES = 8 * 1024 * 1024
_FIELDS = {
    "cache_read": "cacheRead",
    "cache_write": "cacheWrite",
    "cache_write_1h": "cacheWrite1h",
    "max_output": "maxOutput",
}


class _ShowByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        named = args and args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if named else ["show", *args])


@click.group(cls=_ShowByDefault)
def prices() -> None:
    """Show, override and update prices. `brake prices [MODEL]` is short for `prices show`."""


@prices.command()
@click.argument("model", required=False)
@json_flag
def show(model: str | None, as_json: bool) -> None:
    """Show prices: all, or those whose name matches MODEL."""
    found = run(operations.list_prices, PricesQuery(model))
    if model and not (found.items or found.skus or found.routes or found.media):
        mend = command(
            "prices", "set", model if "/" in model else f"PROVIDER/{model}", "--input", "N", "--output", "N"
        )
        raise BrakeError("not_found", f"No price matches {printable(model)}.", advice=f"Add one with: {mend}")
    _print(found, as_json)


@prices.command("set")
@click.argument("name", metavar="PROVIDER/MODEL")
@click.option("--input", metavar="USD", help="For a million input tokens.")
@click.option("--output", metavar="USD", help="For a million output tokens.")
@click.option("--cache-read", metavar="USD", help="For a million tokens read from the cache.")
@click.option("--cache-write", metavar="USD", help="For a million tokens written to the cache.")
@click.option("--cache-write-1h", metavar="USD", help="The same, for the long-lived cache.")
@click.option("--context", type=click.IntRange(1), help="The context window, in tokens.")
@click.option("--max-output", type=click.IntRange(1), help="The longest reply, in tokens.")
@click.option("--usd", metavar="USD", help="For a paid API, named PROVIDER/SKU: the price of one unit.")
@json_flag
def set_(name: str, as_json: bool, **values: Any) -> None:
    """Give a model or a paid API a price of your own, in the settings file.

    A `*` in MODEL stands for any text, as in 'office/llama-*'. An exact name wins, then the longest pattern.
    """
    price = {_FIELDS.get(key, key): _as_typed(value) for key, value in values.items() if value is not None}
    _print(run(operations.set_price, PriceChange(name, price)), as_json)


@prices.command()
@click.argument("provider")
@click.argument("method")
@click.argument("path")
@click.option("--usd", "amount", metavar="USD", required=True, help="What to charge for each call.")
@json_flag
def route(provider: str, method: str, path: str, amount: str, as_json: bool) -> None:
    """Allow a route that Brake cannot price, at one price for each call.

    PATH is the provider's own, such as /v1/batches, and a `*` in it stands for any text. Brake cannot check
    the price against the bill, so such calls are open-ended and their charges are estimates.
    """
    done = run(operations.set_route_price, RoutePriceChange(provider, method, path, _as_typed(amount)))
    if as_json:
        return print_json(done)
    price = amount_text(done.cost_micros)
    which = " that Brake cannot meter" if done.metered else ""
    say(f"Each {done.method} {done.path} on {done.provider}{which} now counts as {price}.")


@prices.command()
@click.option("--url", default=PUBLISHED_URL, help="A mirror of genai-prices' data file.")
@json_flag
def update(url: str, as_json: bool) -> None:
    """Fetch the latest list prices that genai-prices has published."""
    from brake.core.download import download

    refuse_inside_session()
    try:
        data = download(url, _MOST_BYTES + 1)
    except BrakeError as error:
        message = f"The prices could not be fetched, and are unchanged: {error.message}"
        raise BrakeError("failed", message, advice=error.advice) from None
    if len(data) > _MOST_BYTES:
        raise BrakeError("failed", f"The price data is over the limit of {_MOST_BYTES >> 20} MB.")
    found = run(operations.update_prices, Published(data.decode(errors="replace")))
    print_json(found) if as_json else say(f"Prices are as of {found.as_of}.")


def _as_typed(value: str | int) -> str | int | float:
    """A plain number goes into the file as one, if that loses nothing."""
    text = str(value)
    if text.isdecimal():
        return int(text)
    return float(text) if text.replace(".", "", 1).isdecimal() and len(text) < 15 else text


def _print(found: Prices, as_json: bool) -> None:
    if as_json:
        return print_json(found)
    tables = (
        (found.items, _print_models),
        (found.media, _print_media),
        (found.skus, _print_skus),
        (found.routes, _print_routes),
    )
    for index, print_rows in enumerate(printer for rows, printer in tables if rows):
        if index:
            say("")
        print_rows(found)


def _print_media(found: Prices) -> None:
    rows = ((f"{r.provider}/{r.model}", _plain(r.usd), r.unit, r.source, r.date) for r in found.media)
    print_table(("Images and sound", "USD", "For each", "Source", "Date"), rows)


def _print_skus(found: Prices) -> None:
    rows = ((f"{r.provider}/{r.sku}", _plain(r.usd), r.unit, r.source, r.date) for r in found.skus)
    print_table(("Paid API", "USD", "For each", "Source", "Date"), rows)


def _print_routes(found: Prices) -> None:
    rows = ((f"{r.provider} {r.method} {r.path}", amount_text(r.cost_micros)) for r in found.routes)
    print_table(("Route", "For each call"), rows, right=("For each call",))


def _plain(usd: float) -> str:
    return f"{usd:.9f}".rstrip("0").rstrip(".")


def _print_models(found: Prices) -> None:
    rates = ("Input", "Output", "Cache read", "Cache write", "1h write")
    print_table(
        ("Model", *rates, "Context", "Max output", "Source", "Date"),
        (
            (
                f"{row.provider}/{row.model}",
                *(
                    f"{usd:g}"
                    for usd in (row.input_usd, row.output_usd, row.cache_read_usd, row.cache_write_usd)
                ),
                *(f"{row.cache_write_1h_usd:g}", row.context, row.max_output, _source(row), row.date),
            )
            for row in found.items
        ),
        right=(*rates, "Context", "Max output"),
    )
    say("USD for a million tokens, at the standard tier and for a short prompt.")
    if any(row.derived for row in found.items):
        say("A derived price is another list's, with this host's premium, as the host's own list lacks it.")


def _source(row: PriceRow) -> str:
    if not row.derived:
        return row.source
    return f"derived from {row.derived}" + (" (an estimate)" if row.uncertain else "")
