"""A call's hold, from the call's side. Leaving its `async with` block ends it, whatever happened inside."""

import asyncio

from msgspec.structs import replace

from brake.ledger.admission import Grant, HoldRequest, Verdict
from brake.ledger.settlement import Settlement, Shrink
from brake.ledger.writer import Writer


class LiveHold:
    """Nothing is awaited between a grant and its note here, or before a settlement is queued.

    So a cancellation at any await finds the hold either not made, or sure to be ended.
    """

    def __init__(self, writer: Writer) -> None:
        self.grant: Grant | None = None
        self.settlement: Settlement | None = None
        self.remaining: int | None = None
        """The least headroom under the call's caps, when the ledger last said."""
        self._writer = writer
        self._request: HoldRequest
        self._written: asyncio.Future[int | None] | None = None

    @property
    def cost(self) -> int:
        if self.grant is None or self.settlement is None:
            return 0
        return self.grant.hold if self.settlement.charge is None else self.settlement.charge.cost

    async def request(self, request: HoldRequest) -> Verdict:
        """May be tried until it gives a Grant."""
        verdict = await self._writer.request(request)
        if type(verdict) is Grant:
            self._request, self.grant, self.remaining = request, verdict, verdict.remaining
        return verdict

    def shrink(self, amount: int) -> None:
        if self.grant is not None and amount < self.grant.hold:
            self.grant = replace(self.grant, hold=amount)
            self._writer.record(Shrink(self._request.id, amount), self._request)

    def settle(self, settlement: Settlement) -> None:
        if self.grant is None or self.settlement is not None:
            raise RuntimeError("A hold is settled once, after it is granted.")
        self.settlement = settlement
        if not self._request.free:
            self._written = self._writer.record(settlement, self._request)

    async def __aenter__(self) -> "LiveHold":
        return self

    async def __aexit__(self, *_: object) -> None:
        """Charges the whole hold unless it was settled, and waits for the ledger to have the charge."""
        if self.grant is not None and self.settlement is None:
            self.settle(Settlement(self._request.id, "broken"))
        if self._written is not None:
            self.remaining = await self._written
