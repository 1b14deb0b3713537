"""OpenRouter's chat route, where the request can widen the choice of model and the reply states the cost."""

from decimal import ROUND_CEILING, Decimal

from msgspec import Struct
from msgspec.json import Decoder

from brake.core.charges import Charge
from brake.core.money import DOLLAR, MAX_AMOUNT
from brake.formats.base import Meter
from brake.formats.fields import parse
from brake.pricing import Model, Rates
from brake.pricing.rates import dearest
from brake.providers.openai.chat import ChatMeter, ChatQuote

_ROUTING_SUFFIXES = ("online", "nitro", "floor", "exacto")
_MIN_REASONING_BUDGET = 1_024


class _CostDetails(Struct):
    upstream_inference_cost: Decimal | None = None


_NAMES = Decoder(list[str])
_USD = Decoder(Decimal)
_COST_DETAILS = Decoder(_CostDetails)


class RoutedChatQuote(ChatQuote):
    def price_of(self, model: str) -> Model:
        name, _, suffix = model.rpartition(":")
        if suffix not in _ROUTING_SUFFIXES or self.prices.find(self.provider.id, model, self.request.at):
            name = model
        self.open_ended |= suffix in _ROUTING_SUFFIXES and suffix != "floor"
        return super().price_of(name)

    def read(self) -> None:
        super().read()
        body = self.body
        self._fallbacks = [self.price_of(name) for name in body.get("models", _NAMES) or ()]
        # Plugins have fees, and a chosen endpoint may charge more than the model's listed price.
        self.open_ended |= bool(body.children("plugins")) or "preset" in body
        self.open_ended |= any(name in body.child("provider") for name in ("order", "only", "sort"))
        if "reasoning" in body:  # The limit must stay above the budget that OpenRouter passes on.
            self.least = max(body.child("reasoning").whole("max_tokens") or 0, _MIN_REASONING_BUDGET) + 1

    def held_rates(self, tokens: int) -> Rates:
        return dearest(model.held_rates(tokens, self.tier) for model in (self.price, *self._fallbacks))

    def meter(self, limit: int) -> Meter:
        return _RoutedMeter(self, limit)


class _RoutedMeter(ChatMeter):
    def charge(self) -> Charge | None:
        charge = super().charge()
        if charge is None or self.reported is None:
            return charge
        costs = [parse(_USD, bytes(self.reported.cost))]
        if (
            self.reported.is_byok
        ):  # Then `cost` is only OpenRouter's fee, and the model's maker bills the rest.
            details = parse(_COST_DETAILS, bytes(self.reported.cost_details))
            costs.append(details.upstream_inference_cost if details else None)
        stated = [
            usd for usd in costs if usd is not None and usd.is_finite() and 0 <= usd < MAX_AMOUNT // DOLLAR
        ]
        charge.estimated = len(stated) < len(costs)
        nanos = sum(int((usd * DOLLAR).to_integral_value(ROUND_CEILING)) for usd in stated)
        charge.cost = charge.cost + nanos if charge.estimated else nanos
        return charge
