"""A model's rates at one moment, and the arithmetic that turns usage into money."""

from collections.abc import Iterable

from msgspec import Struct, structs

STANDARD = ""
PEAK = "peak"
"""Not a tier that a request can name: the dearest hours of a model whose price follows the clock, or the
rates of a dearer model that may answer to its name."""


class Usage(Struct, frozen=True, gc=False):
    """What one pass of a model used. No token is in two counts."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_long: int = 0
    audio: int = 0
    audio_cache_read: int = 0
    web_searches: int = 0
    file_searches: int = 0
    image_output: int = 0

    @property
    def prompt(self) -> int:
        cached = self.cache_read + self.audio_cache_read + self.cache_write + self.cache_write_long
        return self.input + self.audio + cached


class Rates(Struct, frozen=True, gc=False):
    """Pico-dollars for each token, search or request."""

    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_long: int
    """Anthropic's one-hour cache, or OpenAI's twelve-hour one."""
    audio: int
    audio_cache_read: int
    web_search: int
    file_search: int
    request: int
    image_output: int = 0

    def token_picos(self, usage: Usage) -> int:
        return (
            usage.input * self.input
            + usage.output * self.output
            + usage.cache_read * self.cache_read
            + usage.cache_write * self.cache_write
            + usage.cache_write_long * self.cache_write_long
            + usage.audio * self.audio
            + usage.audio_cache_read * self.audio_cache_read
            + usage.image_output * self.image_output
        )

    def fee_picos(self, usage: Usage) -> int:
        return usage.web_searches * self.web_search + usage.file_searches * self.file_search + self.request


TOKEN_RATES = (*Rates.__struct_fields__[:7], "image_output")

Steps = list[tuple[int, Rates]]
"""Rates by prompt size, ascending. A prompt above a step's token count pays its rates on every token."""


def dearest(choices: Iterable[Rates]) -> Rates:
    """The highest of each rate."""
    return Rates(*map(max, zip(*map(structs.astuple, choices), strict=True)))


class Traits(Struct, frozen=True, rename="camel"):
    """What a model takes. A limit of 0 is unknown."""

    context: int = 0
    max_output: int = 0
    image_tokens: int = 48_169
    """The most that one image can count as. The default is the highest known, gpt-4o-mini's."""
    tokens_per_second: int = 500
    speaks: bool = False
    """Its output is audio, though its price is listed as plain output."""
    family: str = ""
    """Models of one family take the same request fields, apart from `features`."""
    features: frozenset[str] = frozenset()


class Model(Struct):
    """One model's prices at one moment."""

    id: str
    """The same for all of a model's aliases and dated names."""
    tiers: dict[str, Steps]
    """By service tier or speed. `STANDARD` is always there."""
    traits: Traits
    source: str
    date: str
    regional_percent: int = 100
    guessed: frozenset[str] = frozenset()
    """The tiers with no published price, whose rates err high. Their charges are marked as estimates."""
    writes_text: bool = True
    makes_media: bool = False
    fees: dict[str, int] = {}
    """Pico-dollars for each `container`, `image_output_token`, `audio_second` and the like."""
    derived: str = ""
    """The "provider/model" that the price was taken from, where the host lists none."""
    uncertain: bool = False
    """The host may bill another price than the derived one, so every tier is `guessed`."""

    def rates(self, prompt_tokens: int, tier: str = STANDARD) -> Rates:
        steps = self.tiers[tier]
        for above, rates in reversed(steps):
            if prompt_tokens > above:
                return rates
        return steps[0][1]

    def held_rates(self, prompt_tokens: int, tier: str) -> Rates:
        """The most that a call for `tier` can pay: a provider may serve it at the standard tier instead."""
        standard = self.rates(prompt_tokens)
        if tier == STANDARD and PEAK not in self.tiers:
            return standard
        return dearest([standard, *(self.rates(prompt_tokens, t) for t in (tier, PEAK) if t in self.tiers)])
