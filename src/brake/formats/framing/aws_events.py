"""AWS's event stream: binary frames, each with its length, headers, a payload and two checksums."""

import base64
import re
import struct
from collections.abc import Iterator
from zlib import crc32

import msgspec
from msgspec import Struct
from msgspec.json import Decoder

from brake.core.errors import BrakeError, invalid_request
from brake.formats.fields import parse
from brake.formats.framing.base import MAX_EVENT_BYTES, Event, Framing

_PRELUDE = struct.Struct(">III")
_OVERHEAD = _PRELUDE.size + 4
_EVENT_TYPE = re.compile(rb"\x0b:event-type\x07\x00(.)", re.DOTALL)
_FAILURE = b'{"type":"error"}'


class _Chunk(Struct):
    content: bytes = msgspec.field(name="bytes")


class _Reason(Struct):
    message: str


class _Failure(Struct):
    error: _Reason


_CHUNK = Decoder(_Chunk)


class AwsEventStream(Framing):
    """An event's JSON is the model's own for a `chunk`, and else the payload under the event's name."""

    __slots__ = ("_kept",)

    def __init__(self) -> None:
        self._kept = bytearray()

    def whole_events(self, chunk: bytes) -> bytes:
        """Raises at a damaged frame, once those before it are out, since no later one can be found."""
        kept = self._kept
        kept += chunk
        end, fault = _sound_length(kept)
        if fault and not end:
            raise _damaged(fault)
        events = bytes(kept[:end])
        del kept[:end]
        return events

    def rest(self) -> bytes:
        if self._kept:
            raise _damaged(_sound_length(self._kept)[1] or "it ends inside a frame")
        return b""

    def text(self, events: bytes) -> bytes:
        return b"\n".join(data for _, data in self.split(events))

    def split(self, events: bytes) -> Iterator[tuple[bytes, bytes]]:
        for frame, headers, payload in _frames(events):
            named = _EVENT_TYPE.search(headers)
            name = headers[named.end() : named.end() + ord(named[1])] if named else b""
            if name == b"chunk":
                chunk = parse(_CHUNK, payload)
                yield frame, chunk.content if chunk else b""
            else:
                yield frame, b'{"%s":%s}' % (name, payload) if name else _FAILURE

    def is_stream(self, body: bytes) -> bool:
        return _is_frames(body)

    def encode(self, event: Event) -> bytes:
        """A failure becomes the one exception that every client shows and none retries."""
        if event.name == "error":
            kind = {":message-type": "exception", ":exception-type": "validationException"}
            payload: object = msgspec.convert(event.data, _Failure).error
        else:
            kind = {":message-type": "event", ":event-type": "chunk"}
            payload = {"bytes": base64.b64encode(msgspec.json.encode(event.data)).decode()}
        headers = b"".join(
            b"%c%s\x07\x00%c%s" % (len(name), name.encode(), len(value), value.encode())
            for name, value in (kind | {":content-type": "application/json"}).items()
        )
        return _frame(headers, msgspec.json.encode(payload))


def replaced(data: bytes, old: bytes, new: bytes) -> bytes:
    """As `bytes.replace`, but frames get new lengths and checksums."""
    if not _is_frames(data):
        return data.replace(old, new)
    return b"".join(_frame(headers, payload.replace(old, new)) for _, headers, payload in _frames(data))


def _is_frames(data: bytes) -> bool:
    return bool(data) and _sound_length(data)[0] == len(data)


def _frame(headers: bytes, payload: bytes) -> bytes:
    lengths = struct.pack(">II", _OVERHEAD + len(headers) + len(payload), len(headers))
    checked = lengths + crc32(lengths).to_bytes(4) + headers + payload
    return checked + crc32(checked).to_bytes(4)


def _frames(data: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    """Each of a series of sound frames, with its headers and its payload."""
    start = 0
    while start < len(data):
        length, headers_length, _ = _PRELUDE.unpack_from(data, start)
        frame, payload_at = data[start : start + length], _PRELUDE.size + headers_length
        yield frame, frame[_PRELUDE.size : payload_at], frame[payload_at:-4]
        start += length


def _sound_length(data: bytes | bytearray) -> tuple[int, str]:
    """The length of the whole frames that `data` starts with, and any fault in the next."""
    start = 0
    while len(data) - start >= _PRELUDE.size:
        length, headers_length, checksum = _PRELUDE.unpack_from(data, start)
        if checksum != crc32(data[start : start + 8]):
            return start, "a frame's length has the wrong checksum"
        if not _OVERHEAD + headers_length <= length <= MAX_EVENT_BYTES:
            return start, "a frame has an impossible length"
        end = start + length
        if end > len(data):
            break
        if int.from_bytes(data[end - 4 : end]) != crc32(data[start : end - 4]):
            return start, "a frame has the wrong checksum"
        start = end
    return start, ""


def _damaged(fault: str) -> BrakeError:
    # Not an `upstream_` error: those break the connection without a word, and this one must be read.
    return invalid_request(f"the provider's event stream is damaged: {fault}.", 502)
