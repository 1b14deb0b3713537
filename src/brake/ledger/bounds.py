"""The limits on what the ledger stores, so that no number or name can make a record that fails to write.

Whatever comes from a request or a reply passes through here first. Both stores keep 64-bit integers and
valid UTF-8 without NUL, and PostgreSQL takes about 2,700 bytes in one index entry.
"""

from functools import lru_cache

from msgspec.structs import astuple

from brake.core.charges import MOST_COST, Charge
from brake.core.scopes import Payer
from brake.core.text import printable

MOST_TOKENS = 10**10
CEILING = 2**62 - 1
"""Where sums stop. It is above every cap, and two such sums add up within 64 bits."""

NAME_BYTES = 128
MODEL_BYTES = 256
HOST_BYTES = 253
SENTENCE_BYTES = 2_000


def number(value: int, most: int) -> int:
    if 0 <= value <= most:
        return int(value)
    return 0 if value < 0 else most


def money(nanos: int) -> int:
    """Of one call."""
    return number(nanos, MOST_COST)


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
    cost, saved, model = given.cost, given.saved, text(given.model, MODEL_BYTES)
    tokens = (given.input_tokens, given.cache_read_tokens, given.cache_write_tokens, given.output_tokens)
    money_fits = 0 <= cost <= MOST_COST and 0 <= saved <= MOST_COST
    if money_fits and model is given.model and min(tokens) >= 0 and sum(tokens) <= MOST_TOKENS:
        return given
    inputs, reads, writes, outputs = (number(count, MOST_TOKENS) for count in tokens)
    estimated = given.estimated or cost > MOST_COST
    return Charge(money(cost), model, estimated, inputs, reads, writes, outputs, money(saved))
