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

_STANDARD_NAMES = frozenset({"", "auto", "default", "standard", "standard_only", "unspecified"})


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
    models: frozenset[str] = frozenset()
    """Other models that may run, each of which must have a price."""


def total(parts: Iterable[Uses]) -> Uses:
    caching = overhead = images = image_bytes = web_searches = file_searches = 0
    audio = unseen = open_ended = provider_tools = False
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
    stated_cost: StatedCost | None = None
    unbilled: bool = False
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
        return structs.replace(self, usage=usage, final=final) if usage.prompt else self

    def with_tier(self, name: str | None) -> "ReplyFacts":
        return structs.replace(self, tier=tier_named(name)) if name and name != "auto" else self


def tier_named(name: str) -> str:
    name = name.lower()
    return STANDARD if name in _STANDARD_NAMES else name
