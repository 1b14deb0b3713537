"""What a reply says of its own bill, in any format: its cost, or that it is an error."""

import re
from decimal import ROUND_CEILING, Decimal

from msgspec import Raw, Struct
from msgspec.json import Decoder

from brake.core.money import DOLLAR, MAX_AMOUNT
from brake.core.quirks import Quirks
from brake.formats.facts import StatedCost
from brake.formats.fields import ABSENT, parse

MAY_BE_ERROR = re.compile(rb'"(?:error": ?[{"]|type": ?"error"|base_resp"|success": ?false)')
_TICKS_PER_DOLLAR = 10**10


class Costs(Struct, kw_only=True):
    """The money in a reply's `usage`. The values stay raw, so that an odd one does not spoil the counts."""

    cost: Raw = ABSENT
    cost_details: Raw = ABSENT
    cost_in_usd_ticks: Raw = ABSENT
    market_cost: Raw = ABSENT
    is_byok: bool | None = None


class _Amounts(Struct):
    total_cost: Decimal | None = None
    upstream_inference_cost: Decimal | None = None


class _Status(Struct):
    status_code: int = 0


class _Envelope(Struct):
    error: object = None
    type: object = None
    base_resp: _Status | None = None
    success: bool | None = None


_NUMBER = Decoder(Decimal)
_AMOUNTS = Decoder(_Amounts)
_ENVELOPES: Decoder[list[_Envelope] | _Envelope] = Decoder(list[_Envelope] | _Envelope)


def cost_of(usage: Costs, quirks: Quirks) -> StatedCost | None:
    """xAI's ticks and Perplexity's object name their unit. A bare `cost` is dollars only on some hosts."""
    if len(usage.cost_in_usd_ticks) and (
        ticks := _nanos(_number(usage.cost_in_usd_ticks), _TICKS_PER_DOLLAR)
    ):
        return StatedCost(ticks, whole=True)
    if len(usage.cost) and (total := _nanos(_amounts(usage.cost).total_cost)) is not None:
        return StatedCost(total, whole=True)
    if not quirks.states_cost:
        return None
    costs = [_nanos(_number(usage.cost if len(usage.cost) else usage.cost_in_usd_ticks))]
    if usage.is_byok:  # Then `cost` is only the host's fee, and the model's maker bills the rest.
        upstream = _amounts(usage.cost_details).upstream_inference_cost
        costs.append(_nanos(_number(usage.market_cost) if upstream is None else upstream))
    return StatedCost(sum(filter(None, costs)), whole=None not in costs)


def is_error(data: bytes) -> bool:
    """Whether a body or an event is an error, which some hosts send under HTTP 200."""
    found = parse(_ENVELOPES, data) or []
    return any(
        each.error
        or each.type == "error"
        or each.success is False
        or (each.base_resp or _Status()).status_code
        for each in (found if isinstance(found, list) else [found])
    )


def _number(raw: Raw) -> Decimal | None:
    return parse(_NUMBER, bytes(raw))


def _amounts(raw: Raw) -> _Amounts:
    return parse(_AMOUNTS, bytes(raw)) or _Amounts()


def _nanos(amount: Decimal | None, per_dollar: int = 1) -> int | None:
    if amount is None or not amount.is_finite() or not 0 <= amount < MAX_AMOUNT // DOLLAR * per_dollar:
        return None
    return int((amount * DOLLAR / per_dollar).to_integral_value(ROUND_CEILING))
