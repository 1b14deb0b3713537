"""What a model call did cost, from its reply's facts."""

from collections.abc import Callable, Iterable

from msgspec import Struct, structs

from brake.core.charges import OPEN_ENDED_ALLOWANCE, AccountDefaults, Charge, Demand
from brake.core.money import MAX_AMOUNT, PICOS_PER_NANO, ceil_div, nanos_up
from brake.formats.facts import ReplyFacts
from brake.formats.hold import PromptSize, Terms
from brake.pricing import Model, Usage
from brake.pricing.rates import STANDARD

_TOP_TO_USUAL_SPEED = 5
_MOST_BYTES_IN_A_TOKEN = 100
# A container is billed by its lifetime, and an image at the rates of a model that the reply leaves out.
_INEXACT_FEES = ("container", "image_")


class Admitted(Struct, frozen=True, gc=False):
    """What a call was sent under."""

    terms: Terms
    demand: Demand
    limit: int
    choices: int
    size: PromptSize
    price_of: Callable[[str], Model]
    """For a name in the reply. It gives `terms.price` itself unless the name is another model's."""
    model_header: str = ""


def exact(reply: ReplyFacts, call: Admitted, seen_bytes: int) -> Charge | None:
    """None if the reply doesn't say, contradicts the output that was seen, or says more than any bill."""
    stated, usage = reply.stated_cost, reply.usage if reply.final else None
    is_bill = stated is not None and stated.whole and (reply.final or reply.finished)
    if reply.unbilled or (reply.failed and not (usage and usage.output + usage.image_output)):
        charge = Charge(0)
    elif usage and (is_bill or reply.passes or not _undercounts(usage, seen_bytes)):
        charge = _priced(reply.passes or [(reply.model, usage)], reply, call)
        if reply.unpriced_tools:
            charge.cost += OPEN_ENDED_ALLOWANCE
            charge.estimated = True
    elif is_bill:
        charge = _priced([(reply.model, Usage(output=reply.lone_output))], reply, call)
    else:
        return None
    if stated and (charge.cost or stated.whole or stated.nanos):
        charge.cost = stated.nanos if stated.whole else charge.cost + stated.nanos
        charge.estimated = not stated.whole
    return charge if max(charge.cost, charge.saved) <= MAX_AMOUNT else None


def estimate(reply: ReplyFacts, call: Admitted, seen_bytes: int, elapsed_ms: int) -> Charge:
    """For a stream that ended early, or a reply that ended without usage.

    It passes the hold only by what a reply that ended did report.
    """
    demand, size, usage = call.demand, call.size, reply.usage
    by_time = ceil_div(elapsed_ms * call.terms.price.traits.tokens_per_second, 1_000) * call.choices
    if not reply.finished:
        output = max(seen_bytes, by_time)
    elif reply.hit_limit:
        output = reply.lone_output or call.limit * call.choices
    else:  # All of the text was seen, so time stands only for hidden reasoning, at an ordinary pace.
        output = reply.lone_output or max(ceil_div(seen_bytes, 2), by_time // _TOP_TO_USUAL_SPEED)
    if not demand.open_ended:  # An open-ended call can write past its limit.
        output = min(output, call.limit * call.choices)
    if reply.finished and (usage is None or usage.prompt <= 1):
        usage = structs.replace(usage or Usage(), input=size.estimate)
    if usage:
        usage = structs.replace(usage, output=max(output, usage.output))
        charge = _priced([(reply.model, usage)], reply, call)
    else:
        cost = demand.prompt + nanos_up(ceil_div(output * demand.output_rate, call.choices))
        charge = Charge(cost, input_tokens=size.most, output_tokens=output)
    if reply.tools_ran:
        charge.cost += min(demand.fees, OPEN_ENDED_ALLOWANCE) if reply.finished else demand.fees
    reported = _priced([(reply.model, reply.usage)], reply, call).cost if reply.usage and reply.final else 0
    most = demand.hold(call.limit)
    charge.cost, charge.estimated = (
        min(charge.cost, reported if most < reported <= MAX_AMOUNT else most),
        True,
    )
    return charge


def ceiling(reply: ReplyFacts, call: Admitted) -> int | None:
    """The most that the call can still cost in all, or None if that is unknown."""
    if reply.usage is None or reply.prompt_may_grow or call.demand.open_ended:
        return None
    if call.terms.price.makes_media:  # Its output has two rates.
        return None
    usage = structs.replace(reply.usage, output=call.limit * call.choices * call.terms.output_billings)
    return _priced([(reply.model, usage)], reply, call).cost + call.demand.fees


def dearer_defaults(reply: ReplyFacts, terms: Terms, known: AccountDefaults) -> AccountDefaults | None:
    """The account's defaults, if the reply shows dearer ones than were known."""
    price, tier = terms.price, known.tier
    if terms.tier_is_default and reply.tier and reply.tier in price.tiers:
        known_rates = price.rates(0, tier if tier in price.tiers else STANDARD)
        if price.rates(0, reply.tier).output > known_rates.output:
            tier = reply.tier
    shown = AccountDefaults(tier, known.regional or bool(reply.regional and not terms.regional))
    return None if shown == known else shown


def _undercounts(usage: Usage, seen_bytes: int) -> bool:
    """Some servers put 0 or 1 where they have no count. One that counts the prompt may miss a word."""
    believed_tokens = 1 if usage.prompt > 1 else usage.output
    return usage.output + usage.image_output <= 1 and seen_bytes > believed_tokens * _MOST_BYTES_IN_A_TOKEN


def _priced(passes: Iterable[tuple[str, Usage]], reply: ReplyFacts, call: Admitted) -> Charge:
    terms = call.terms
    regional = terms.regional if reply.regional is None else reply.regional
    charge = Charge(0)
    picos = saved = 0
    for name, usage in passes:
        model = call.price_of(name)
        tier = terms.tier if reply.tier is None else reply.tier
        if tier not in model.tiers:
            tier = _dearest_tier(model)
            charge.estimated = True
        rates = model.rates(usage.prompt, tier)
        percent = model.regional_percent if regional else 100
        picos += ceil_div(rates.token_picos(usage) * percent, 100) + rates.fee_picos(usage)
        saved += usage.cache_read * max(rates.input - rates.cache_read, 0) * percent // 100
        charge.estimated |= tier in model.guessed
        charge.input_tokens += usage.input + usage.audio
        charge.cache_read_tokens += usage.cache_read + usage.audio_cache_read
        charge.cache_write_tokens += usage.cache_write + usage.cache_write_long
        charge.output_tokens += usage.output + usage.image_output
    picos += sum(call.price_of(reply.model).fees.get(name, 0) * count for name, count in reply.fees)
    charge.estimated |= any(name.startswith(_INEXACT_FEES) for name, _ in reply.fees)
    charge.cost, charge.saved = nanos_up(picos), saved // PICOS_PER_NANO
    if call.price_of(reply.model) is not terms.price:
        charge.model = reply.model
    return charge


def _dearest_tier(model: Model) -> str:
    return max(model.tiers, key=lambda tier: model.rates(0, tier).output)
