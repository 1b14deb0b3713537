"""Why a call to a model provider has no route, and the way on."""

import re

from brake.core.errors import BrakeError, unpriced
from brake.core.text import command, printable

_DOUBLED = re.compile(r"((?:/[^/]+){1,3})\1(?=/|$)")
_ID = re.compile(r"(?<=/)[^/:]*\d[^/:]*")
_VERSION = re.compile(r"v\d\w{0,8}")
_SHOWN = 120


def doubled_part(path: str) -> str:
    """What a client and its base URL have both added to a path, if anything."""
    found = _DOUBLED.search(path[:_SHOWN])
    return found[1] if found else ""


def wrong_address(provider: str, method: str, path: str, cause: str) -> BrakeError:
    message = (
        f"brake: {printable(method, 20)} {printable(path, _SHOWN)} is not a route of {provider}: {cause}."
    )
    return BrakeError("unknown_route", message, advice="Check the client's base URL.")


def no_route(provider: str, method: str, path: str) -> BrakeError:
    cause = f"Brake cannot meter {printable(method, 20)} {printable(path, _SHOWN)} on {provider}"
    return unpriced(cause, how_to_price(provider, method, path))


def how_to_price(provider: str, method: str, path: str) -> str:
    fix = command("prices", "route", provider, printable(method, 20), without_ids(path), "--usd", "N")
    return f"To allow it, give each call a price in USD: {fix}"


def without_ids(path: str) -> str:
    """The pattern that covers this route for any job or file."""
    return _ID.sub(lambda part: part[0] if _is_name(part) else "*", printable(path, 200))


def _is_name(part: re.Match[str]) -> bool:
    return bool(_VERSION.fullmatch(part[0])) or part.string.endswith(("/models/", "/model/"), 0, part.start())
