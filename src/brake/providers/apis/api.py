"""What the paid APIs share: a table of endpoints, a place for the key, and links that lead back to Brake."""

import re
from collections.abc import Callable, MutableMapping, Sequence
from typing import NamedTuple

import msgspec

from brake.core.charges import Demand
from brake.core.errors import invalid_request, unpriced
from brake.core.ids import KEY_PREFIX
from brake.core.text import printable
from brake.formats.base import Meter, Outbound, Query, Quote, Request
from brake.formats.digests import digest
from brake.pricing import PriceBook
from brake.pricing.skus import Tariff
from brake.providers.apis import links
from brake.providers.apis.bill import Bill, BillMeter
from brake.providers.base import Provider
from brake.providers.origin import FreeQuote

Pricer = Callable[[Request, Tariff], Bill]

# For APIs that crawl or reason before they send a byte. Their own SDKs wait this long.
SLOW_SILENCE_SECONDS = 150
_MEGABYTE = 1024 * 1024
_WHOLE_KEY = re.compile(rf"{KEY_PREFIX}[A-Za-z0-9]{{22}}".encode())
_LITERAL = re.compile(r"[^*]+")


class Endpoint(NamedTuple):
    method: str
    path: str
    """`*` stands for any text within a segment."""
    price: Pricer | None
    """None for a route that never bills."""


class PaidApi(Provider):
    endpoints: Sequence[Endpoint]
    """The first that matches a request prices it."""
    max_body = _MEGABYTE
    key_headers: Sequence[str] = ()
    key_parameters: Sequence[str] = ()
    key_prefix = ""
    """What goes before the key in its header, as in "Bearer "."""
    link_origins: Sequence[str] | None = None
    """For an API whose replies link to its own routes: the origins that they name, beside `base_url`."""

    def quote(self, request: Request, prices: PriceBook) -> Quote:
        endpoint = self._find(request.method, request.path)
        if endpoint is None:
            route = f"{printable(request.method, 20)} {printable(request.path, 120)}"
            raise unpriced(f"{route} on {self.id} has no price", self.how_to_price())
        self.check(request)
        if endpoint.price is None:
            return FreeQuote(Outbound(request.path, request.body))
        return _BillQuote(self, request, endpoint.price(request, Tariff(self.id, prices.sku_overrides)))

    def check(self, request: Request) -> None:
        """Refuses a request that must not be sent as it is."""
        url = " ".join([request.path, *(part for pair in request.query for part in pair)])
        if _WHOLE_KEY.search(request.body) or _WHOLE_KEY.search(url.encode(errors="replace")):
            raise invalid_request(
                f"the request has a Brake key where {self.id} would get it; send it in X-Brake-Key."
            )

    def how_to_price(self) -> str:
        routes = ", ".join(f"{endpoint.method} {endpoint.path}" for endpoint in self.endpoints)
        return f"Brake prices {routes}. The user can price other routes with: brake custom-apis add FILE"

    def authorize(self, secret: str, headers: MutableMapping[str, str], query: Query) -> None:
        """The key goes in the first of `key_headers`, or with none in the first of `key_parameters`."""
        query[:] = [(name, value) for name, value in query if name not in self.key_parameters]
        if self.key_headers:
            headers[self.key_headers[0]] = self.key_prefix + secret
        elif self.key_parameters:
            query.append((self.key_parameters[0], secret))

    def rewrite_reply(self, body: bytes, proxy_url: str) -> bytes:
        if self.link_origins is None:
            return body
        return links.rewrite(
            body,
            (self.base_url, *self.link_origins),
            proxy_url,
            lambda path: self._find("GET", path) is not None,
            self.key_parameters,
        )

    def mask(self, request: Request) -> list[str]:
        """What the request asks for in its headers."""
        return []

    def pattern(self, path: str) -> str:
        return _LITERAL.sub(lambda text: re.escape(text[0]), path).replace("*", "[^/]+")

    def _find(self, method: str, path: str) -> Endpoint | None:
        for endpoint in self.endpoints:
            if endpoint.method in (method, "*") and re.fullmatch(self.pattern(endpoint.path), path):
                return endpoint
        return None


def flat(sku: str) -> Pricer:
    """One unit for each request."""
    return lambda request, tariff: Bill(sku, tariff[sku])


class _BillQuote(Quote):
    def __init__(self, api: PaidApi, request: Request, bill: Bill) -> None:
        self._api = api
        self._request = request
        self._bill = bill
        self.model = bill.sku
        self.demand = Demand(bill.hold)
        self.streamed = bill.streamed

    def outbound(self, limit: int) -> Outbound:
        return Outbound(self._request.path, self._request.body)

    def meter(self, limit: int) -> Meter:
        return BillMeter(self._bill)

    def fingerprint(self) -> int:
        api, request = self._api, self._request
        query = sorted(f"{name}={value}" for name, value in request.query if name not in api.key_parameters)
        body = _canonical(request.body, api.key_field)
        return digest([api.id, request.method, request.path, body, *query, *sorted(api.mask(request))])


def _canonical(body: bytes, key_field: str) -> bytes:
    """JSON with its keys in order and no credential. Any other body stands as it is."""
    if len(body) > _MEGABYTE:
        return body
    try:
        value = msgspec.json.decode(body)
        if isinstance(value, dict):
            value.pop(key_field, None)
        return msgspec.json.encode(value, order="sorted")
    except (ValueError, RecursionError):
        return body
