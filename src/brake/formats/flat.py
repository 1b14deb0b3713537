"""The quote of a route whose price is the user's own figure for each call."""

from collections.abc import Mapping

from brake.core.charges import Charge, Demand
from brake.formats.base import Meter, Outbound, Quote
from brake.formats.digests import digest


class FlatQuote(Quote):
    """Nothing ties the bill to the figure, so the call is open-ended and its charge an estimate."""

    def __init__(self, name: str, nanos: int, outbound: Outbound, streamed: bool) -> None:
        self.model = name
        self.demand = Demand(nanos, open_ended=True, projected=nanos)
        self.streamed = streamed
        self._outbound = outbound

    def outbound(self, limit: int) -> Outbound:
        return self._outbound

    def meter(self, limit: int) -> Meter:
        return FixedMeter(Charge(self.demand.prompt, estimated=True))

    def fingerprint(self) -> int:
        return digest([self.model, self._outbound.path, self._outbound.body])


class FixedMeter(Meter):
    """For a reply that says nothing of its cost. An error is free."""

    def __init__(self, charge: Charge) -> None:
        self._charge = charge

    def read(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        self.finished = True
        if status >= 300:
            self._charge = Charge(0)

    def flush(self) -> bytes:
        self.finished = True
        return b""

    def charge(self) -> Charge:
        return self._charge
