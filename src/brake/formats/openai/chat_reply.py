"""Reads a Chat Completions reply."""

import re
from decimal import ROUND_CEILING, Decimal

from msgspec import Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from brake.core.errors import BrakeError
from brake.core.money import DOLLAR, MAX_AMOUNT
from brake.formats.facts import Count, ReplyFacts, StatedCost
from brake.formats.fields import ABSENT, parse
from brake.formats.format import ReplyReader, strings_under
from brake.formats.framing.base import Event
from brake.formats.openai.shared_reply import InputDetails, stream_error, usage_of
from brake.pricing import Usage


class _Usage(Struct):
    prompt_tokens: Count
    completion_tokens: Count | None = None
    total_tokens: Count | None = None
    prompt_tokens_details: InputDetails | None = None
    prompt_cache_hit_tokens: Count | None = None
    cost: Raw = ABSENT
    cost_details: Raw = ABSENT
    is_byok: bool | None = None


class _Choice(Struct):
    finish_reason: str | None = None


class _Reply(Struct):
    model: str | None = None
    service_tier: str | None = None
    choices: list[_Choice] | None = None
    usage: _Usage | None = None


class _CostDetails(Struct):
    upstream_inference_cost: Decimal | None = None


_REPLY = Decoder(_Reply)
_USD = Decoder(Decimal)
_COST_DETAILS = Decoder(_CostDetails)


class ChatReader(ReplyReader):
    notable = re.compile(rb'"(?:usage": ?\{|finish_reason": ?"\w)|\[DONE\]')
    generated = strings_under("content", "reasoning_content", "reasoning", "refusal", "arguments")
    _finished_choices = 0

    def on_reply(self, facts: ReplyFacts, body: bytes) -> ReplyFacts:
        reply = parse(_REPLY, body)
        return self._on_chunk(facts, reply, whole=True) if reply else facts

    def on_event(self, facts: ReplyFacts, data: bytes) -> ReplyFacts:
        if data == b"[DONE]":
            return replace(facts, finished=True, final=facts.usage is not None)
        chunk = parse(_REPLY, data)
        return self._on_chunk(facts, chunk, whole=False) if chunk else facts

    def hides(self, data: bytes) -> bool:
        chunk = parse(_REPLY, data) if self.request.hides_usage else None
        return bool(chunk and chunk.usage and not chunk.choices)

    def stop_events(self, error: BrakeError, message: str, deltas: int) -> list[Event]:
        return [Event({"error": stream_error(error, message)})]

    def _on_chunk(self, facts: ReplyFacts, chunk: _Reply, *, whole: bool) -> ReplyFacts:
        reasons = [choice.finish_reason for choice in chunk.choices or () if choice.finish_reason]
        self._finished_choices += len(reasons)
        facts = replace(
            facts, model=chunk.model or facts.model, hit_limit=facts.hit_limit or "length" in reasons
        )
        if len(self.context.price.tiers) > 1:
            facts = facts.with_tier(chunk.service_tier)
        reported = chunk.usage
        if reported is None or (reported.completion_tokens is None and reported.total_tokens is None):
            return facts
        if self.context.quirks.states_cost:
            facts = replace(facts, stated_cost=_stated_cost(reported))
        # Some servers report the usage so far in every chunk.
        final = whole or not chunk.choices or self._finished_choices >= self.request.choices
        return facts.with_usage(self._counts(reported), final=final)

    def _counts(self, reported: _Usage) -> Usage:
        # Some servers count reasoning only in the total.
        output = max(reported.completion_tokens or 0, (reported.total_tokens or 0) - reported.prompt_tokens)
        details = reported.prompt_tokens_details
        if reported.prompt_cache_hit_tokens:
            details = InputDetails(cached_tokens=reported.prompt_cache_hit_tokens)
        uses = self.request.uses
        usage = usage_of(reported.prompt_tokens, output, details, uses.caching)
        return replace(usage, web_searches=uses.web_searches)


def _stated_cost(reported: _Usage) -> StatedCost:
    costs = [parse(_USD, bytes(reported.cost))]
    if reported.is_byok:  # Then `cost` is only the host's fee, and the model's maker bills the rest.
        details = parse(_COST_DETAILS, bytes(reported.cost_details))
        costs.append(details.upstream_inference_cost if details else None)
    stated = [usd for usd in costs if usd is not None and usd.is_finite() and 0 <= usd < MAX_AMOUNT // DOLLAR]
    nanos = sum(int((usd * DOLLAR).to_integral_value(ROUND_CEILING)) for usd in stated)
    return StatedCost(nanos, whole=len(stated) == len(costs))
