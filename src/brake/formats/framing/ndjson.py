"""Newline-delimited JSON: each line is one event."""

from collections.abc import Iterator

import msgspec

from brake.formats.framing.base import Event, TextFraming


class JsonLines(TextFraming):
    __slots__ = ()

    def whole_events(self, chunk: bytes) -> bytes:
        self._kept += chunk
        return self._take(self._kept.rfind(b"\n", len(self._kept) - len(chunk)) + 1)

    def split(self, events: bytes) -> Iterator[tuple[bytes, bytes]]:
        return ((line, line.strip()) for line in events.splitlines(keepends=True))

    def is_stream(self, body: bytes) -> bool:
        return b"}\n{" in body

    def encode(self, event: Event) -> bytes:
        return msgspec.json.encode(event.data) + b"\n"
