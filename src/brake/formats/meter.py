"""The meter of a model call: a framing finds its events, a reader their facts, and `charge` their price."""

from collections.abc import Mapping

from msgspec.structs import replace

from brake.core.charges import AccountDefaults, Charge
from brake.core.errors import BrakeError
from brake.formats import charge, stated
from brake.formats.base import Meter
from brake.formats.facts import ReplyFacts
from brake.formats.format import ReplyReader, strings_under
from brake.formats.framing.base import MAX_EVENT_BYTES, Framing

_NOTHING_YET = ReplyFacts()
_BYTES_PER_TOKEN = 3
_TEXT = strings_under("text", "content", "arguments")


class ModelMeter(Meter):
    def __init__(
        self, reader: ReplyReader, framing: Framing, call: charge.Admitted, defaults: AccountDefaults
    ) -> None:
        self._reader = reader
        self._framing = framing
        self._call = call
        self._defaults = defaults
        self._facts = _NOTHING_YET
        self._streamed_bytes = self._streamed_deltas = 0
        self._last_events = b""
        self._document_bytes = 0
        self._served_model = ""

    def begin(self, headers: Mapping[str, str]) -> None:
        if self._call.model_header:
            self._served_model = headers.get(self._call.model_header, "")

    def read(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        if self._framing.is_stream(body):
            self._scan(body)
        else:
            self._read_document(body)
        facts = self._reader.on_headers(self._facts, headers)
        failed = not 200 <= status < 300 and not facts.final
        self._accept(replace(facts, finished=True, unbilled=facts.unbilled or failed))

    def feed(self, chunk: bytes) -> bytes:
        events = self._scan(self._framing.whole_events(chunk))
        self._last_events = events or self._last_events
        return events

    def flush(self) -> bytes:
        rest = self._framing.rest()
        if rest.lstrip().startswith((b"{", b"[")):  # Some servers answer a streamed call in one piece.
            self._read_document(rest)
        else:
            rest = self._scan(rest)
        facts = self._reader.on_end(self._facts)
        self._accept(replace(facts, finished=facts.finished or facts.final or facts.failed))
        return rest

    def charge(self) -> Charge | None:
        facts = self._facts
        if facts.final and not facts.unbilled and (facts.tier or facts.regional):
            self.learned = charge.dearer_defaults(facts, self._call.terms, self._defaults)
        return charge.exact(facts, self._call, self._streamed_bytes)

    def estimate(self, elapsed_ms: int) -> Charge | None:
        if self._reader.skipped_usage:
            for _, data in self._framing.split(self._last_events):
                self._accept(self._reader.on_event(self._facts, data))
        seen = max(self._streamed_bytes, self._document_bytes)
        return self.charge() or charge.estimate(self._facts, self._call, seen, elapsed_ms)

    def ceiling(self) -> int | None:
        return charge.ceiling(self._facts, self._call)

    def stop_events(self, error: BrakeError, message: str) -> bytes:
        events = self._reader.stop_events(error, message, self._streamed_deltas)
        return b"".join(map(self._framing.encode, events))

    def _read_document(self, body: bytes) -> None:
        facts = self._reader.on_reply(self._facts, body)
        is_counted = facts.final and facts.usage and facts.usage.output > 1
        if not (is_counted or self._streamed_deltas):  # After deltas, it is a broken stream's last words.
            self._document_bytes = len(body)
            self._streamed_bytes = sum(map(len, _TEXT.findall(body)))
            if stated.MAY_BE_ERROR.search(body) and stated.is_error(body):
                facts = replace(facts, failed=True)
        self._accept(facts)

    def _scan(self, events: bytes) -> bytes:
        """Returns the events that the client should get. Ordinary deltas are measured, but not parsed."""
        reader, text = self._reader, self._framing.text(events)
        for output in reader.generated.findall(text):
            self._streamed_bytes += len(output)
            self._streamed_deltas += 1
        # An error that comes after output has begun is a broken stream, which providers may bill.
        has_begun = self._streamed_bytes or self._facts.tools_ran
        may_be_error = not has_begun and stated.MAY_BE_ERROR.search(text)
        if may_be_error and any(stated.is_error(data) for _, data in self._framing.split(events)):
            self._accept(replace(self._facts, failed=True))
        if not reader.notable.search(text):
            return events
        shown = []
        for raw, data in self._framing.split(events):
            if reader.notable.search(data):
                self._accept(reader.on_event(self._facts, data))
                if reader.hides(data):
                    continue
            shown.append(raw)
        return b"".join(shown)

    def _accept(self, facts: ReplyFacts) -> None:
        self._facts = replace(facts, model=self._served_model) if self._served_model else facts
        self.rejected = facts.failed
        self.input_known = facts.usage is not None
        self.finished = facts.finished
        self.hit_limit = facts.hit_limit


class LimitingMeter(ModelMeter):
    """For a limit that is not in the request. A delta has at least one token; reasoning is not seen."""

    def feed(self, chunk: bytes) -> bytes:
        events = super().feed(chunk)
        tokens = max(self._streamed_deltas, self._streamed_bytes // _BYTES_PER_TOKEN)
        self.overran = tokens > self._call.limit and not self.finished
        return events


class UnframedMeter(ModelMeter):
    """For a stream that is one JSON document, which is passed on as it comes and read at its end."""

    def __init__(
        self, reader: ReplyReader, framing: Framing, call: charge.Admitted, defaults: AccountDefaults
    ) -> None:
        super().__init__(reader, framing, call, defaults)
        self._document = bytearray()

    def feed(self, chunk: bytes) -> bytes:
        if len(self._document) <= MAX_EVENT_BYTES:
            self._document += chunk
        self._streamed_bytes += len(chunk)
        return chunk

    def flush(self) -> bytes:
        self.read(200, {}, bytes(self._document))
        self._document.clear()
        facts = self._reader.on_end(replace(self._facts, finished=self._facts.final or self._facts.failed))
        self._accept(facts)
        return b""

    def stop_events(self, error: BrakeError, message: str) -> bytes:
        """The stream may have stopped inside a value, where nothing can be added."""
        return b""
