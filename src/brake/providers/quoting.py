"""The arithmetic of a model call's hold. Each API's quote reads its request into the attributes here."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Annotated, Generic, Literal, TypeVar

import msgspec
from msgspec import Raw, Struct, structs
from msgspec.json import Decoder

from brake.core.charges import OPEN_ENDED_ALLOWANCE, Demand
from brake.core.errors import BrakeError, invalid_request, unpriced
from brake.core.money import ceil_div, nanos_up
from brake.core.text import printable
from brake.formats import bound
from brake.formats.base import Outbound, Quote, Request
from brake.formats.digests import digest
from brake.formats.fields import EMPTY, Fields, parse
from brake.pricing import Model, PriceBook, Rates
from brake.pricing.book import no_price
from brake.pricing.rates import PEAK, STANDARD
from brake.providers.origin import Defaults, ModelProvider, unmetered

P = TypeVar("P", bound=ModelProvider, covariant=True)

Count = Annotated[int, msgspec.Meta(ge=0, le=10**10)]
"""A number of tokens or searches in a reply."""

UNCACHED, SHORT_CACHE, LONG_CACHE = range(3)
UNLIMITED_SEARCHES = 10
"""The searches to hold the fee for, when the request sets no limit on them."""
MAX_CHOICES = 128

_UNKNOWN_CONTEXT = 1_050_000
_UNKNOWN_MAX_OUTPUT = 128_000
_SAFE_OUTPUT = 16_000
_MAX_MODEL_NAME = 200
_NO_DEFAULTS = Defaults()
_STANDARD_NAMES = frozenset({"", "auto", "default", "standard", "standard_only", "unspecified"})


class Mark(Struct, gc=False):
    """A request's mark that asks for caching."""

    ttl: str | None = None


class ShortMark(Struct, gc=False):
    """Fits only a mark of the usual lifetime."""

    ttl: Literal["5m"] | None = None


class _Counted(Struct):
    input_tokens: Count = 0
    total_tokens: Count = msgspec.field(default=0, name="totalTokens")


_COUNTED = Decoder(_Counted)


