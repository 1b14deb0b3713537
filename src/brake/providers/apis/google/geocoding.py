"""The Geocoding API, which puts its errors under HTTP 200."""

import re

from msgspec import Struct

from brake.formats.base import Request
from brake.pricing.skus import Tariff
from brake.providers.apis.bill import Bill, Reply
from brake.providers.apis.google.rules import NOT_FOUND

# INVALID_REQUEST is not among them: a bad value is billed.
_UNBILLED = ("OVER_QUERY_LIMIT", "OVER_DAILY_LIMIT", "REQUEST_DENIED", "UNKNOWN_ERROR")
_XML_STATUS = re.compile(rb"<GeocodeResponse>\s*<status>(\w+)</status>")


class _Reply(Struct):
    status: str


def geocode(request: Request, tariff: Tariff) -> Bill:
    return Bill("geocoding", tariff["geocoding"], billed_errors=NOT_FOUND, is_error=_is_unbilled)


def _is_unbilled(reply: Reply) -> bool:
    if found := reply.read(_Reply):
        return found.status in _UNBILLED
    status = _XML_STATUS.search(reply.body[:200])
    return status is not None and status[1].decode() in _UNBILLED
