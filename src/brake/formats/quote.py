"""The quote of a model call: a format parses its request, and `hold` prices the facts."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial

import msgspec
from msgspec import Raw, Struct, structs
from msgspec.json import Decoder

from brake.core.charges import AccountDefaults, Demand
from brake.core.errors import BrakeError, unpriced
from brake.core.quirks import Quirks
from brake.core.text import printable
from brake.formats import hold, pdf
from brake.formats.base import Meter, Outbound, Quote, Request, ToolStep
from brake.formats.charge import Admitted
from brake.formats.common import MAX_MODEL_NAME, check_model_name, unmetered
from brake.formats.digests import digest
from brake.formats.facts import Count, RequestFacts, tier_named
from brake.formats.fields import EMPTY, Fields, parse
from brake.formats.format import Context, Downgrade, Format, ParsedRequest
from brake.formats.framing.base import Framing
from brake.formats.meter import LimitingMeter, ModelMeter, UnframedMeter
from brake.formats.routers import routed
from brake.pricing import Model, PriceBook
from brake.pricing.book import no_price
from brake.pricing.rates import PEAK, STANDARD


class Destination(Struct, frozen=True, kw_only=True, gc=False):
    """Where a call goes, as its provider's descriptor and its path decide."""

    provider: str
    price_namespace: str
    format: Format
    framing: type[Framing]
    quirks: Quirks
    path: str
    counter_path: str
    """Empty if there is no token counter."""
    model: str
    """The model that the path names. If it is empty, the body names one."""
    streamed: bool | None
    regional: bool
    requote: Callable[[Request, str, PriceBook], Quote]
    """Quotes an edited request, with this model in its path if the path names one."""
    base_url: str = ""
    """In place of the provider's, where the call's region chooses the host."""
    tier: str = ""
    """A tier that a header asks for, in place of the body's."""
    deployment: str = ""
    """The caller's own name for `model`, which a reply may echo."""
    model_header: str = ""
    """A reply's header that names the model that ran, in place of its body."""
    open_ended: bool = False


class _Counted(Struct):
    input_tokens: Count = 0
    total_tokens: Count = msgspec.field(default=0, name="totalTokens")
    bedrock_tokens: Count = msgspec.field(default=0, name="inputTokens")


_COUNTED = Decoder(_Counted)


class _Released(ParsedRequest):
    """Stands in for a request whose prompt has been dropped."""

    def __init__(self) -> None:
        pass


