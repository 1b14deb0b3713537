"""The contract between a wire format and the proxy.

A request is read into a `Quote`, and the quote makes the `Meter` that reads the reply. A request that cannot
be read or priced raises `BrakeError`; a reply that cannot be read never raises, and has no exact charge.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import TypeVar

from msgspec import Struct

from brake.core.charges import AccountDefaults, Charge, Demand
from brake.core.errors import BrakeError
from brake.formats.fields import Fields

T = TypeVar("T")
Query = list[tuple[str, str]]


class Request(Struct, frozen=True, dict=True):
    """A call as it will be forwarded."""

    method: str
    path: str
    """The provider's own path, percent-decoded. It has no dot segments, empty segments or backslashes."""
    query: Query
    headers: Mapping[str, str]
    """Names match in any case. A repeated header's values are joined with commas."""
    body: bytes
    """Decompressed."""
    at: int
    """Milliseconds since the epoch, for prices that depend on the date."""
    thread: Sequence[str] = ()
    """The ids that the caller's headers give to its conversation."""
    defaults: AccountDefaults = AccountDefaults()
    """What the ledger has learned about the account."""

    @cached_property
    def fields(self) -> Fields:
        """The body as JSON, which is read once though a cloud needs its model to choose its format."""
        return Fields.of_body(self.body)


class Outbound(Struct):
    """What to send to the provider's origin. `path` is percent-decoded."""

    path: str
    body: bytes
    base_url: str = ""
    """In place of the provider's, where the call's region chooses the host."""


class ToolStep:
    """A tool call and its result, without ids. The result is read only if the calls are the same."""

    def __init__(self, name: str, arguments: str, read: Callable[[T], str], source: T) -> None:
        self.call = (name, arguments)
        self._read = partial(read, source)

    @cached_property
    def result(self) -> str:
        return self._read()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ToolStep) and self.call == other.call and self.result == other.result


class Meter(ABC):
    """Reads one reply. The proxy calls `read` once for a whole body, or `feed` for each chunk of a stream."""

    input_known = False
    """The stream has reported its input usage."""
    finished = False
    """The stream has sent its last event, with all the usage that it will report."""
    hit_limit = False
    """The reply stopped at its output limit."""
    overran = False
    """The stream has passed a limit that could not be put in the request, so the proxy must abort it."""
    rejected = False
    """The reply is an error that the provider doesn't bill, whatever its status says."""
    bills_timeouts = True
    learned: AccountDefaults | None = None
    """After `charge`: the account's defaults, if the reply showed dearer ones than were known."""

    def may_bill(self, status: int) -> bool:
        """Whether a reply with this status can cost money, for when its body never arrives."""
        return status < 300

    def begin(self, headers: Mapping[str, str]) -> None:  # noqa: B027
        """Takes the head of a reply, before `read` or `feed`."""

    @abstractmethod
    def read(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        """Takes a whole reply, of any status."""

    @abstractmethod
    def charge(self) -> Charge | None:
        """What the reply cost, or None if it doesn't say. An unbilled error is 0."""

    def feed(self, chunk: bytes) -> bytes:
        """Takes a chunk of a stream, and returns the whole events that the client should get now."""
        return chunk

    def flush(self) -> bytes:
        """Ends the stream, and returns any unfinished event that `feed` kept back."""
        return b""

    def estimate(self, elapsed_ms: int) -> Charge | None:
        """For a stream that ended early or a reply without usage. None charges the hold."""
        return None

    def ceiling(self) -> int | None:
        """Once `input_known`: the most that the call can still cost in all, or None if that is unbounded."""
        return None

    def stop_events(self, error: BrakeError, message: str) -> bytes:
        """The end of an aborted stream, in the form that makes agents show `message` and not retry."""
        return b""


class Quote(ABC):
    """One request, read and priced."""

    model = ""
    """The model, or a paid API's SKU. It goes into the ledger, so it holds nothing from a prompt."""
    demand = Demand(0)
    free = False
    """A route that never bills, such as a model list. It passes at a spent cap and leaves no row."""
    streamed = False
    """A 2xx reply goes to `Meter.feed`."""

    @abstractmethod
    def outbound(self, limit: int) -> Outbound:
        """The request to send. With `limit == demand.asked`, it has only the edits that metering needs."""

    @abstractmethod
    def meter(self, limit: int) -> Meter: ...

    @abstractmethod
    def fingerprint(self) -> int:
        """A signed 64-bit digest, equal for requests that ask the same thing. Credentials don't count."""

    def count_request(self) -> Outbound | None:
        """The POST to the provider's free token counter, if any. Called only if `demand.countable`."""
        raise NotImplementedError

    def counted(self, reply: bytes | None) -> None:
        """Tightens `demand` from the counter's reply, or keeps the bound for None. Clears `countable`."""
        raise NotImplementedError

    def page_counter(self) -> Callable[[], int | None] | None:
        """A slow function that counts the pages of the request's PDFs, if no counter has counted them."""
        return None

    def paged(self, pages: int | None) -> None:
        """Tightens `demand` from what `page_counter` found."""
        raise NotImplementedError

    def reduce(self, money: int, *, may_open: bool) -> None:
        """Lowers `demand` until all but its output fits `money`, or until it is no longer `reducible`.

        With `may_open`, a call whose unseen input is too dear to bound becomes open-ended.
        """
        raise NotImplementedError

    def conversation(self) -> int:
        """A signed 64-bit digest that stays the same over a conversation's turns."""
        return 0

    def tool_steps(self) -> Iterator[ToolStep]:
        """The conversation's tool calls and results, newest first."""
        return iter(())

    def release(self) -> None:  # noqa: B027
        """Drops the prompt. After this, only the meter is used."""

    def downgraded(self, model: str) -> "Quote | None":
        """This request for another model, or None if that model might reject it or has no price."""
        return None
