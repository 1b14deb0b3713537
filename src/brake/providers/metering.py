"""The arithmetic of a model call's charge. Each API's meter reads its reply into the attributes here."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from msgspec import structs

from brake.core.charges import OPEN_ENDED_ALLOWANCE, Charge
from brake.core.money import PICOS_PER_NANO, ceil_div, nanos_up
from brake.formats.base import Meter
from brake.formats.framing import sse
from brake.pricing import Model, Usage
from brake.providers.origin import Defaults, remember
from brake.providers.quoting import ModelQuote, tier_named

Q = TypeVar("Q", bound=ModelQuote[Any])


def strings_under(*keys: str) -> re.Pattern[bytes]:
    """A pattern that captures the JSON strings under these keys."""
    return re.compile(rb'"(?:%s)": ?"([^"\\]*+(?:\\.[^"\\]*+)*+)' % "|".join(keys).encode())


class ModelMeter(Meter, Generic[Q]):
    notable: re.Pattern[bytes]
    """Found in every event that must be parsed, and in no ordinary delta."""
    generated: re.Pattern[bytes]
    """Captures the output in a delta."""

    # What the reply has said so far.
    usage: Usage | None = None
    final = False
    """`usage` is the provider's last word."""
    unbilled = False
    model = ""
    tier: str | None = None
    regional: bool | None = None
    tools_ran = False
    unpriced_tools = False
    """A provider-run tool ran whose fee Brake doesn't know."""
    streamed_bytes = 0
    streamed_deltas = 0

    def __init__(self, quote: Q, limit: int) -> None:
        self.quote = quote
        self.limit = limit
        self._framer = sse.Framer()

    @abstractmethod
    def on_reply(self, body: bytes) -> None:
        """Reads an unstreamed reply."""

    @abstractmethod
    def on_event(self, data: bytes) -> bool:
        """Reads a notable event, and says whether the client should get it."""

    def read(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        if body.startswith((b"data:", b"event:")):
            self._scan(body)
        else:
            self.on_reply(body)
        self.finished = True
        if not 200 <= status < 300 and not self.final:
            self.unbilled = True

    def feed(self, chunk: bytes) -> bytes:
        return self._scan(self._framer.whole_events(chunk))

    def flush(self) -> bytes:
        rest = self._framer.rest()
        if rest.lstrip().startswith((b"{", b"[")):  # Some servers answer a streamed call in one piece.
            self.on_reply(rest)
        else:
            rest = self._scan(rest)
        self.finished = self.finished or self.final
        return rest

    def _scan(self, events: bytes) -> bytes:
        for text in self.generated.findall(events):
            self.streamed_bytes += len(text)
            self.streamed_deltas += 1
        if not self.notable.search(events):
            return events
        shown = (
            raw for raw, data in sse.split(events) if not self.notable.search(data) or self.on_event(data)
        )
        return b"".join(shown)

    def report(self, usage: Usage, *, final: bool) -> None:
        """No call has an empty prompt, so zeros mean that the server doesn't count."""
        if usage.prompt:
            self.usage, self.final, self.input_known = usage, final, True

    def report_tier(self, name: str | None) -> None:
        if name and name != "auto":
            self.tier = tier_named(name)

    def passes(self, usage: Usage) -> list[tuple[str, Usage]]:
        """Each run of a model that the reply bills, with the model's name if the reply gives one."""
        return [(self.model, usage)]

    def charge(self) -> Charge | None:
        if self.unbilled:
            return Charge(0)
        if self.usage is None or not self.final:
            return None
        self._learn()
        charge = self._priced(self.passes(self.usage))
        if self.unpriced_tools:
            charge.cost += OPEN_ENDED_ALLOWANCE
            charge.estimated = True
        return charge

    def estimate(self, elapsed_ms: int) -> Charge | None:
        if exact := self.charge():
            return exact
        quote, demand = self.quote, self.quote.demand
        by_time = ceil_div(elapsed_ms * quote.price.traits.tokens_per_second, 1_000) * quote.choices
        output = max(self.streamed_bytes, by_time)
        if not demand.open_ended:  # An open-ended call can write past its limit.
            output = min(output, self.limit * quote.choices)
        if self.usage:
            usage = structs.replace(self.usage, output=max(output, self.usage.output))
            charge = self._priced([(self.model, usage)])
        else:
            cost = demand.prompt + nanos_up(ceil_div(output * demand.output_rate, quote.choices))
            charge = Charge(cost, input_tokens=quote.prompt_tokens, output_tokens=output)
        charge.cost = min(charge.cost + (demand.fees if self.tools_ran else 0), demand.hold(self.limit))
        charge.estimated = True
        return charge

    def ceiling(self) -> int | None:
        if self.usage is None or self.quote.open_ended:
            return None
        usage = structs.replace(self.usage, output=self.limit * self.quote.choices)
        return self._priced([(self.model, usage)]).cost + self.quote.demand.fees

    def _priced(self, passes: list[tuple[str, Usage]]) -> Charge:
        quote = self.quote
        charge = Charge(0)
        picos = saved = 0
        for name, usage in passes:
            model = self._model_named(name)
            tier = quote.tier if self.tier is None else self.tier
            if tier not in model.tiers:
                tier = max(model.tiers, key=lambda each: model.rates(0, each).output)
                charge.estimated = True
            rates = model.rates(usage.prompt, tier)
            regional = quote.regional if self.regional is None else self.regional
            percent = model.regional_percent if regional else 100
            picos += ceil_div(rates.token_picos(usage) * percent, 100) + rates.fee_picos(usage)
            saved += usage.cache_read * max(rates.input - rates.cache_read, 0) * percent // 100
            charge.estimated |= tier in model.guessed
            charge.input_tokens += usage.input + usage.audio
            charge.cache_read_tokens += usage.cache_read + usage.audio_cache_read
            charge.cache_write_tokens += usage.cache_write + usage.cache_write_long
            charge.output_tokens += usage.output
        charge.cost, charge.saved = nanos_up(picos), saved // PICOS_PER_NANO
        if self._model_named(self.model) is not quote.price:
            charge.model = self.model
        return charge

    def _model_named(self, name: str) -> Model:
        """A name with no price is taken for another spelling of the model that was asked for."""
        quote = self.quote
        if name in ("", quote.model) or len(name) > 200:
            return quote.price
        model = quote.prices.find(quote.provider.id, name, quote.request.at)
        return model if model and model.id != quote.price.id else quote.price

    def _learn(self) -> None:
        """Later calls on this account are held at the dearest defaults that it has shown."""
        quote = self.quote
        if not (self.tier or self.regional):
            return
        known: Defaults = quote.provider.defaults.get(quote.request.account) or Defaults()
        tiers = [known.tier, self.tier or ""] if quote.tier_is_default else [known.tier]
        priced = (tier for tier in tiers if tier in quote.price.tiers)
        tier = max(priced, key=lambda each: quote.price.rates(0, each).output, default=known.tier)
        regional = known.regional or bool(self.regional and not quote.regional)
        remember(quote.provider.defaults, quote.request.account, Defaults(tier, regional))
