"""Paths that come from a wrong base URL. They get a 404 that says so, since STOP is about money."""

import re

from brake.core.errors import BrakeError
from brake.core.text import printable

_DOUBLED = re.compile(r"((?:/[^/]+){1,3})\1(?=/|$)")
_SHOWN = 120


def doubled_part(path: str) -> str:
    """What a client and its base URL have both added to a path, if anything."""
    found = _DOUBLED.search(printable(path, _SHOWN))
    return found[1] if found else ""


def wrong_address(provider: str, method: str, path: str, cause: str) -> BrakeError:
    route = f"{printable(method, 20)} {printable(path, _SHOWN)}"
    message = f"brake: {route} is not a route of {provider}: {cause}."
    return BrakeError("unknown_route", message, advice="Check the client's base URL.")
