"""A plan's own 429 goes to the client as it came, with a mark by which a session can pause on it."""

from collections.abc import Mapping
from typing import Annotated

import msgspec

from brake.core.errors import BrakeError
from brake.core.text import printable
from brake.ledger import messages, quotas

HEADER = "X-Brake-Quota-Reached"

_Number = Annotated[int, msgspec.Meta(ge=0, lt=10**13)]
_Mark = tuple[str, str, _Number, _Number]


def mark(provider: str, window: str, used_basis_points: int, resets_at: int) -> str:
    return msgspec.json.encode((provider, window, used_basis_points, resets_at)).decode()


def refusal_in(headers: Mapping[str, str]) -> BrakeError | None:
    """The `quota_reached` that a reply stands for, if it is marked."""
    if HEADER not in headers:
        return None
    try:
        provider, window, used, resets_at = msgspec.json.decode(headers[HEADER], type=_Mark)
    except (msgspec.DecodeError, UnicodeError):
        return None
    return messages.quota_reached(
        printable(provider, 40), printable(window, 40), quotas.percent(used), resets_at, 0
    )
