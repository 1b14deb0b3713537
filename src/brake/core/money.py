"""Money is integer nano-dollars. Rates are pico-dollars per token, and JSON shows micro-dollars."""

import re
from collections.abc import Sequence
from decimal import Decimal

MICRO = 1_000
CENT = 10_000_000
DOLLAR = 1_000_000_000
PICOS_PER_NANO = 1_000
MAX_AMOUNT = 1_000_000_000 * DOLLAR  # Leaves room for sums in the ledger's 64-bit columns.

_TYPED = re.compile(r"\$? ?((?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d*)?)(?: ?(?:\$|usd))?", re.ASCII | re.I)


def parse_usd(amount: str | int | float | Decimal) -> int:
    """Nano-dollars for an amount as people type it. Raises ValueError with the cause."""
    text = amount.strip() if isinstance(amount, str) else format(Decimal(str(amount)), "f")
    match = _TYPED.fullmatch(text)
    if not match or not match[1].strip("."):
        if "-" in text[:2]:
            raise ValueError(f"{text!r} is negative")
        if "," in text:
            raise ValueError(f"{text!r} is ambiguous: write cents after a point, as in 5.50 or 1,000.50")
        raise ValueError(f"{text!r} is not a dollar amount such as 5, $5 or 0.50")
    nanos = Decimal(match[1].replace(",", "")) * DOLLAR
    if nanos > MAX_AMOUNT:
        raise ValueError(f"{text!r} is over the limit of {usd(MAX_AMOUNT)}")
    return int(nanos)


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def nanos_up(picos: int) -> int:
    return ceil_div(picos, PICOS_PER_NANO)


def micros_up(nanos: int) -> int:
    """For costs, which round up."""
    return ceil_div(nanos, MICRO)


def micros_down(nanos: int) -> int:
    """For caps and headroom, which round down."""
    return nanos // MICRO


def micros_of_parts(nanos: Sequence[int]) -> list[int]:
    """Costs that add up to `micros_up` of their sum. Those with the largest fractions round up."""
    micros = [micros_down(each) for each in nanos]
    by_fraction = sorted(range(len(nanos)), key=lambda place: -(nanos[place] % MICRO))
    for place in by_fraction[: micros_up(sum(nanos)) - sum(micros)]:
        micros[place] += 1
    return micros


def dollars(nanos: int) -> float:
    """Only for output whose name says that it is in dollars. Nothing computes with it."""
    return nanos / DOLLAR


def usd(nanos: int) -> str:
    """A cap, as `$5.00`, with more decimals only where the amount has them."""
    whole, fraction = divmod(micros_down(nanos), 1_000_000)
    return f"${whole}.{f'{fraction:06}'.rstrip('0'):0<2}"


def usd_cost(nanos: int) -> str:
    """A cost, as `$0.0120`, to the nearest hundredth of a cent. A cost above zero never shows as zero."""
    whole, fraction = divmod(max((nanos + 50_000) // 100_000, min(nanos, 1)), 10_000)
    return f"${whole}.{fraction:04}"


def amount_text(micros: int) -> str:
    return usd(micros * MICRO)


def cost_text(micros: int) -> str:
    return usd_cost(micros * MICRO)
