"""What a wire format supplies: a parser of requests, a reader of replies, and the shape of its errors."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Raw, Struct

from brake.core.errors import BrakeError
from brake.core.quirks import ErrorShape, Quirks
from brake.formats.base import Query, ToolStep
from brake.formats.facts import ReplyFacts, RequestFacts
from brake.formats.fields import Fields
from brake.formats.framing.base import Event
from brake.pricing import Model

Edits = dict[str, object]
"""New values for a body's top-level fields. None removes one."""


class Context(Struct, frozen=True, gc=False):
    """What a format is told about a call, beside its body."""

    model: str
    price: Model
    quirks: Quirks
    query: Query
    streamed: bool | None
    """None if the body says."""

    def is_streamed(self, body: Fields) -> bool:
        return bool(body.flag("stream")) if self.streamed is None else self.streamed


class Downgrade(Struct, frozen=True, gc=False):
    """A move of one request to a cheaper model."""

    target: Model
    same_family: bool
    tier: str
    """The tier that the request is held at."""
    asked: int
    """Its output limit."""


class ParsedRequest(ABC):
    """One request's body. The constructor sets `facts`, or raises BrakeError."""

    facts: RequestFacts

    @abstractmethod
    def __init__(self, body: Fields, context: Context) -> None: ...

    def limited(self, limit: int) -> Edits:
        """The edits that lower its output limit."""
        return {}

    def searches_limited(self, searches: int) -> Edits:
        """The edits that lower its number of web searches. Needed only with `facts.search_tokens`."""
        return {}

    def metered(self) -> Edits:
        """The edits without which its reply would have no usage."""
        return {}

    def downgraded(self, move: Downgrade) -> Edits | None:
        """The edits that the target needs beside its name, or None if it might reject the request."""
        return None

    def count_body(self) -> bytes:
        """What to send to a token counter. A format without one cannot be given a counter's path."""
        raise NotImplementedError

    def opening(self) -> Iterable[str | Raw]:
        """What the conversation began with, in a form that clients don't rewrite between turns."""
        return ()

    def tool_steps(self) -> Iterator[ToolStep]:
        """The conversation's tool calls and results, newest first."""
        return iter(())


class ReplyReader(ABC):
    """Reads one reply. Each method takes the facts so far and returns the new ones, and none raises."""

    notable: re.Pattern[bytes]
    """Found in every event that must be parsed, and in no ordinary delta."""
    generated: re.Pattern[bytes]
    """Captures the output in a delta."""
    skipped_usage = False
    """The events that were not parsed had usage too, so an estimate should read the last of them."""

    def __init__(self, request: RequestFacts, context: Context) -> None:
        self.request = request
        self.context = context

    @abstractmethod
    def on_reply(self, facts: ReplyFacts, body: bytes) -> ReplyFacts:
        """Reads an unstreamed reply."""

    def on_headers(self, facts: ReplyFacts, headers: Mapping[str, str]) -> ReplyFacts:
        """Reads an unstreamed reply's headers, after its body."""
        return facts

    def on_event(self, facts: ReplyFacts, data: bytes) -> ReplyFacts:
        """Reads a notable event."""
        return facts

    def on_end(self, facts: ReplyFacts) -> ReplyFacts:
        """The provider has closed the stream."""
        return facts

    def hides(self, data: bytes) -> bool:
        """Whether a notable event came only because Brake asked for it."""
        return False

    def stop_events(self, error: BrakeError, message: str, deltas: int) -> list[Event]:
        """How to end the stream, after so many deltas, so that agents show `message` and don't retry."""
        return []


class Format(Struct, frozen=True):
    request: type[ParsedRequest]
    reply: type[ReplyReader]
    error_shape: ErrorShape
    volatile: frozenset[str]
    """Top-level fields that differ between two tries of one request."""
    proto: bool = False
    """A camelCase field may also be written in snake_case."""
    text_models_only: bool = True
    """A model that makes media, or has no price for output, is refused."""
    meters_media: bool = False
    """Its usage counts images and speech as tokens, so a model that makes them is not refused."""


def strings_under(*keys: str) -> re.Pattern[bytes]:
    """A pattern that captures the JSON strings under these keys."""
    return re.compile(rb'"(?:%s)": ?"([^"\\]*+(?:\\.[^"\\]*+)*+)' % "|".join(keys).encode())
