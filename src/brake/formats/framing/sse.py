"""Server-sent events: where they end, and what they carry."""

from collections.abc import Iterator

import msgspec

from brake.formats.framing.base import Event, TextFraming

_BLANK_LINES = (b"\n\n", b"\n\r\n", b"\r\r")


class ServerSentEvents(TextFraming):
    __slots__ = ()

    def whole_events(self, chunk: bytes) -> bytes:
        kept = self._kept
        if not kept and chunk.endswith(_BLANK_LINES):
            return chunk
        start = max(len(kept) - 2, 0)
        kept += chunk
        ends = (at + len(blank) for blank in _BLANK_LINES if (at := kept.rfind(blank, start)) >= 0)
        return self._take(max(ends, default=0))

    def split(self, events: bytes) -> Iterator[tuple[bytes, bytes]]:
        lines: list[bytes] = []
        for line in events.splitlines(keepends=True):
            lines.append(line)
            if line[0] in b"\r\n":
                yield _event(lines)
                lines = []
        if lines:
            yield _event(lines)

    def is_stream(self, body: bytes) -> bool:
        return body.startswith((b"data:", b"event:"))

    def encode(self, event: Event) -> bytes:
        data = msgspec.json.encode(event.data)
        if event.bare:
            return data + b"\n"
        head = f"event: {event.name}\n".encode() if event.name else b""
        return head + b"data: " + data + b"\n\n"


def _event(lines: list[bytes]) -> tuple[bytes, bytes]:
    return b"".join(lines), b"".join(line[5:] for line in lines if line.startswith(b"data:")).strip()
