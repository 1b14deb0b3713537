"""Exa, which states each call's cost. Agent runs and monitors are left out: they spend after their reply."""

from decimal import Decimal

from msgspec import Raw, Struct
from msgspec.json import Decoder

from brake.core.charges import Charge
from brake.core.errors import invalid_request
from brake.core.money import DOLLAR
from brake.formats.base import Request
from brake.formats.fields import Fields
from brake.pricing.skus import Tariff
from brake.providers.apis.bill import Bill, Reply, cost_of

_TYPES = ("auto", "fast", "instant", "lite", "neural", "deep-lite", "deep", "deep-reasoning")
_INCLUDED_RESULTS = 10
_URLS: Decoder[str | list[Raw]] = Decoder(str | list[Raw])


class _Cost(Struct):
    total: Decimal


class _Reply(Struct, rename="camel"):
    cost_dollars: _Cost
    results: list[Raw] | None = None


def search(request: Request, tariff: Tariff) -> Bill:
    body = request.fields
    return _results(body, tariff, body.string("type") or "auto")


def find_similar(request: Request, tariff: Tariff) -> Bill:
    """It has no list price, so it is held as the dearest search."""
    return _results(request.fields, tariff, "")


def _results(body: Fields, tariff: Tariff, kind: str) -> Bill:
    sku = max((f"search.{each}" for each in ([kind] if kind in _TYPES else _TYPES)), key=tariff.__getitem__)
    results = _count(body, "numResults") or _INCLUDED_RESULTS
    contents = body.raw("contents")
    # Old clients put the contents' options at the top.
    options = body.child("contents") if contents is not None and bytes(contents)[:1] == b"{" else body
    summaries = _wants(options, "summary") or _wants(body, "summary")
    pages = results * (summaries + _count(options, "subpages") * _content_types(options))
    return _bill(body, tariff, {sku: 1, "result": max(0, results - _INCLUDED_RESULTS), "contents": pages})


def contents(request: Request, tariff: Tariff) -> Bill:
    body = request.fields
    named = (body.get(name, _URLS) or [] for name in ("urls", "ids"))
    urls = max(1, sum(1 if isinstance(each, str) else len(each) for each in named))
    return _bill(body, tariff, {"contents": urls * (1 + _count(body, "subpages")) * _content_types(body)})


def answer(request: Request, tariff: Tariff) -> Bill:
    return _bill(request.fields, tariff, {"answer": 1})


def _content_types(options: Fields) -> int:
    """Text is the default, so it counts unless it is switched off."""
    text = "text" not in options or _wants(options, "text")
    return max(1, text + _wants(options, "highlights") + _wants(options, "summary"))


def _wants(options: Fields, name: str) -> bool:
    return options.raw(name) not in (None, Raw(b"false"))


def _count(options: Fields, name: str) -> int:
    count = options.whole(name) or 0
    if count < 0:
        raise invalid_request(f"{name} is negative")
    return count


def _bill(body: Fields, tariff: Tariff, units: dict[str, int]) -> Bill:
    """The first of `units` names the call. A price of the user's outranks the cost that Exa states."""
    hold = sum(tariff[sku] * count for sku, count in units.items())
    is_own = any(count and tariff.own(sku) is not None for sku, count in units.items())
    return Bill(next(iter(units)), hold, None if is_own else _stated, streamed=bool(body.flag("stream")))


def _stated(reply: Reply) -> Charge | None:
    found = reply.read(_Reply)
    if found is None or (cost := cost_of(found.cost_dollars.total, DOLLAR)) is None:
        return None
    return Charge(cost) if cost or found.results == [] else None
