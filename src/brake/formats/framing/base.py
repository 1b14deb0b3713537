"""What a meter needs from the framing of a stream."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from msgspec import Struct

MAX_EVENT_BYTES = 16 * 1024 * 1024


class Event(Struct, frozen=True):
    """An event that Brake adds to a stream."""

    data: object
    name: str = ""
    bare: bool = False
    """It is written as plain JSON, outside any frame."""


class Framing(ABC):
    """Divides one stream into events. Only `whole_events` and `rest` may raise, at a damaged binary frame."""

    __slots__ = ()

    @abstractmethod
    def whole_events(self, chunk: bytes) -> bytes:
        """Keeps back the unfinished event at the end of a chunk, so that an abort falls between events."""

    @abstractmethod
    def rest(self) -> bytes:
        """Ends the stream, and returns what was kept back."""

    @abstractmethod
    def text(self, events: bytes) -> bytes:
        """Bytes in which these events' JSON can be searched for. It runs on every chunk."""

    @abstractmethod
    def split(self, events: bytes) -> Iterator[tuple[bytes, bytes]]:
        """Each event as it was written, with its JSON."""

    @abstractmethod
    def is_stream(self, body: bytes) -> bool:
        """Whether a reply that was read whole is a series of events."""

    @abstractmethod
    def encode(self, event: Event) -> bytes: ...


class TextFraming(Framing):
    """Its events are text, and their JSON stands in it as it is."""

    __slots__ = ("_kept",)

    def __init__(self) -> None:
        self._kept = bytearray()

    def rest(self) -> bytes:
        return self._take(len(self._kept))

    def text(self, events: bytes) -> bytes:
        return events

    def _take(self, end: int) -> bytes:
        """An event over `MAX_EVENT_BYTES` comes out in pieces that no reader understands."""
        if not end and len(self._kept) > MAX_EVENT_BYTES:
            end = len(self._kept)
        events = bytes(self._kept[:end])
        del self._kept[:end]
        return events
