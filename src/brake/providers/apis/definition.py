"""A custom API's definition, as users write it and as the ledger stores it."""

import re
from decimal import Decimal
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from brake.core.errors import invalid_input
from brake.core.loopback import is_loopback
from brake.core.money import DOLLAR, parse_usd
from brake.core.text import printable
from brake.core.urls import check_base_url
from brake.ledger.policy import Policy
from brake.pricing.skus import Sku
from brake.providers.descriptor import API_SILENCE_SECONDS, MODEL_SILENCE_SECONDS

DOCUMENT = "custom_apis"
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "*")
MOST_PER_REQUEST = 10_000 * DOLLAR

Text = Annotated[str, Meta(max_length=200)]
Number = int | float | Text

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}")
_TOKEN = re.compile(r"[A-Za-z0-9_.\[\]-]+")
_RESERVED_HEADER = re.compile(r"x-brake-.*|host|content-.*|transfer-encoding|connection|.*[][].*", re.I)
_PATH = re.compile(r"(?:/(?!\.\.?(?:/|$))(?:\*\*|[^/*]*\*[^/*]*|[^/*]+))*/?")
_JSON_PATH = re.compile(r"(?:\$\.?)?((?:[^\s.$*\[\]]+|\[\d+\])(?:\.[^\s.*\[\]]+|\[\d+\])*)")
_UNITS = re.compile(r"\d{1,12}(?:\.\d{1,12})?", re.ASCII)


