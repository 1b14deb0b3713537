"""Reads a generateContent reply."""

import re

import msgspec
from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from brake.core.errors import STOPS, BrakeError
from brake.formats.facts import Count, ReplyFacts, RequestFacts
from brake.formats.fields import parse
from brake.formats.format import Context, ReplyReader, strings_under
from brake.formats.framing.base import Event
from brake.formats.gemini import continuations
from brake.formats.gemini.usage import billed_searches, usage_of
from brake.pricing import Usage


class _Share(Struct, rename="camel"):
    modality: str | int = ""
    token_count: Count = 0


class _Usage(Struct, rename="camel"):
    prompt_token_count: Count = 0
    cached_content_token_count: Count = 0
    tool_use_prompt_token_count: Count = 0
    candidates_token_count: Count = 0
    thoughts_token_count: Count = 0
    prompt_tokens_details: list[_Share] = []
    cache_tokens_details: list[_Share] = []
    candidates_tokens_details: list[_Share] = []
    service_tier: str | int = ""
    traffic_type: str | int = ""


class _Grounding(Struct, rename="camel"):
    web_search_queries: list[str] = []
    image_search_queries: list[str] = []
    grounding_chunks: list[dict[str, msgspec.Raw]] = []


class _Candidate(Struct, rename="camel"):
    finish_reason: str | int | None = None
    continuation_token: str | None = None
    grounding_metadata: _Grounding | None = None


class _Feedback(Struct, rename="camel"):
    block_reason: str | int | None = None


class _Reply(Struct, rename="camel"):
    candidates: list[_Candidate] | None = None
    usage_metadata: _Usage | None = None
    prompt_feedback: _Feedback | None = None
    model_version: str | None = None


_REPLY = Decoder(_Reply)
_REPLIES: Decoder[list[_Reply] | _Reply] = Decoder(list[_Reply] | _Reply)
_ENDING = re.compile(rb'"(?:finishReason|blockReason|groundingMetadata|continuationToken)"')
_SMALLEST_IMAGE = 700  # In tokens.
_ANY_EVENT = re.compile(rb"\{")

# With `enum-encoding=int`, as Google's generated clients ask, an enum is its number.
_IMAGE = ("IMAGE", 2)
_AUDIO = ("AUDIO", 4)
_MAX_TOKENS = ("MAX_TOKENS", 2)
_TRAFFIC_TIERS: dict[str | int, str] = {
    **dict.fromkeys(("ON_DEMAND", 1), "standard"),
    **dict.fromkeys(("PROVISIONED_THROUGHPUT", 2), "provisioned"),
    **dict.fromkeys(("ON_DEMAND_PRIORITY", 3), "priority"),
    **dict.fromkeys(("ON_DEMAND_FLEX", 4), "flex"),
    "ON_DEMAND_OFFPEAK": "offpeak",
}


class GenerateReader(ReplyReader):
    """Every event restates the usage. So only the first is parsed, and those at the end."""

    notable = _ANY_EVENT
    generated = strings_under("text")
    skipped_usage = True

    def __init__(self, request: RequestFacts, context: Context) -> None:
        super().__init__(request, context)
        self._ended = 0
        self._token = ""
        self._queries: set[str] = set()

    def on_reply(self, facts: ReplyFacts, body: bytes) -> ReplyFacts:
        replies = parse(_REPLIES, body) or []
        for reply in replies if isinstance(replies, list) else [replies]:
            facts = self._on_chunk(facts, reply)
            if facts.usage and reply.usage_metadata:
                facts = replace(facts, final=True)
        return facts

    def on_event(self, facts: ReplyFacts, data: bytes) -> ReplyFacts:
        if reply := parse(_REPLY, data):
            facts = self._on_chunk(facts, reply)
        self.notable = _ANY_EVENT if self._ended else _ENDING
        self.skipped_usage = not self._ended
        return facts

    def on_end(self, facts: ReplyFacts) -> ReplyFacts:
        """A reply whose candidates have all ended is whole, even if it never gave its usage."""
        return replace(facts, finished=facts.finished or self._ended >= self.request.choices)

    def stop_events(self, error: BrakeError, message: str, deltas: int) -> list[Event]:
        """Google's clients raise on a chunk that is a bare error object, and retry after an error event."""
        code, status = (402, "FAILED_PRECONDITION") if error.kind in STOPS else (error.status, "UNAVAILABLE")
        return [Event({"error": {"code": code, "message": message, "status": status}}, bare=True)]

    def _on_chunk(self, facts: ReplyFacts, reply: _Reply) -> ReplyFacts:
        if reply.prompt_feedback and reply.prompt_feedback.block_reason:
            self._ended = self.request.choices
        for candidate in reply.candidates or ():
            facts = self._on_candidate(facts, candidate)
        if reported := reply.usage_metadata:
            facts = facts.with_tier(_tier(reported))
            facts = facts.with_usage(
                _counts(reported, self.context.price.makes_media), final=self._ended >= self.request.choices
            )
            facts = replace(facts, finished=facts.final)
        if usage := facts.usage:
            searches = billed_searches(self.context.model, len(self._queries - {""}))
            usage = replace(usage, web_searches=searches)
            # An early event's prompt count can still grow, unless it reports a cache hit.
            facts = replace(facts, usage=usage, prompt_may_grow=not usage.cache_read)
            if self._token and self.request.earlier_output is not None:
                continuations.remember(self._token, self.request.earlier_output + usage.output)
        return replace(facts, model=reply.model_version or facts.model)

    def _on_candidate(self, facts: ReplyFacts, candidate: _Candidate) -> ReplyFacts:
        self._ended += bool(candidate.finish_reason)
        self._token = candidate.continuation_token or self._token
        if grounding := candidate.grounding_metadata:
            self._queries.update(grounding.web_search_queries, grounding.image_search_queries)
            used_maps = any("maps" in chunk for chunk in grounding.grounding_chunks)
            facts = replace(facts, tools_ran=True, unpriced_tools=facts.unpriced_tools or used_maps)
        return replace(facts, hit_limit=True) if candidate.finish_reason in _MAX_TOKENS else facts


def _tier(usage: _Usage) -> str | None:
    """A number that is not known leaves the call at the tier that it asked for."""
    if usage.service_tier and isinstance(usage.service_tier, str):
        return usage.service_tier.lower().removeprefix("service_tier_")
    return _TRAFFIC_TIERS.get(usage.traffic_type)


def _counts(usage: _Usage, makes_media: bool) -> Usage:
    output, shares = usage.candidates_token_count, usage.candidates_tokens_details
    is_all_image = makes_media and not shares and output >= _SMALLEST_IMAGE
    return usage_of(
        prompt=usage.prompt_token_count,
        prompt_audio=_share(usage.prompt_tokens_details, _AUDIO),
        cached=usage.cached_content_token_count,
        cached_audio=_share(usage.cache_tokens_details, _AUDIO),
        tool_results=usage.tool_use_prompt_token_count,
        output=output,
        output_images=output if is_all_image else _share(shares, _IMAGE),
        thoughts=usage.thoughts_token_count,
    )


def _share(shares: list[_Share], modality: tuple[str, int]) -> int:
    return sum(share.token_count for share in shares if share.modality in modality)