class ModelQuote(Quote, Generic[P]):
    volatile: frozenset[str] = frozenset()
    """Top-level fields that differ between two tries of one request."""
    normalizes = True
    """The tokenizer may apply NFKC."""

    # What `read` finds in the request.
    named_limit: int | None = None
    least = 1
    choices = 1
    tier = STANDARD
    tier_is_default = False
    """The request leaves the tier to the account."""
    regional = False
    caching = UNCACHED
    overhead = bound.BASE_OVERHEAD
    images = 0
    image_bytes = 0
    audio = False
    unseen = False
    uncounted_tokens = 0
    """Input that neither the body nor the counter shows."""
    open_ended = False
    web_searches = 0
    file_searches = 0
    has_counter = False

    def __init__(self, provider: P, request: Request, prices: PriceBook, body: Fields, model: str) -> None:
        self.provider = provider
        self.request = request
        self.prices = prices
        self.body = body
        self.model = model
        self.price = self.price_of(model)
        self.defaults = provider.defaults.get(request.account, _NO_DEFAULTS)
        self.read()
        self._demand_for(self._bound())

    @abstractmethod
    def read(self) -> None:
        """Sets the attributes above from `body`, or raises."""

    def price_of(self, model: str) -> Model:
        if not model:
            raise invalid_request("the request names no model")
        if len(model) > _MAX_MODEL_NAME or not model.isprintable():
            raise invalid_request(f"model must be a printable name of up to {_MAX_MODEL_NAME} characters")
        return self.prices.model(self.provider.id, model, self.request.at)

    def require_text_output(self) -> None:
        if self.price.makes_media:
            raise unmetered(f"{self.model}, which generates images, audio or video")
        if not self.price.writes_text:
            raise no_price(self.provider.id, self.model)

    def read_tier(self, named: str) -> None:
        self.tier_is_default = named.lower() in ("", "auto", "unspecified")
        self.tier = self.defaults.tier if self.tier_is_default else tier_named(named)
        if self.tier not in self.price.tiers or self.tier == PEAK:
            if self.tier_is_default:
                self.tier = STANDARD
                return
            cause = f"The tier {printable(named, 40)} of {self.provider.id}/{self.model} has no price"
            raise unpriced(cause, "Leave the tier out of the request, or run: brake prices update")

    def read_choices(self, where: Fields, name: str) -> None:
        choices = where.whole(name) or 1
        if not 0 < choices <= MAX_CHOICES:
            raise invalid_request(f"{name} must be from 1 to {MAX_CHOICES}")
        self.choices = max(self.choices, choices)

    def held_rates(self, tokens: int) -> Rates:
        return self.price.held_rates(tokens, self.tier)

    def most_output(self) -> int:
        if self.named_limit is not None:
            return self.named_limit
        return self.price.traits.max_output or self.price.traits.context or _UNKNOWN_MAX_OUTPUT

    def acceptable(self, limit: int) -> int:
        """The limit to write. With the model's maximum unknown, it is one that a server should take."""
        traits = self.price.traits
        if traits.max_output or self.named_limit is not None:
            return limit
        return min(limit, max(traits.context - self.prompt_tokens, _SAFE_OUTPUT))

    def text_tokens(self) -> int:
        growth = bound.normalization_growth(self.body.text) if self.normalizes else 0
        return len(self.body.text) - self.image_bytes + growth

    def _bound(self) -> int:
        traits = self.price.traits
        # A price for prompts beyond the context window means that a beta can widen the window.
        widest = traits.context if self.price.tiers[STANDARD][-1][0] < traits.context else 0
        if self.unseen and widest:
            return widest
        tokens = (
            self.text_tokens() + self.overhead + self.uncounted_tokens + self.images * traits.image_tokens
        )
        if self.unseen:
            return max(tokens, _UNKNOWN_CONTEXT)
        return min(tokens, widest or tokens)

    def _demand_for(self, tokens: int, likely: int = 0) -> None:
        rates = self.held_rates(tokens)
        rate = max(rates.input, rates.cache_read, rates.audio if self.audio else 0)
        if self.caching:
            rate = max(rate, rates.cache_write, rates.cache_write_long if self.caching == LONG_CACHE else 0)
        percent = self.price.regional_percent if self.regional else 100
        fees = self.web_searches * rates.web_search + self.file_searches * rates.file_search
        likely = likely or min(tokens, (len(self.body.text) - self.image_bytes) // 4 + 1_000 * self.images)
        asked = self.most_output()
        self.prompt_tokens = tokens
        self.demand = Demand(
            prompt=nanos_up(ceil_div(tokens * rate * percent, 100) + rates.request),
            fees=nanos_up(fees) + (OPEN_ENDED_ALLOWANCE if self.open_ended and rate + rates.output else 0),
            output_rate=ceil_div(rates.output * self.choices * percent, 100),
            asked=asked,
            least=min(self.least, asked),
            open_ended=self.open_ended,
            countable=self.has_counter,
            unseen=self.unseen,
            projected=nanos_up(likely * self.price.rates(likely).input),
        )

    def counted(self, reply: bytes | None) -> None:
        self.has_counter = False
        counted = parse(_COUNTED, reply or b"") or _Counted()
        if tokens := counted.input_tokens or counted.total_tokens:
            self.unseen = False
            self._demand_for(ceil_div(tokens * 102, 100) + self.uncounted_tokens, tokens)
        else:
            self.demand = structs.replace(self.demand, countable=False)

    def path_to(self, route: str) -> str:
        return self.provider.upstream_path(self.request, route)

    def send(self, route: str, changes: Mapping[str, object]) -> Outbound:
        body = self.body.edited(changes) if changes else self.request.body
        return Outbound(self.path_to(route), body)

    def fingerprint(self) -> int:
        parts: list[str | Raw] = [self.provider.id, self.model]
        for name in sorted(self.body.members.keys() - self.volatile):
            parts += (name, self.body.members[name])
        return digest(parts)

    def conversation(self) -> int:
        return digest([self.provider.id, *self.request.thread, *self.opening()])

    def opening(self) -> Iterable[str | Raw]:
        """What the conversation began with, in a form that clients don't rewrite between turns."""
        return ()

    def release(self) -> None:
        self.request = structs.replace(self.request, body=b"")
        self.body = EMPTY

    def downgraded(self, model: str) -> Quote | None:
        target = self.prices.find(self.provider.id, model, self.request.at)
        if target is None or self.open_ended or self.unseen:
            return None
        if 0 < target.traits.context < self.price.traits.context or not self.price.traits.context:
            output = min(self.demand.asked, target.traits.max_output or self.demand.asked)
            if self.prompt_tokens + output > (target.traits.context or _UNKNOWN_CONTEXT):
                return None
        try:
            request = self.rewritten(model, target)
            return self.provider.quote(request, self.prices) if request else None
        except BrakeError:
            return None

    def rewritten(self, model: str, target: Model) -> Request | None:
        """The request as `target` takes it, or None if it might not."""
        return None

    def same_family(self, target: Model) -> bool:
        return bool(target.traits.family) and target.traits.family == self.price.traits.family


def tier_named(name: str) -> str:
    name = name.lower()
    return STANDARD if name in _STANDARD_NAMES else name
