"""Tavily, which bills in credits. Research is left out: it runs on after its reply, for up to 250 credits."""

from collections.abc import Callable
from decimal import Decimal

from msgspec import Raw, Struct
from msgspec.json import Decoder

from brake.core.charges import Charge
from brake.core.errors import invalid_request
from brake.core.money import ceil_div
from brake.formats.base import Request
from brake.formats.fields import Fields
from brake.pricing.skus import Tariff
from brake.providers.apis.bill import Bill, Reply, cost_of

_SKU = "credit"
_CHEAP_DEPTHS = ("basic", "fast", "ultra-fast")
_EXTRACTED_PER_CREDIT = 5
_MAPPED_PER_CREDIT = 10
_DEFAULT_PAGES = 50
_URLS: Decoder[str | list[str]] = Decoder(str | list[str])


class _Usage(Struct):
    credits: Decimal = Decimal(0)


class _Reply(Struct):
    results: list[Raw] | None = None
    usage: _Usage | None = None


def search(request: Request, tariff: Tariff) -> Bill:
    body = request.fields
    depth = body.string("search_depth")
    if not depth and body.flag("auto_parameters"):
        return _bill(tariff, 1, lambda _: 2, exact=False)
    credits = 1 if depth in ("", *_CHEAP_DEPTHS) else 2
    return _bill(tariff, 1, lambda _: credits)


def extract(request: Request, tariff: Tariff) -> Bill:
    body = request.fields
    urls = body.get("urls", _URLS)
    return _bill(tariff, len(urls) if urls and isinstance(urls, list) else 1, _extracting(body))


def map_site(request: Request, tariff: Tariff) -> Bill:
    body = request.fields
    return _bill(tariff, _limit(body), _mapping(body))


def crawl(request: Request, tariff: Tariff) -> Bill:
    body = request.fields
    limit, extracting = _limit(body), _extracting(body)
    mapped = _mapping(body)(limit)  # The reply lists the pages that were extracted, not all that were mapped.
    return _bill(tariff, limit, lambda pages: mapped + extracting(pages), exact=False)


def _extracting(body: Fields) -> Callable[[int], int]:
    rate = 1 if body.string("extract_depth") in ("", "basic") else 2
    return lambda pages: rate * ceil_div(pages, _EXTRACTED_PER_CREDIT)


def _mapping(body: Fields) -> Callable[[int], int]:
    rate = 2 if body.string("instructions") else 1
    return lambda pages: rate * ceil_div(pages, _MAPPED_PER_CREDIT)


def _limit(body: Fields) -> int:
    limit = body.whole("limit")
    if limit is not None and limit < 1:
        raise invalid_request("limit must be at least 1")
    return limit or _DEFAULT_PAGES


def _bill(tariff: Tariff, most_results: int, credits: Callable[[int], int], exact: bool = True) -> Bill:
    """`credits` gives the cost for a number of results: exactly, or without `exact` at most."""
    price = tariff[_SKU]

    def settle(reply: Reply) -> Charge | None:
        found = reply.read(_Reply) or _Reply()
        # Tavily reports 0 until a block of pages is full, and bills the block then.
        if found.usage and (cost := cost_of(found.usage.credits, price)):
            return Charge(cost)
        if found.results is None:
            return None
        return Charge(credits(len(found.results)) * price, estimated=not exact)

    return Bill(_SKU, credits(most_results) * price, settle)
