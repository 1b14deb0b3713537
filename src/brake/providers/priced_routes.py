"""The routes that Brake cannot price: the user's price for one, or the refusal that asks for it."""

import re
from collections.abc import Callable, Iterable

from brake.core.errors import BrakeError, unpriced
from brake.core.text import command, printable
from brake.formats.base import Outbound, Quote, Request
from brake.formats.flat import FlatQuote
from brake.pricing import PriceBook

_ID = re.compile(r"(?<=/)(?!v\d\w{0,8}/)(?<!/models/)(?<!/model/)[^/:\d]*+\d[^/:]*")
_ASKS_FOR_STREAM = re.compile(rb'"stream"\s*:\s*true|name="stream"\r\n\r\ntrue')


def quote(
    provider: str, request: Request, paths: Iterable[str], prices: PriceBook, outbound: Callable[[], Outbound]
) -> Quote | None:
    """`paths` are the ways to write the call's path. None if the user has priced none of them."""
    for path in paths:
        if (nanos := prices.route_price(provider, request.method, path)) is not None:
            return FlatQuote(
                f"{request.method} {_without_ids(path)}", nanos, outbound(), asks_for_stream(request)
            )
    return None


def asks_for_stream(request: Request) -> bool:
    """For a route whose format Brake doesn't read."""
    in_query = ("alt", "sse") in request.query or ("stream", "true") in request.query
    return in_query or bool(_ASKS_FOR_STREAM.search(request.body))


def no_route(provider: str, method: str, path: str) -> BrakeError:
    cause = f"Brake cannot meter {printable(method, 20)} {printable(path, 120)} on {provider}"
    return unpriced(cause, how_to_price(provider, method, path))


def how_to_price(provider: str, method: str, path: str) -> str:
    fix = command("prices", "route", provider, printable(method, 20), _without_ids(path), "--usd", "N")
    return f"To allow it, give each call a price in USD: {fix}"


def _without_ids(path: str) -> str:
    """The pattern that covers this route for any job or file."""
    return _ID.sub("*", printable(path, 200))