class _Part(Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    pass


class HeaderAuth(_Part, tag_field="type", tag="header"):
    name: Text
    value_prefix: Text = ""


class QueryAuth(_Part, tag_field="type", tag="query"):
    name: Text


class NoAuth(_Part, tag_field="type", tag="none"):
    pass


class PerRequest(_Part, tag_field="model", tag="perRequest"):
    usd: Number


class Reported(_Part, tag_field="model", tag="reported"):
    """The reply states a number of units, in `header` or at `jsonPath`. `maxPerRequest` is in units too."""

    usd_per_unit: Number
    max_per_request: Number
    header: Text = ""
    json_path: Text = ""

    @property
    def most_units(self) -> Decimal:
        return Decimal(str(self.max_per_request))

    @property
    def steps(self) -> list[str]:
        found = _JSON_PATH.fullmatch(self.json_path)
        return re.findall(r"[^.\[\]]+", found[1]) if found else []


class CustomRoute(_Part):
    method: Text
    path: Text
    pricing: PerRequest | Reported
    sku: Text = ""

    @property
    def name(self) -> str:
        return self.sku or f"{self.method} {self.path}"

    @property
    def nanos(self) -> int:
        """For one request, or for one reported unit."""
        pricing = self.pricing
        return parse_usd(pricing.usd if isinstance(pricing, PerRequest) else pricing.usd_per_unit)


class CustomApi(_Part):
    id: Text
    origin: Text
    auth: HeaderAuth | QueryAuth | NoAuth
    routes: Annotated[list[CustomRoute], Meta(min_length=1, max_length=100)]
    name: Text = ""
    billed: Literal["2xx", "all"] = "2xx"
    timeout_billed: bool = True
    timeout_sec: Annotated[int, Meta(ge=1, le=MODEL_SILENCE_SECONDS)] = API_SILENCE_SECONDS
    proxy_path: Annotated[Text, Meta(description="Set by Brake")] = ""

    def skus(self) -> list[Sku]:
        units = {PerRequest: "request", Reported: "reported unit"}
        skus = (Sku(self.id, it.name, it.nanos, units[type(it.pricing)], "custom API") for it in self.routes)
        return list(dict.fromkeys(skus))


def stored(policy: Policy) -> list[CustomApi]:
    return policy.get(DOCUMENT, list[CustomApi], [])


def tidy(api: CustomApi) -> None:
    """Puts a definition in its stored form. Raises `invalid_input`, naming the field, if it cannot work."""
    api.id = api.id.strip()
    if not _ID.fullmatch(api.id):
        raise invalid_input("must be up to 128 ASCII letters and digits, with . _ or - after the first", "id")
    api.name, api.proxy_path = printable(api.name).strip(), f"/custom/{api.id}"
    try:
        api.origin = _origin(api.origin)
    except ValueError as error:
        raise invalid_input(str(error), "origin") from None
    _tidy_auth(api.auth)
    prices: dict[str, int] = {}
    for place, route in enumerate(api.routes):
        where = f"routes[{place}]"
        _tidy_route(route, where)
        _tidy_pricing(route.pricing, f"{where}.pricing")
        if prices.setdefault(route.name.lower(), route.nanos) != route.nanos:
            raise invalid_input(f"{route.name} has another price in an earlier route", where)


def _origin(text: str) -> str:
    url = check_base_url(text)
    parts = urlsplit(url)
    if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
        raise ValueError("must be https://, or the key would travel in the clear; http:// is for localhost")
    if not url.isascii():
        raise ValueError("must be plain ASCII")
    return url


def _tidy_auth(auth: HeaderAuth | QueryAuth | NoAuth) -> None:
    if isinstance(auth, NoAuth):
        return
    auth.name = auth.name.strip()
    if not _TOKEN.fullmatch(auth.name):
        raise invalid_input("must be a name such as X-Api-Key or api_key", "auth.name")
    if isinstance(auth, HeaderAuth):
        if _RESERVED_HEADER.fullmatch(auth.name):
            raise invalid_input("is a header that cannot carry a key", "auth.name")
        if not re.fullmatch(r"[ -~]{0,100}", auth.value_prefix):
            raise invalid_input("must be up to 100 characters of plain ASCII", "auth.valuePrefix")
        if auth.name.lower() == "authorization" and auth.value_prefix.isalpha():
            auth.value_prefix += " "  # A scheme, such as Bearer, always has a space after it.


def _tidy_route(route: CustomRoute, where: str) -> None:
    route.method, route.path = route.method.strip().upper(), route.path.strip()
    route.sku = printable(route.sku).strip()
    if route.method not in METHODS:
        raise invalid_input(f"must be one of {', '.join(METHODS)}", f"{where}.method")
    path = route.path
    is_plain = path.isprintable() and not re.search(r"[\s?#%\\{}]|/:", path)
    if not (path and is_plain and _PATH.fullmatch(path) and path.count("**") <= 1):
        raise invalid_input(
            "must be a path such as /v1/items/*, with no query; * stands for text within a segment, "
            "once in each, and one ** for any number of segments",
            f"{where}.path",
        )


def _tidy_pricing(pricing: PerRequest | Reported, where: str) -> None:
    if isinstance(pricing, PerRequest):
        pricing.usd = _dollars(pricing.usd, f"{where}.usd")
        return
    pricing.usd_per_unit = _dollars(pricing.usd_per_unit, f"{where}.usdPerUnit")
    pricing.header, pricing.json_path = pricing.header.strip(), pricing.json_path.strip()
    if bool(pricing.header) == bool(pricing.json_path):
        raise invalid_input("needs either header or jsonPath, to say where the reply states its cost", where)
    if pricing.header and not _TOKEN.fullmatch(pricing.header):
        raise invalid_input("must be a header's name", f"{where}.header")
    if pricing.json_path and not (pricing.json_path.isprintable() and pricing.steps):
        raise invalid_input("must be a path such as usage.credits or $.items[0].cost", f"{where}.jsonPath")
    most = pricing.max_per_request = _digits(pricing.max_per_request)
    if not (_UNITS.fullmatch(most) and pricing.most_units):
        problem = "must be the most units that one call can report, as a plain number above 0"
        raise invalid_input(problem, f"{where}.maxPerRequest")
    if pricing.most_units * parse_usd(pricing.usd_per_unit) > MOST_PER_REQUEST:
        raise invalid_input("comes to more than $10,000 for one request", f"{where}.maxPerRequest")


def _dollars(amount: Number, field: str) -> str:
    """As a string of digits, which JSON carries exactly."""
    text = _digits(amount)
    try:
        nanos = parse_usd(text)
    except ValueError as error:
        raise invalid_input(printable(str(error)), field) from None
    if re.search(r"\.\d{9}0*[1-9]", text):
        raise invalid_input("has more than nine decimals; round it up", field)
    if nanos > MOST_PER_REQUEST:
        raise invalid_input("is more than $10,000", field)
    return format((Decimal(nanos) / DOLLAR).normalize(), "f")


def _digits(number: Number) -> str:
    return number.strip() if isinstance(number, str) else format(Decimal(str(number)), "f")
