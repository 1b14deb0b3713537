"""The most that a model call can cost, from its request's facts."""

from msgspec import Struct

from brake.core.charges import OPEN_ENDED_ALLOWANCE, Demand
from brake.core.money import ceil_div, nanos_up
from brake.formats import bound
from brake.formats.facts import LONG_CACHE, RequestFacts
from brake.formats.fields import Fields
from brake.pricing import Model
from brake.pricing.rates import STANDARD, Rates, dearest

UNKNOWN_CONTEXT = 1_050_000
ROUND_TOKENS = 40_000
"""The input to hold for a tool's result, or for a file that cannot be seen."""
_ROUND_OUTPUT = 500
_MOST_PAGE_TOKENS = 10_000
_USUAL_PAGE_TOKENS = 3_000
_AUDIO_TOKENS_PER_SECOND = 12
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
    output_billings: int = 1
    """How many times the host may bill one token of output."""


class PromptSize(Struct, frozen=True, gc=False):
    """In tokens."""

    most: int
    likely: int
    estimate: int
    """What to charge if the reply gives no count. It errs high."""
    unseen: bool = False
    assumed: int | None = None
    """What to hold, as an open-ended call, if `most` is too much. None if the body shows all the input."""
    pages: int = 0


def bounded_size(
    facts: RequestFacts, price: Model, body: Fields, *, normalizes: bool, pages: int | None = None
) -> PromptSize:
    """`pages` are those of the body's PDFs, once they have been counted."""
    uses, traits = facts.uses, price.traits
    unseen = uses.unseen or (uses.pdfs > 0 and pages is None)
    text = len(body.text) - uses.image_bytes - uses.pdf_bytes
    visible = text + (body.growth() if normalizes else 0) + bound.BASE_OVERHEAD
    visible += uses.overhead + facts.uncounted_tokens + uses.images * traits.image_tokens
    most = visible + (pages or 0) * _MOST_PAGE_TOKENS
    # A price for prompts beyond the context window means that a beta can widen the window.
    if not facts.separate_inputs and price.tiers[STANDARD][-1][0] < traits.context:
        most = traits.context if unseen else min(most, traits.context)
    elif unseen:
        most = max(most, UNKNOWN_CONTEXT)
    in_pages = (pages or 0) * _USUAL_PAGE_TOKENS
    likely = text // 4 + 1_000 * uses.images + in_pages
    estimate = text // 3 + 2_000 * uses.images + in_pages + (ROUND_TOKENS if unseen else 0)
    assumed = min(most, visible + in_pages) if unseen or pages else None
    return PromptSize(most, min(most, likely), min(most, estimate), unseen, assumed, pages or 0)


def counted_size(facts: RequestFacts, tokens: int) -> PromptSize:
    """A provider's count is an estimate, so it gets a margin."""
    return PromptSize(ceil_div(tokens * 102, 100) + facts.uncounted_tokens, tokens, tokens)


def is_free(price: Model) -> bool:
    rates = price.rates(0)
    return not (rates.input or rates.output or rates.request)


def most_output(named_limit: int | None, price: Model) -> int:
    if named_limit is not None:
        return named_limit
    return price.traits.max_output or price.traits.context or _UNKNOWN_MAX_OUTPUT


def acceptable_limit(facts: RequestFacts, price: Model, size: PromptSize, limit: int) -> int:
    """The limit to write. With the model's maximum unknown, it is one that a server should take."""
    if price.traits.max_output or facts.named_limit is not None:
        return limit
    return min(limit, max(price.traits.context - size.most, _SAFE_OUTPUT))


def round_range(facts: RequestFacts, terms: Terms) -> range:
    """The further runs of the model that a call may be held for, from the fewest to the most."""
    if facts.search_tokens and facts.uses.web_searches:
        return range(1, facts.uses.web_searches + 1)
    return range(2 if terms.open_ended else 1)


def demand(facts: RequestFacts, terms: Terms, size: PromptSize, rounds: int, *, countable: bool) -> Demand:
    uses, price = facts.uses, terms.price
    searches = rounds if facts.search_tokens and uses.web_searches else uses.web_searches
    results = facts.search_tokens or ROUND_TOKENS
    rates = _held_rates(terms, size.most)
    rate = _input_rate(facts, price, rates)
    percent = price.regional_percent if terms.regional else 100
    fees = searches * price.fees.get(uses.search_fee, rates.web_search) + price.fees.get(
        uses.container_fee, 0
    )
    fees += uses.file_searches * rates.file_search + facts.output_slack * facts.choices * rates.output
    fees += size.pages * facts.page_fee
    if rounds:
        # Each round reads the prompt again, and their sum can reach the rates for long prompts.
        later = _held_rates(terms, size.most + rounds * (results + size.likely))
        later_rate = _input_rate(facts, price, later)
        reread = size.likely * (later.cache_read if uses.caching else later.input)
        picos = rounds * (results * later_rate + reread + _ROUND_OUTPUT * later.output)
        fees += ceil_div((picos + size.likely * max(later_rate - rate, 0)) * percent, 100)
    asked = most_output(facts.named_limit, price)
    output_rate = max(rates.output, rates.image_output) * terms.output_billings
    return Demand(
        prompt=nanos_up(ceil_div(size.most * rate * percent, 100) + rates.request),
        fees=nanos_up(fees) + (OPEN_ENDED_ALLOWANCE if terms.open_ended else 0),
        output_rate=ceil_div(output_rate * facts.choices * percent, 100),
        asked=asked,
        least=min(facts.least, asked),
        open_ended=terms.open_ended,
        countable=countable,
        unseen=size.unseen,
        projected=nanos_up(size.likely * price.rates(size.likely).input),
        reducible=rounds > round_range(facts, terms).start or (size.assumed is not None and not countable),
    )


def _held_rates(terms: Terms, prompt_tokens: int) -> Rates:
    rates = terms.price.held_rates(prompt_tokens, terms.tier)
    if terms.fallbacks:
        return dearest([rates, *(model.held_rates(prompt_tokens, terms.tier) for model in terms.fallbacks)])
    return rates


def _input_rate(facts: RequestFacts, price: Model, rates: Rates) -> int:
    """The dearest that a token of this request can pay."""
    uses = facts.uses
    rate = max(rates.input, rates.cache_read)
    if uses.audio:
        rate = max(rate, rates.audio, price.fees.get("audio_second", 0) // _AUDIO_TOKENS_PER_SECOND)
    if uses.caching:
        rate = max(rate, rates.cache_write, rates.cache_write_long if uses.caching == LONG_CACHE else 0)
    return rate
