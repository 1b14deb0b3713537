"""Reads a reply from Converse, or from InvokeModel for any model but Claude."""

import re
from collections.abc import Mapping

import msgspec
from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from brake.core.errors import BrakeError
from brake.formats.facts import LONG_CACHE, Count, ReplyFacts
from brake.formats.fields import parse
from brake.formats.format import ReplyReader, strings_under
from brake.formats.framing.base import Event
from brake.pricing import Usage


class _Written(Struct, rename="camel"):
    ttl: str = ""
    input_tokens: Count = 0


class _Usage(Struct, rename="camel"):
    """Each count has two spellings: Converse's, and that of InvokeModel's metrics."""

    input_tokens: Count = 0
    input_token_count: Count = 0
    output_tokens: Count = 0
    output_token_count: Count = 0
    cache_read_input_tokens: Count | None = None
    cache_read_input_token_count: Count | None = None
    cache_write_input_tokens: Count | None = None
    cache_write_input_token_count: Count | None = None
    cache_details: list[_Written] | None = None


class _Tier(Struct):
    type: str = ""
    latency: str = ""


class _Result(Struct, rename="camel"):
    token_count: Count = 0


class _Native(Struct):
    """The counts in Titan's and Llama's own bodies, for when a gateway has dropped Bedrock's headers."""

    titan_input: Count = msgspec.field(default=0, name="inputTextTokenCount")
    results: list[_Result] = []
    prompt_token_count: Count = 0
    generation_token_count: Count = 0


class _Reply(Struct, rename="camel"):
    """A whole reply, an event, or what an event holds."""

    type: str | None = None
    usage: _Usage | None = None
    stop_reason: str | None = None
    service_tier: _Tier | None = None
    performance_config: _Tier | None = None
    message_stop: "_Reply | None" = None
    metadata: "_Reply | None" = None
    metrics: _Usage | None = msgspec.field(default=None, name="amazon-bedrock-invocationMetrics")


_REPLY = Decoder(_Reply, strict=False)
_NATIVE = Decoder(_Native)
_COUNTS = ("input", "output", "cache-read-input", "cache-write-input")
_COUNT = re.compile("[0-9]{1,10}")


def tier_of(service_tier: str, latency: str) -> str:
    """Latency-optimized inference has rates of its own, so it counts as a tier."""
    return "optimized" if latency.lower() == "optimized" else service_tier


def tier_in(headers: Mapping[str, str]) -> str:
    """The tier that InvokeModel's request asks for, or its reply states."""
    latency = headers.get("x-amzn-bedrock-performanceconfig-latency", "")
    return tier_of(headers.get("x-amzn-bedrock-service-tier", ""), latency)


class BedrockReader(ReplyReader):
    notable = re.compile(rb'"(?:messageSt(?:art|op)|metadata|amazon-bedrock-invocationMetrics|error)"')
    generated = strings_under("text", "input", "outputText", "generation", "completion", "content")
    _started = False

    def on_reply(self, facts: ReplyFacts, body: bytes) -> ReplyFacts:
        reply = parse(_REPLY, body)
        facts = self._read(facts, reply) if reply else facts
        if not facts.final and (own := parse(_NATIVE, body)):
            output = own.generation_token_count + sum(each.token_count for each in own.results)
            usage = Usage(input=own.titan_input or own.prompt_token_count, output=output)
            return facts.with_usage(usage, final=True)
        return facts

    def on_event(self, facts: ReplyFacts, data: bytes) -> ReplyFacts:
        is_first, self._started = not self._started, True
        event = parse(_REPLY, data)
        if event is None:
            return facts
        if event.type == "error":
            # Only Converse is countable, and only its stream has an opening event. In a model's own
            # stream, the first notable event may follow billed output.
            return replace(facts, unbilled=is_first and self.request.countable, finished=True)
        facts = self._read(facts, event.metadata or event.message_stop or event)
        if event.metrics and not facts.final:
            facts = facts.with_usage(self._counts(event.metrics), final=True)
        return replace(facts, finished=facts.final)

    def on_headers(self, facts: ReplyFacts, headers: Mapping[str, str]) -> ReplyFacts:
        """Bedrock counts every model's tokens here, whatever the body's shape."""
        facts = facts.with_tier(tier_in(headers))
        counts = [headers.get(f"x-amzn-bedrock-{name}-token-count", "0") for name in _COUNTS]
        if not all(map(_COUNT.fullmatch, counts)):
            return facts
        fresh, output, read, written = map(int, counts)
        if facts.final and facts.usage:  # A guardrail that rewrites a reply drops its count of the output.
            return replace(facts, usage=replace(facts.usage, output=facts.usage.output or output))
        usage = Usage(input=fresh, output=output, cache_read=read, cache_write=written)
        return facts.with_usage(usage, final=True)

    def stop_events(self, error: BrakeError, message: str, deltas: int) -> list[Event]:
        return [Event({"error": {"message": message}}, "error")]

    def _read(self, facts: ReplyFacts, reply: _Reply) -> ReplyFacts:
        if reply.stop_reason:
            facts = replace(facts, hit_limit=reply.stop_reason == "max_tokens")
        service, performance = reply.service_tier or _Tier(), reply.performance_config or _Tier()
        facts = facts.with_tier(tier_of(service.type, performance.latency))
        return facts.with_usage(self._counts(reply.usage), final=True) if reply.usage else facts

    def _counts(self, usage: _Usage) -> Usage:
        writes = usage.cache_write_input_tokens or usage.cache_write_input_token_count or 0
        if usage.cache_details:
            long_writes = sum(each.input_tokens for each in usage.cache_details if each.ttl != "5m")
        else:
            long_writes = writes if self.request.uses.caching == LONG_CACHE else 0
        return Usage(
            input=usage.input_tokens or usage.input_token_count,
            output=usage.output_tokens or usage.output_token_count,
            cache_read=usage.cache_read_input_tokens or usage.cache_read_input_token_count or 0,
            cache_write=max(writes - long_writes, 0),
            cache_write_long=long_writes,
        )
