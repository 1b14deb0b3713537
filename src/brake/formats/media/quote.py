"""The quote and the meter of a media call. Its request is never edited."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from brake.core.charges import Charge, Demand
from brake.core.errors import BrakeError
from brake.formats.base import Meter, Outbound, Quote
from brake.formats.digests import digest
from brake.formats.framing.base import Event
from brake.formats.framing.sse import ServerSentEvents
from brake.formats.media.order import Order
from brake.formats.openai.shared_reply import stream_error

_USAGE = re.compile(rb'"usage": ?\{')
_ERROR = re.compile(rb'\s*\{\s*(?:"type": ?"error",\s*)?"error": ?\{')


class MediaQuote(Quote):
    def __init__(self, order: Order, outbound: Outbound) -> None:
        self.model = order.model
        self.demand = Demand(order.hold, open_ended=order.open_ended, projected=order.without_usage.cost)
        self.streamed = order.streamed
        self._order = order
        self._outbound = outbound

    def outbound(self, limit: int) -> Outbound:
        return self._outbound

    def meter(self, limit: int) -> Meter:
        return _MediaMeter(self._order)

    def fingerprint(self) -> int:
        body = self._outbound.body
        if body.startswith(b"--"):  # A form's boundary is new on each try.
            body = body.replace(body[: body.find(b"\r\n")], b"")
        return digest([self._outbound.path, body])

    def release(self) -> None:
        self._outbound = replace(self._outbound, body=b"")


class _MediaMeter(Meter):
    def __init__(self, order: Order) -> None:
        self._order = order
        self._framing = ServerSentEvents()
        self._reported: Charge | None = None
        self._delivered = False

    def read(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        self.finished = True
        self.rejected = status >= 300 or bool(_ERROR.match(body))
        if not self.rejected:
            self._add(self._order.read(body))

    def feed(self, chunk: bytes) -> bytes:
        return self._scan(self._framing.whole_events(chunk)) if self._order.has_events else chunk

    def flush(self) -> bytes:
        rest, self.finished = self._framing.rest(), True
        if rest.lstrip().startswith(b"{"):  # A model that cannot stream answers in one piece.
            self.read(200, {}, rest)
            return rest
        return self._scan(rest)

    def charge(self) -> Charge:
        return self._reported or (Charge(0) if self.rejected else replace(self._order.without_usage))

    def estimate(self, elapsed_ms: int) -> Charge:
        """The provider finishes an image or a recording whether or not anyone reads it."""
        return max(self.charge(), replace(self._order.without_usage), key=lambda charge: charge.cost)

    def stop_events(self, error: BrakeError, message: str) -> bytes:
        if not self._order.has_events:
            return b""
        return self._framing.encode(Event({"type": "error", "error": stream_error(error, message)}, "error"))

    def _scan(self, events: bytes) -> bytes:
        for _, data in self._framing.split(events):
            if _USAGE.search(data):
                self._add(self._order.read(data))
            if data:
                self.rejected = bool(_ERROR.match(data)) and not self._delivered
                self._delivered |= not self.rejected
        return events

    def _add(self, charge: Charge | None) -> None:
        """A stream of several images reports each one's usage."""
        if charge is None:
            return
        if so_far := self._reported:
            charge.cost += so_far.cost
            charge.input_tokens += so_far.input_tokens
            charge.output_tokens += so_far.output_tokens
        self._reported = charge
