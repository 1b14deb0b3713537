"""The paid APIs' pricers and rules, under the names that their descriptors use."""

from collections.abc import Callable

from brake.formats.base import Request
from brake.pricing.skus import Tariff
from brake.providers.apis import exa, tavily
from brake.providers.apis.bill import Bill
from brake.providers.apis.google import geocoding, places, routes
from brake.providers.apis.google.rules import GoogleRules
from brake.providers.apis.rules import RequestRules

Pricer = Callable[[Request, Tariff], Bill]

RULES = {"": RequestRules(), "google": GoogleRules()}

_PRICERS: dict[str, Pricer] = {
    "exa.answer": exa.answer,
    "exa.contents": exa.contents,
    "exa.find_similar": exa.find_similar,
    "exa.search": exa.search,
    "google.autocomplete": places.autocomplete,
    "google.details": places.details,
    "google.geocode": geocoding.geocode,
    "google.matrix": routes.matrix,
    "google.nearby_search": places.nearby_search,
    "google.photo": places.photo,
    "google.route": routes.route,
    "google.text_search": places.text_search,
    "tavily.crawl": tavily.crawl,
    "tavily.extract": tavily.extract,
    "tavily.map": tavily.map_site,
    "tavily.search": tavily.search,
}


def pricer(name: str) -> Pricer:
    """`flat:SKU` charges one unit of that SKU for each request."""
    kind, _, sku = name.partition(":")
    if kind == "flat":
        return lambda request, tariff: Bill(sku, tariff[sku])
    return _PRICERS[name]
