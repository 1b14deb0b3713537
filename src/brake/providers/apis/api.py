"""A paid API: a table of priced endpoints, and links that lead back to Brake."""

import re
from collections.abc import Mapping

import msgspec

from brake.core.charges import Demand
from brake.core.errors import invalid_request, unpriced
from brake.core.ids import KEY_PREFIX
from brake.core.text import printable
from brake.formats.base import Meter, Outbound, Quote, Request
from brake.formats.digests import digest
from brake.formats.free import FreeQuote
from brake.pricing import PriceBook
from brake.pricing.skus import Tariff
from brake.providers import priced_routes
from brake.providers.apis import links
from brake.providers.apis.bill import Bill, BillMeter
from brake.providers.apis.registry import RULES, pricer
from brake.providers.descriptor import FREE, Descriptor, Endpoint
from brake.providers.provider import Provider
from brake.providers.setup import Setup

_MEGABYTE = 1024 * 1024
_WHOLE_KEY = re.compile(rf"{KEY_PREFIX}[A-Za-z0-9]{{22}}".encode())


class PaidApi(Provider):
    def __init__(self, descriptor: Descriptor, setup: Setup, environ: Mapping[str, str]) -> None:
        super().__init__(descriptor, setup, environ)
        self.rules = RULES[descriptor.request_rules]

    def quote(self, request: Request, prices: PriceBook) -> Quote:
        found = self.find(request.method, request.path)
        if found is None:
            return self._unlisted(request, prices)
        self._refuse_brake_key(request)
        self.rules.check(request)
        if found[0].format == FREE:
            return FreeQuote(Outbound(request.path, request.body))
        tariff = Tariff(self.price_namespace, prices.sku_overrides)
        return _BillQuote(self, request, self.bill(found[0], request, tariff))

    def bill(self, endpoint: Endpoint, request: Request, tariff: Tariff) -> Bill:
        return pricer(endpoint.format)(request, tariff)

    def how_to_price(self) -> str:
        routes = ", ".join(f"{endpoint.method} {endpoint.path}" for endpoint in self.descriptor.endpoints)
        return f"Brake prices {routes}. The user can price other routes with: brake custom-apis add FILE"

    def rewrite_reply(self, body: bytes, proxy_url: str) -> bytes:
        origins = self.descriptor.link_origins
        if origins is None:
            return body
        return links.rewrite(
            body,
            (self.base_url, *origins),
            proxy_url,
            lambda path: self.find("GET", path) is not None,
            self.key_parameters,
        )

    def _unlisted(self, request: Request, prices: PriceBook) -> Quote:
        method, path = request.method, request.path
        flat = priced_routes.quote(self.id, request, [path], prices, lambda: Outbound(path, request.body))
        if flat is None:
            cause = f"{printable(method, 20)} {printable(path, 120)} on {self.id} has no price"
            raise unpriced(
                cause, f"{self.how_to_price()}. {priced_routes.how_to_price(self.id, method, path)}"
            )
        self._refuse_brake_key(request)
        self.rules.check(request)
        return flat

    def _refuse_brake_key(self, request: Request) -> None:
        url = " ".join([request.path, *(part for pair in request.query for part in pair)])
        if _WHOLE_KEY.search(request.body) or _WHOLE_KEY.search(url.encode(errors="replace")):
            raise invalid_request(
                f"the request has a Brake key where {self.id} would get it; send it in X-Brake-Key."
            )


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
        return digest([api.id, request.method, request.path, body, *query, *sorted(api.rules.mask(request))])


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
