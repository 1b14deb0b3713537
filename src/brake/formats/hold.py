"""The most that a model call can cost, from its request's facts."""

from msgspec import Struct

from brake.core.charges import OPEN_ENDED_ALLOWANCE, Demand
from brake.core.money import ceil_div, nanos_up
from brake.formats import bound
from brake.formats.facts import LONG_CACHE, RequestFacts
from brake.pricing import Model
from brake.pricing.rates import STANDARD, dearest

UNKNOWN_CONTEXT = 1_050_000
_UNKNOWN_MAX_OUTPUT = 128_000
_SAFE_OUTPUT = 16_000


class Terms(Struct, frozen=True, gc=False):
    """The prices that a call is held at, once its host and its account's defaults are known."""

    price: Model
    fallbacks: tuple[Model, ...]
    tier: str
    tier_is_default: bool
    """The request leaves the tier to the account."""
    regional: bool
    open_ended: bool


class PromptSize(Struct, frozen=True, gc=False):
    """In tokens."""

    most: int
    likely: int
    unseen: bool = False


def bounded_size(facts: RequestFacts, price: Model, body: bytes, *, normalizes: bool) -> PromptSize:
    uses, traits = facts.uses, price.traits
    text = len(body) - uses.image_bytes
    # A price for prompts beyond the context window means that a beta can widen the window.
    has_window = not facts.separate_inputs and price.tiers[STANDARD][-1][0] < traits.context
    if uses.unseen and has_window:
        most = traits.context
    else:
        most = text + (bound.normalization_growth(body) if normalizes else 0) + bound.BASE_OVERHEAD
        most += uses.overhead + facts.uncounted_tokens + uses.images * traits.image_tokens
        if uses.unseen:
            most = max(most, UNKNOWN_CONTEXT)
        elif has_window:
            most = min(most, traits.context)
    return PromptSize(most, min(most, text // 4 + 1_000 * uses.images), uses.unseen)


def counted_size(facts: RequestFacts, tokens: int) -> PromptSize:
    """A provider's count is an estimate, so it gets a margin."""
    return PromptSize(ceil_div(tokens * 102, 100) + facts.uncounted_tokens, tokens)


def most_output(named_limit: int | None, price: Model) -> int:
    if named_limit is not None:
        return named_limit
    return price.traits.max_output or price.traits.context or _UNKNOWN_MAX_OUTPUT


def acceptable_limit(facts: RequestFacts, price: Model, size: PromptSize, limit: int) -> int:
    """The limit to write. With the model's maximum unknown, it is one that a server should take."""
    if price.traits.max_output or facts.named_limit is not None:
        return limit
    return min(limit, max(price.traits.context - size.most, _SAFE_OUTPUT))


def demand(facts: RequestFacts, terms: Terms, size: PromptSize, *, countable: bool) -> Demand:
    uses, price = facts.uses, terms.price
    rates = price.held_rates(size.most, terms.tier)
    if terms.fallbacks:
        rates = dearest([rates, *(model.held_rates(size.most, terms.tier) for model in terms.fallbacks)])
    rate = max(rates.input, rates.cache_read, rates.audio if uses.audio else 0)
    if uses.caching:
        rate = max(rate, rates.cache_write, rates.cache_write_long if uses.caching == LONG_CACHE else 0)
    percent = price.regional_percent if terms.regional else 100
    fees = uses.web_searches * rates.web_search + uses.file_searches * rates.file_search
    asked = most_output(facts.named_limit, price)
    return Demand(
        prompt=nanos_up(ceil_div(size.most * rate * percent, 100) + rates.request),
        fees=nanos_up(fees) + (OPEN_ENDED_ALLOWANCE if terms.open_ended and rate + rates.output else 0),
        output_rate=ceil_div(rates.output * facts.choices * percent, 100),
        asked=asked,
        least=min(facts.least, asked),
        open_ended=terms.open_ended,
        countable=countable,
        unseen=size.unseen,
        projected=nanos_up(size.likely * price.rates(size.likely).input),
    )
