"""The quote of a route that never bills."""

from collections.abc import Mapping

from brake.core.charges import Charge
from brake.formats.base import Meter, Outbound, Quote
from brake.formats.digests import digest


class FreeQuote(Quote):
    free = True

    def __init__(self, outbound: Outbound) -> None:
        self._outbound = outbound

    def outbound(self, limit: int) -> Outbound:
        return self._outbound

    def meter(self, limit: int) -> Meter:
        return _FreeMeter()

    def fingerprint(self) -> int:
        return digest([self._outbound.path, self._outbound.body])


class _FreeMeter(Meter):
    def read(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        self.finished = True

    def charge(self) -> Charge:
        return Charge(0)
