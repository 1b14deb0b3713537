"""What a test sees of a request, and how it says what the answer shall be."""

import asyncio
import concurrent.futures
import contextlib
from dataclasses import dataclass, field

from .prices import Model, Usage


class Gate:
    """Holds replies back until a test opens it, from any thread."""

    def __init__(self):
        self._opened = concurrent.futures.Future()

    def open(self):
        with contextlib.suppress(concurrent.futures.InvalidStateError):
            self._opened.set_result(None)

    def opened(self):
        return asyncio.shield(asyncio.wrap_future(self._opened))


@dataclass
class ToolCall:
    name: str
    arguments: dict | str  # a string is the input of a Responses custom tool
    extra: dict = field(default_factory=dict)  # more fields for the item, such as a namespace


@dataclass
class Reply:
    # What is said. With no text and no tools: "Done.", or JSON that fits the request's schema.
    text: str | None = None
    tools: list[ToolCall] = field(default_factory=list)
    thinking: str = ""
    headers: dict = field(default_factory=dict)
    extra: dict = field(default_factory=dict)  # more top-level fields for the message

    # What is billed. By default the tokenizer counts the prompt and the reply.
    usage: Usage | None = None
    output_tokens: int | None = None
    searches: int = 0
    exhaust: bool = False  # bill every token it may: no cache hit, and output up to the limit
    overrun: bool = False  # let the output pass the request's limit; otherwise it is cut there
    multiple: str = "1"  # a discount or surcharge that the reply doesn't show
    model: str | None = None  # the model that ran, if not the one asked for
    omit_usage: bool = False

    # When. A stream sends its text in `chunks` events, and bills each as it goes.
    delay: float = 0
    gate: Gate | None = None  # before the headers
    chunks: int = 2
    chunk_delay: float = 0
    pause: Gate | None = None  # in a stream, after `pause_after` chunks
    pause_after: int = 1
    ping_every: float | None = None  # seconds, while paused
    gzip: bool = False  # if the request accepts it

    # Failures.
    status: int = 200  # anything else is an error with `text` as its message, and is not billed
    break_after: int | None = (
        None  # drop the connection after this many chunks (unstreamed: before the reply)
    )
    error_first: bool = False  # the stream is one error event, and is not billed
    error_after: int | None = None  # end the stream with an error event after this many chunks


class Rejected(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


def reject_if(condition, message):
    if condition:
        raise Rejected(message)


@dataclass
class Call:
    """One request, paid or free."""

    number: int
    provider: str
    method: str
    path: str  # the provider's own, as it came over the wire
    query: dict
    headers: dict  # case-insensitive
    raw: bytes  # decompressed
    api: str = ""  # messages, chat, responses, embeddings, gemini, count or models
    key: str = ""
    body: dict = field(default_factory=dict)

    model: str = ""
    spec: Model | None = None
    stream: bool = False
    limit: int | None = None  # the output limit in the request, for each choice
    choices: int = 1
    premium: bool = False
    us_only: bool = False
    schema: dict | None = None
    tool_results: int = 0  # how many the conversation holds
    blocks: list = field(default_factory=list, repr=False)  # the prompt, in cache order
    cached_blocks: int = 0
    bills_cache_writes: bool = False
    long_cache: bool = False
    prompt_tokens: int = 0

    status: int = 0
    rejection: str = ""
    usage: Usage = field(default_factory=Usage)  # billed so far
    cost_picos: int = 0
    finished: bool = False  # the whole reply was sent


@dataclass
class Answer:
    """A Reply made concrete for one Call: what the wire formats render."""

    call: Call
    reply: Reply
    model: str
    text: str
    tools: list[ToolCall]
    usage: Usage
    cost_picos: int
    cut: bool

    def pieces(self):
        """The text in as many pieces as the reply has chunks. None is empty."""
        chunks = self.reply.chunks if self.text else 0
        text = self.text.ljust(chunks)
        return [text[len(text) * i // chunks : len(text) * (i + 1) // chunks] for i in range(chunks)]


class Chunk(bytes):
    """A stream event that carries a piece of the text, and so a share of the output's cost."""
