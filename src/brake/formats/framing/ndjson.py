"""Newline-delimited JSON: each line is one event."""

from collections.abc import Iterator

import msgspec

from brake.formats.framing.base import MAX_EVENT_BYTES, Event, Framing


class JsonLines(Framing):
    __slots__ = ("_kept",)

    def __init__(self) -> None:
        self._kept = bytearray()

    def whole_events(self, chunk: bytes) -> bytes:
        """A line over `MAX_EVENT_BYTES` comes out in pieces, which no reader will understand."""
        kept = self._kept
        kept += chunk
        end = kept.rfind(b"\n", len(kept) - len(chunk)) + 1
        if not end and len(kept) > MAX_EVENT_BYTES:
            end = len(kept)
        events = bytes(kept[:end])
        del kept[:end]
        return events

    def rest(self) -> bytes:
        rest, self._kept = bytes(self._kept), bytearray()
        return rest

    def text(self, events: bytes) -> bytes:
        return events

    def split(self, events: bytes) -> Iterator[tuple[bytes, bytes]]:
        return ((line, line.strip()) for line in events.splitlines(keepends=True))

    def is_stream(self, body: bytes) -> bool:
        return b"}\n{" in body

    def encode(self, event: Event) -> bytes:
        return msgspec.json.encode(event.data) + b"\n"
