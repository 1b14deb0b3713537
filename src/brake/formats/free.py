"""The quote of a route that never bills."""

from brake.core.charges import Charge
from brake.formats.base import Meter, Outbound, Quote
from brake.formats.digests import digest
from brake.formats.flat import FixedMeter


class FreeQuote(Quote):
    free = True

    def __init__(self, outbound: Outbound, streamed: bool = False) -> None:
        self._outbound = outbound
        self.streamed = streamed

    def outbound(self, limit: int) -> Outbound:
        return self._outbound

    def meter(self, limit: int) -> Meter:
        return FixedMeter(Charge(0))

    def fingerprint(self) -> int:
        return digest([self._outbound.path, self._outbound.body])
