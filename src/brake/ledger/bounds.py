"""The limits on what the ledger stores, so that no number or name can make a record that fails to write.

Whatever comes from a request or a reply passes through here first. Both stores keep 64-bit integers and
valid UTF-8 without NUL, and PostgreSQL takes about 2,700 bytes in one index entry.
"""

from functools import lru_cache

from msgspec.structs import astuple

from brake.core.charges import Charge
from brake.core.money import DOLLAR
from brake.core.scopes import Payer
from brake.core.text import printable

MOST_PER_CALL = 1_000_000 * DOLLAR
"""A larger hold is refused, and a larger charge is recorded as this."""
MOST_TOKENS = 10**10
CEILING = 2**62 - 1
"""Where sums stop. It is above every cap, and two such sums add up within 64 bits."""

NAME_BYTES = 128
MODEL_BYTES = 256
SENTENCE_BYTES = 2_000


def number(value: int, most: int) -> int:
    if 0 <= value <= most:
        return int(value)
    return 0 if value < 0 else most


def money(nanos: int) -> int:
    return number(nanos, MOST_PER_CALL)


def digest(value: int) -> int:
    """As a signed 64-bit integer."""
    return value if -(2**63) <= value < 2**63 else (value + 2**63) % 2**64 - 2**63


def text(value: str, most_bytes: int = NAME_BYTES) -> str:
    if len(value) <= most_bytes and value.isascii() and value.isprintable():
        return value
    return printable(value, most_bytes).encode()[:most_bytes].decode(errors="ignore")


@lru_cache(maxsize=4096)
def payer(given: Payer) -> Payer:
    *names, inherited = astuple(given)  # The ledger itself wrote `inherited`, from names that passed here.
    return Payer(*map(text, names), inherited)  # type: ignore[call-arg]


def charge(given: Charge) -> Charge:
    return Charge(
        cost=number(given.cost, MOST_PER_CALL),
        model=text(given.model, MODEL_BYTES),
        estimated=bool(given.estimated or given.cost > MOST_PER_CALL),
        input_tokens=number(given.input_tokens, MOST_TOKENS),
        cache_read_tokens=number(given.cache_read_tokens, MOST_TOKENS),
        cache_write_tokens=number(given.cache_write_tokens, MOST_TOKENS),
        output_tokens=number(given.output_tokens, MOST_TOKENS),
        saved=number(given.saved, MOST_PER_CALL),
    )
