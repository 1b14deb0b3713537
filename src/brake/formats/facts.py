"""What a request or a reply says that bears on its price, whatever its format."""

from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec import Struct, structs

from brake.pricing import Usage
from brake.pricing.rates import STANDARD

Count = Annotated[int, msgspec.Meta(ge=0, le=10**10)]
"""A number of tokens or searches in a reply."""

UNCACHED, SHORT_CACHE, LONG_CACHE = range(3)
UNLIMITED_SEARCHES = 10
"""The searches to hold the fee for, when the request sets no limit on them."""

_STANDARD_NAMES = frozenset({"", "auto", "default", "standard", "standard_only", "unspecified", "on_demand"})


class Uses(Struct, frozen=True, gc=False):
    """What a request uses beyond plain text. A parser yields one for each part that uses anything."""

    caching: int = UNCACHED
    overhead: int = 0
    """Tokens that the provider adds to the prompt, as for tools."""
    images: int = 0
    image_bytes: int = 0
    audio: bool = False
    unseen: bool = False
    """Input that the body points to, or whose size says nothing of its tokens."""
    open_ended: bool = False
    provider_tools: bool = False
    """A tool that the provider defines."""
    web_searches: int = 0
    file_searches: int = 0
    search_fee: str = ""
    """A key of `Model.fees`, for a kind of web search that some models bill at a rate of its own."""
    container_fee: str = ""
    """A key of `Model.fees`."""
    pdfs: int = 0
    pdf_bytes: int = 0
    """Of the PDFs that are in the body. They are unseen input until their pages are counted."""
    models: frozenset[str] = frozenset()
    """Other models that may run, each of which must have a price."""


def total(parts: Iterable[Uses]) -> Uses:
    caching = overhead = images = image_bytes = web_searches = file_searches = pdfs = pdf_bytes = 0
    audio = unseen = open_ended = provider_tools = False
    search_fee = container_fee = ""
    models: set[str] = set()
    for part in parts:
        caching = max(caching, part.caching)
        overhead += part.overhead
        images += part.images
        image_bytes += part.image_bytes
        audio |= part.audio
        unseen |= part.unseen
        open_ended |= part.open_ended
        provider_tools |= part.provider_tools
        web_searches += part.web_searches
        file_searches += part.file_searches
        search_fee = search_fee or part.search_fee
        container_fee = container_fee or part.container_fee
        pdfs += part.pdfs
        pdf_bytes += part.pdf_bytes
        models |= part.models
    return Uses(
        caching,
        overhead,
        images,
        image_bytes,
        audio,
        unseen,
        open_ended,
        provider_tools,
        web_searches,
        file_searches,
        search_fee,
        container_fee,
        pdfs,
        pdf_bytes,
        frozenset(models),
    )


class RequestFacts(Struct, frozen=True, kw_only=True, gc=False):
    """It holds no text of the prompt, so it may outlive the body."""

    uses: Uses = Uses()
    streamed: bool = False
    unframed: bool = False
    """A stream would be one JSON document, and not a series of events."""
    hides_usage: bool = False
    """Brake asks for the stream's usage, which the client does not expect."""
    named_limit: int | None = None
    least: int = 1
    """The lowest output limit that leaves a valid request."""
    choices: int = 1
    tier: str = "standard"
    """As the request names it. Empty or `auto` leaves it to the account."""
    regional: bool | None = False
    """None leaves it to the account."""
    fallbacks: tuple[str, ...] = ()
    """Models that may run in place of the one asked for."""
    countable: bool = True
    """A token counter would take this request."""
    separate_inputs: bool = False
    """The context window limits each input, and not their sum."""
    uncounted_tokens: int = 0
    """Input that neither the body nor a counter shows."""
    search_tokens: int = 0
    """The input to hold for each web search's results. Only for a request that can limit its searches."""
    page_fee: int = 0
    """Pico-dollars that the host may bill to parse a page of a PDF."""
    output_slack: int = 0
    """How many tokens a reply may run past its limit."""
    earlier_output: int | None = 0
    """The output of the replies that this request continues, or None if that is unknown."""


class StatedCost(Struct, frozen=True, gc=False):
    nanos: int
    whole: bool
    """If not, it is a fee on top of the tokens' price."""


class ReplyFacts(Struct, frozen=True, kw_only=True, gc=False):
    """What a reply has said so far."""

    usage: Usage | None = None
    final: bool = False
    """`usage` is the provider's last word."""
    prompt_may_grow: bool = False
    passes: tuple[tuple[str, Usage], ...] = ()
    """Each run of a model, with its name, where `usage` leaves some out."""
    lone_output: int = 0
    """An output count that came with no count of the prompt."""
    fees: tuple[tuple[str, int], ...] = ()
    """Keys of `Model.fees`, each with how many were used."""
    stated_cost: StatedCost | None = None
    unbilled: bool = False
    failed: bool = False
    """The reply is an error. It is free, unless it states a cost or counts output."""
    model: str = ""
    tier: str | None = None
    regional: bool | None = None
    tools_ran: bool = False
    unpriced_tools: bool = False
    """A provider-run tool ran whose fee Brake doesn't know."""
    hit_limit: bool = False
    finished: bool = False
    """The last event has come."""

    def with_usage(self, usage: Usage, *, final: bool) -> "ReplyFacts":
        """No call has an empty prompt, so zeros mean that the server doesn't count."""
        if usage.prompt:
            return structs.replace(self, usage=usage, final=final)
        return structs.replace(self, lone_output=usage.output) if usage.output else self

    def with_tier(self, name: str | None) -> "ReplyFacts":
        return structs.replace(self, tier=tier_named(name)) if name and name != "auto" else self


def tier_named(name: str) -> str:
    name = name.lower()
    return STANDARD if name in _STANDARD_NAMES else name
