"""The fields by which a router lets a request of any format widen the choice of model and host."""

from msgspec import structs
from msgspec.json import Decoder

from brake.formats.common import OPEN_ENDED
from brake.formats.facts import RequestFacts, total
from brake.formats.fields import Fields

_MIN_REASONING_BUDGET = 1_024
_MIN_LIMIT = 16  # OpenAI takes no less, so a router raises a lower limit to this.
_PAGE_FEE = 2 * 10**9  # OpenRouter parses a PDF for a model that cannot read one, at $0.002 a page.
_NAMES = Decoder(list[str])


def routed(facts: RequestFacts, body: Fields) -> RequestFacts:
    """OpenRouter's fields are at the top level and under `provider`, Vercel's under `providerOptions`."""
    vercel = body.child("providerOptions").child("gateway")
    # Plugins have fees, and a chosen host may charge more than the model's listed price.
    chooses_host = any(
        name in choice for choice in (body.child("provider"), vercel) for name in ("order", "only", "sort")
    )
    if body.children("plugins") or "preset" in body or chooses_host:
        facts = structs.replace(facts, uses=total([facts.uses, OPEN_ENDED]))
    if "reasoning" in body:  # The limit must stay above the budget that the router passes on.
        budget = max(body.child("reasoning").whole("max_tokens") or 0, _MIN_REASONING_BUDGET)
        facts = structs.replace(facts, least=max(facts.least, budget + 1))
    if facts.named_limit and facts.named_limit < _MIN_LIMIT:
        facts = structs.replace(facts, output_slack=_MIN_LIMIT - facts.named_limit)
    named = (name for where in (body, vercel) for name in where.get("models", _NAMES) or ())
    return structs.replace(
        facts, page_fee=_PAGE_FEE, fallbacks=tuple(dict.fromkeys((*facts.fallbacks, *named)))
    )
