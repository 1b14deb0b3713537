"""An API that the user has defined, priced per request or at the cost that it reports."""

import re
from decimal import Decimal, InvalidOperation
from functools import lru_cache, partial
from math import ceil
from typing import Any

from msgspec.json import Decoder

from brake.core.charges import Charge
from brake.core.errors import invalid_request
from brake.core.text import command
from brake.formats.base import Request
from brake.pricing.skus import Tariff
from brake.providers.apis.api import PaidApi
from brake.providers.apis.bill import Bill, Reply, cost_of
from brake.providers.apis.definition import CustomApi, HeaderAuth, QueryAuth, Reported
from brake.providers.apis.rules import RequestRules
from brake.providers.builtin.paid_apis import paid_api
from brake.providers.descriptor import MAX_BODY, Auth, Descriptor, Endpoint
from brake.providers.setup import Setup

_EXACT_JSON = Decoder(float_hook=Decimal)


class _NoMethodOverride(RequestRules):
    def check(self, request: Request) -> None:
        if any(name == "_method" for name, _ in request.query):
            raise invalid_request("the query parameter _method would run another route than the one priced.")


class Custom(PaidApi):
    def __init__(self, definition: CustomApi, setup: Setup) -> None:
        super().__init__(_descriptor(definition), setup, {})
        self._definition = definition
        self.rules = _NoMethodOverride()

    def how_to_price(self) -> str:
        return f"The user can add the route with: {command('custom-apis', 'update', self.id, 'FILE')}"

    def pattern(self, path: str) -> re.Pattern[str]:
        return _loosely(path)

    def bill(self, endpoint: Endpoint, request: Request, tariff: Tariff) -> Bill:
        route = self._definition.routes[self.descriptor.endpoints.index(endpoint)]
        own, pricing = tariff.own(route.name), route.pricing
        price = route.nanos if own is None else own
        bill = Bill(route.name, price, timeout_billed=self._definition.timeout_billed)
        if self._definition.billed == "all":
            bill.billed_errors = range(300, 1000)
        if isinstance(pricing, Reported):
            bill.hold, bill.settle = ceil(pricing.most_units * price), partial(_reported, pricing, price)
        return bill


def _descriptor(api: CustomApi) -> Descriptor:
    endpoints = (Endpoint(route.method, route.path, "custom") for route in api.routes)
    descriptor = paid_api(api.id, api.origin, *endpoints)._replace(
        prefix=f"custom/{api.id}",
        max_body=MAX_BODY,
        silence_seconds=api.timeout_sec,
        link_origins=(api.origin,),
    )
    if isinstance(api.auth, HeaderAuth):
        name = api.auth.name.lower()
        return descriptor._replace(auth=Auth("header", name, api.auth.value_prefix), key_headers=(name,))
    if isinstance(api.auth, QueryAuth):
        return descriptor._replace(auth=Auth("query", api.auth.name, ""), key_parameters=(api.auth.name,))
    return descriptor._replace(auth=Auth("none"), needs_key=False)


@lru_cache(maxsize=4096)
def _loosely(path: str) -> re.Pattern[str]:
    """Many servers ignore case, a last slash and `;parameters`, so none of them may reach a cheaper route."""
    return re.compile(f"(?i){''.join(_segment(each) for each in path.split('/') if each)}/?")


def _segment(glob: str) -> str:
    if glob == "**":
        return "(?:/.*)?"
    if glob == "*":
        return "/[^/]+"
    # Atomic, or a path full of semicolons would take exponential time to fail.
    return "/(?>" + re.escape(glob).replace(r"\*", "[^/]*") + "(?:;[^/]*+)?(?=/|$))"


def _reported(pricing: Reported, price: int, reply: Reply) -> Charge | None:
    stated = reply.headers.get(pricing.header) if pricing.header else _at(pricing.steps, reply.body)
    if isinstance(stated, bool) or not isinstance(stated, str | int | Decimal):
        return None
    try:
        cost = cost_of(Decimal(stated), price)
    except InvalidOperation:
        return None
    return None if cost is None else Charge(cost)


def _at(steps: list[str], body: bytes) -> Any:
    try:
        value = _EXACT_JSON.decode(body)
        for step in steps:
            value = value[int(step)] if isinstance(value, list) else value[step]
    except (ValueError, ArithmeticError, LookupError, TypeError, RecursionError):
        return None
    return value
