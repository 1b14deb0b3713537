"""Embeddings."""

from collections.abc import Mapping

from msgspec import Struct, structs
from msgspec.json import Decoder

from brake.core.charges import Charge
from brake.core.money import ceil_div, nanos_up
from brake.formats.base import Meter, Outbound
from brake.formats.fields import parse
from brake.providers.openai.shared import OpenAIQuote
from brake.providers.quoting import Count


class EmbeddingsQuote(OpenAIQuote):
    named_limit = 0

    def read(self) -> None:
        self.body.require_utf8()
        self.normalizes = not self.provider.is_openai
        self.regional = self.provider.is_regional()
        # The context window limits each input, not their sum. A token id takes at least a byte too.
        self.price = structs.replace(self.price, traits=structs.replace(self.price.traits, context=0))

    def outbound(self, limit: int) -> Outbound:
        return self.send("/embeddings", {})

    def meter(self, limit: int) -> Meter:
        return _EmbeddingsMeter(self)


class _Usage(Struct):
    prompt_tokens: Count = 0
    total_tokens: Count = 0


class _Reply(Struct):
    usage: _Usage


_REPLY = Decoder(_Reply)


class _EmbeddingsMeter(Meter):
    def __init__(self, quote: EmbeddingsQuote) -> None:
        self._quote = quote
        self._charge: Charge | None = None

    def read(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        self.finished = True
        reply = parse(_REPLY, body)
        if reply and (tokens := max(reply.usage.prompt_tokens, reply.usage.total_tokens)):
            price = self._quote.price
            percent = price.regional_percent if self._quote.regional else 100
            cost = nanos_up(ceil_div(tokens * price.rates(tokens).input * percent, 100))
            self._charge = Charge(cost, estimated="" in price.guessed, input_tokens=tokens)
        elif not 200 <= status < 300:
            self._charge = Charge(0)

    def charge(self) -> Charge | None:
        return self._charge
