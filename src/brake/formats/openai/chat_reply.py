"""Reads a Chat Completions reply."""

import re

from msgspec import Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from brake.core.errors import BrakeError
from brake.formats import stated
from brake.formats.facts import Count, ReplyFacts
from brake.formats.fields import ABSENT, parse, present
from brake.formats.format import ReplyReader, strings_under
from brake.formats.framing.base import Event
from brake.formats.openai.shared_reply import InputDetails, stream_error, usage_of
from brake.pricing import Usage


class _OutputDetails(Struct):
    reasoning_tokens: Count | None = None


class _Usage(stated.Costs):
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    total_tokens: Count | None = None
    prompt_tokens_details: InputDetails | None = None
    completion_tokens_details: _OutputDetails | None = None
    # What DeepSeek, and Moonshot and Together call the cached tokens.
    prompt_cache_hit_tokens: Count | None = None
    cached_tokens: Count | None = None
    prompt_audio_seconds: Count | None = None
    service_tier: str | None = None


class _Choice(Struct):
    finish_reason: str | None = None
    usage: Raw = ABSENT


class _Groq(Struct):
    usage: Raw = ABSENT


class _Reply(Struct):
    """Usage stays raw, so that a reply whose counts are unreadable is still seen to end."""

    model: str | None = None
    service_tier: str | None = None
    choices: list[_Choice] | None = None
    usage: Raw = ABSENT
    x_groq: _Groq | None = None

    def reported(self) -> _Usage | None:
        places = (self, self.x_groq or self, *(self.choices or ())[:1])
        return next(filter(None, (parse(_USAGE, each.usage) for each in places if len(each.usage))), None)


_REPLY = Decoder(_Reply)
_USAGE: Decoder[_Usage | None] = Decoder(_Usage | None)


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

    def on_end(self, facts: ReplyFacts) -> ReplyFacts:
        """Some servers send no `[DONE]`."""
        return replace(facts, finished=facts.finished or self._finished_choices >= self.request.choices)

    def hides(self, data: bytes) -> bool:
        chunk = parse(_REPLY, data) if self.request.hides_usage else None
        return bool(chunk and present(chunk.usage) and not chunk.choices)

    def stop_events(self, error: BrakeError, message: str, deltas: int) -> list[Event]:
        return [Event({"error": stream_error(error, message)})]

    def _on_chunk(self, facts: ReplyFacts, chunk: _Reply, *, whole: bool) -> ReplyFacts:
        reasons = [choice.finish_reason for choice in chunk.choices or () if choice.finish_reason]
        self._finished_choices += len(reasons)
        facts = replace(
            facts, model=chunk.model or facts.model, hit_limit=facts.hit_limit or "length" in reasons
        )
        if "error" in reasons:
            facts = replace(facts, failed=True, unbilled=self.context.quirks.states_cost)
        reported = chunk.reported()
        if len(self.context.price.tiers) > 1:
            facts = facts.with_tier(chunk.service_tier or (reported or _Usage()).service_tier)
        if reported is None:
            return facts
        if cost := stated.cost_of(reported, self.context.quirks):
            facts = replace(facts, stated_cost=cost)
        if reported.completion_tokens is None and reported.total_tokens is None:
            return facts
        if reported.prompt_audio_seconds and "audio_second" in self.context.price.fees:
            facts = replace(facts, fees=(("audio_second", reported.prompt_audio_seconds),))
        # Some servers report the usage so far in every chunk.
        final = whole or not chunk.choices or self._finished_choices >= self.request.choices
        return facts.with_usage(self._counts(reported), final=final)

    def _counts(self, reported: _Usage) -> Usage:
        prompt, completion = reported.prompt_tokens or 0, reported.completion_tokens or 0
        if not prompt:
            return Usage(output=completion)
        details = reported.prompt_tokens_details or InputDetails()
        if cached := reported.prompt_cache_hit_tokens or reported.cached_tokens:
            details = replace(details, cached_tokens=cached)
        beyond = max((reported.total_tokens or 0) - prompt - completion, 0)
        if prompt < (details.cached_tokens or 0) <= beyond:  # They are in the total, and not in the prompt.
            beyond -= details.cached_tokens or 0
        if reported.prompt_audio_seconds:  # Mistral counts audio in the total, and not in the prompt.
            audio = min(details.audio_tokens or 0, beyond)
            beyond -= audio
            if "audio_second" in self.context.price.fees:
                details = replace(details, audio_tokens=0)
            else:
                prompt += audio
        uses = self.request.uses
        # Some servers count reasoning only in the total, and some only in the details.
        reasoning = (reported.completion_tokens_details or _OutputDetails()).reasoning_tokens or 0
        if reasoning > completion + beyond:
            beyond = reasoning
        usage = usage_of(prompt, completion + beyond, details, uses.caching)
        return replace(usage, web_searches=uses.web_searches)
