"""What one call of a paid API may cost, and the meter that settles it."""

from collections.abc import Callable, Container, Mapping
from decimal import Decimal
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from brake.core.charges import Charge
from brake.core.money import MAX_AMOUNT
from brake.formats.base import Meter

T = TypeVar("T")

_MOST_UNITS = 10**12


class Reply(NamedTuple):
    headers: Mapping[str, str]
    body: bytes

    def read(self, shape: type[T]) -> T | None:
        """The body's JSON, or None if it has another shape."""
        try:
            return msgspec.json.decode(self.body, type=shape)
        except (ValueError, ArithmeticError, RecursionError):
            return None


class Bill(Struct):
    sku: str
    hold: int
    """The worst case, in nano-dollars."""
    settle: Callable[[Reply], Charge | None] | None = None
    """Reads the cost from a billed reply; None from it charges the hold. Without it, the cost is `hold`."""
    billed_errors: Container[int] = ()
    """The statuses from 300 up that the provider bills."""
    is_error: Callable[[Reply], bool] | None = None
    """Finds an unbilled error that comes under a status of success."""
    timeout_billed: bool = True
    streamed: bool = False


class BillMeter(Meter):
    def __init__(self, bill: Bill) -> None:
        self._bill = bill
        self._charge: Charge | None = None
        self._unfinished = b""
        self.bills_timeouts = bill.timeout_billed

    def may_bill(self, status: int) -> bool:
        return status < 300 or status in self._bill.billed_errors

    def read(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        bill, reply = self._bill, Reply(headers, body)
        if not self.may_bill(status) or (bill.is_error is not None and bill.is_error(reply)):
            self.rejected, self._charge = True, Charge(0)
        else:
            self._charge = Charge(bill.hold) if bill.settle is None else bill.settle(reply)

    def charge(self) -> Charge | None:
        """A reply that states more than any bill could be has no exact charge."""
        return self._charge if self._charge and self._charge.cost <= MAX_AMOUNT else None

    def feed(self, chunk: bytes) -> bytes:
        """Passes on whole lines, so that an echoed key is never split where the scrubber would miss it."""
        lines, end, self._unfinished = (self._unfinished + chunk).rpartition(b"\n")
        return lines + end

    def flush(self) -> bytes:
        self.finished = True
        return self._unfinished


def cost_of(units: Decimal, nanos_each: int) -> int | None:
    """The cost of units that a reply states, or None if they are nonsense.

    It is rounded to the nearest nano-dollar, as providers write floats such as 0.007000000000000001.
    """
    if not units.is_finite() or not 0 <= units <= _MOST_UNITS:
        return None
    return max(round(units * nanos_each), int(bool(units and nanos_each)))