class ModelQuote(Quote):
    _size: hold.PromptSize
    _rounds: int
    """The further runs of the model that `demand` covers. With web search, the searches allowed."""

    def __init__(self, to: Destination, request: Request, prices: PriceBook) -> None:
        self._to = to
        self._request = request
        self._prices = prices
        body = self._body = Fields.of_body(request.body, proto=True) if to.format.proto else request.fields
        self.model = to.model or body.string("model")
        price = self._price_of(self.model)
        if to.format.text_models_only:
            self._require_text_output(price)
        self._context = Context(self.model, price, to.quirks, request.query, to.streamed)
        self._parsed = to.format.request(body, self._context)
        facts = self._parsed.facts
        if to.quirks.is_router:
            facts = routed(facts, body)
        facts = self.facts = structs.replace(facts, tier=to.tier) if to.tier else facts
        self.streamed = facts.streamed
        self._terms = self._terms_for(facts, price, request.defaults)
        self._has_counter = facts.countable and bool(to.counter_path)
        size = hold.bounded_size(facts, price, body, normalizes=to.quirks.normalizes)
        self._resize(size, countable=self._has_counter or facts.uses.pdfs > 0)

    @property
    def prompt_tokens(self) -> int:
        return self._size.most

    @property
    def output_tokens(self) -> int:
        return (self.demand.asked + self.facts.output_slack) * self.facts.choices

    def outbound(self, limit: int) -> Outbound:
        edits = self._parsed.metered()
        if 0 < self._rounds < self.facts.uses.web_searches and self._to.quirks.takes_output_limit:
            edits = self._parsed.searches_limited(self._rounds) | edits
        if limit < self.demand.asked and self._to.quirks.takes_output_limit:
            limit = hold.acceptable_limit(self.facts, self._terms.price, self._size, limit)
            edits = self._parsed.limited(limit) | edits
        return Outbound(
            self._to.path, self._body.edited(edits) if edits else self._request.body, self._to.base_url
        )

    def meter(self, limit: int) -> Meter:
        to, facts = self._to, self.facts
        kind = UnframedMeter if facts.unframed else ModelMeter
        if limit < self.demand.asked and not to.quirks.takes_output_limit:
            kind = LimitingMeter
        call = Admitted(
            self._terms, self.demand, limit, facts.choices, self._size, self._price_in_reply, to.model_header
        )
        return kind(to.format.reply(facts, self._context), to.framing(), call, self._request.defaults)

    def count_request(self) -> Outbound | None:
        if not self._has_counter:
            return None
        return Outbound(self._to.counter_path, self._parsed.count_body(), self._to.base_url)

    def counted(self, reply: bytes | None) -> None:
        counted = parse(_COUNTED, reply or b"") or _Counted()
        tokens = max(structs.astuple(counted))
        self._resize(hold.counted_size(self.facts, tokens) if tokens else self._size, countable=False)

    def page_counter(self) -> Callable[[], int | None] | None:
        files = self.facts.uses.pdfs
        return partial(pdf.count_pages, self._body.text, files) if files and self._size.unseen else None

    def paged(self, pages: int | None) -> None:
        price, normalizes = self._terms.price, self._to.quirks.normalizes
        size = hold.bounded_size(self.facts, price, self._body, normalizes=normalizes, pages=pages)
        self._resize(size, countable=False)

    def reduce(self, money: int, *, may_open: bool) -> None:
        size = self._size
        if size.assumed is not None and not self.demand.countable:
            self._size = structs.replace(size, assumed=None)
            if may_open:
                terms = structs.replace(self._terms, open_ended=True)
                size = structs.replace(self._size, most=size.assumed)
                bounded = self._fitted(self._terms, self._size, money)[1].hold(0)
                if self._fitted(terms, size, money)[1].hold(0) < bounded:
                    self._terms, self._size = terms, size
        self._rounds, self.demand = self._fitted(self._terms, self._size, money)

    def fingerprint(self) -> int:
        members = self._body.members
        parts: list[str | Raw] = [self._to.provider, self.model]
        for name in sorted(members.keys() - self._to.format.volatile):
            parts += (name, members[name])
        return digest(parts)

    def conversation(self) -> int:
        return digest(["\0".join((self._to.provider, *self._request.thread)), *self._parsed.opening()])

    def tool_steps(self) -> Iterator[ToolStep]:
        return self._parsed.tool_steps()

    def release(self) -> None:
        self._request = structs.replace(self._request, body=b"")
        self._body, self._parsed = EMPTY, _Released()

    def downgraded(self, model: str) -> Quote | None:
        target, demand = self._find(model), self.demand
        if target is None or demand.open_ended or demand.unseen or not self._to.quirks.allows_downgrade:
            return None
        ours, theirs = self._terms.price.traits, target.traits
        if 0 < theirs.context < ours.context or not ours.context:
            output = min(demand.asked, theirs.max_output or demand.asked)
            if self._size.most + output > (theirs.context or hold.UNKNOWN_CONTEXT):
                return None
        same_family = bool(theirs.family) and theirs.family == ours.family
        try:
            edits = self._parsed.downgraded(Downgrade(target, same_family, self._terms.tier, demand.asked))
            if edits is None:
                return None
            if not self._to.model:
                edits["model"] = model
            body = self._body.edited(edits) if edits else self._request.body
            return self._to.requote(structs.replace(self._request, body=body), model, self._prices)
        except BrakeError:
            return None

    def _resize(self, size: hold.PromptSize, *, countable: bool) -> None:
        self._size, self._rounds = size, hold.round_range(self.facts, self._terms)[-1]
        self.demand = hold.demand(self.facts, self._terms, size, self._rounds, countable=countable)

    def _fitted(self, terms: hold.Terms, size: hold.PromptSize, money: int) -> tuple[int, Demand]:
        """The most rounds that `money` covers, or the fewest."""
        demand = partial(hold.demand, self.facts, terms, size, countable=self.demand.countable)
        allowed = hold.round_range(self.facts, terms)
        rounds = allowed[max(bisect_right(allowed, money, key=lambda each: demand(each).hold(0)) - 1, 0)]
        return rounds, demand(rounds)

    def _terms_for(self, facts: RequestFacts, price: Model, defaults: AccountDefaults) -> hold.Terms:
        quirks = self._to.quirks
        for name in sorted(facts.uses.models):
            self._price_of(name)
        tier_is_default = facts.tier.lower() in ("", "auto", "unspecified")
        tier = defaults.tier if tier_is_default else tier_named(facts.tier)
        if tier not in price.tiers or tier == PEAK:
            if not tier_is_default:
                model = f"{self._to.price_namespace}/{self.model}"
                cause = f"The tier {printable(facts.tier, 40)} of {model} has no price"
                raise unpriced(cause, "Leave the tier out of the request, or run: brake prices update")
            tier = STANDARD
        open_ended = facts.uses.open_ended or self._to.open_ended or not quirks.takes_output_limit
        names = (self.model, *facts.fallbacks)
        if pattern := quirks.open_ended_models:
            open_ended |= any(re.search(pattern, name.lower()) for name in names)
        if suffixes := quirks.open_ended_suffixes:
            open_ended |= any(name.rpartition(":")[2] in suffixes for name in names)
        regional = self._to.regional or (defaults.regional if facts.regional is None else facts.regional)
        fallbacks = tuple(map(self._price_of, facts.fallbacks))
        open_ended = open_ended and not all(map(hold.is_free, (price, *fallbacks)))
        twice = any(name.lower().startswith(quirks.reasoning_billed_twice) for name in names)
        return hold.Terms(price, fallbacks, tier, tier_is_default, regional, open_ended, 2 if twice else 1)

    def _require_text_output(self, price: Model) -> None:
        if price.makes_media and not self._to.format.meters_media:
            raise unmetered(f"{self.model}, which generates images, audio or video")
        if not price.writes_text:
            raise no_price(self._to.price_namespace, self.model)

    def _price_of(self, model: str) -> Model:
        """The price of a model that the request names."""
        quirks = self._to.quirks
        name, colon, suffix = model.rpartition(":")
        is_routing = colon and (suffix in quirks.open_ended_suffixes or suffix in quirks.plain_suffixes)
        if not is_routing or self._find(model):
            name = model
        check_model_name(name)
        return self._prices.model(self._to.price_namespace, name, self._request.at)

    def _price_in_reply(self, name: str) -> Model:
        """A name with no price is taken for another spelling of the model that was asked for."""
        asked = self._terms.price
        if name in ("", self.model, self._to.deployment) or len(name) > MAX_MODEL_NAME:
            return asked
        return self._prices.answering(self._to.price_namespace, name, asked, self._request.at)

    def _find(self, name: str) -> Model | None:
        if len(name) > MAX_MODEL_NAME:
            return None
        return self._prices.find(self._to.price_namespace, name, self._request.at)
