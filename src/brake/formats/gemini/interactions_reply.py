"""Reads a reply from Gemini's Interactions API."""

import re

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from brake.core.errors import BrakeError
from brake.formats.facts import Count, ReplyFacts
from brake.formats.fields import parse
from brake.formats.format import ReplyReader, strings_under
from brake.formats.framing.base import Event
from brake.formats.gemini.usage import billed_searches, usage_of
from brake.pricing import Usage


class _Share(Struct):
    modality: str = ""
    tokens: Count = 0


class _ToolCount(Struct):
    type: str = ""
    count: Count = 0


class _Usage(Struct):
    total_input_tokens: Count = 0
    total_cached_tokens: Count = 0
    total_tool_use_tokens: Count = 0
    total_output_tokens: Count = 0
    total_thought_tokens: Count = 0
    input_tokens_by_modality: list[_Share] | None = None
    cached_tokens_by_modality: list[_Share] | None = None
    output_tokens_by_modality: list[_Share] | None = None
    grounding_tool_count: list[_ToolCount] | None = None


class _Interaction(Struct):
    model: str | None = None
    status: str | None = None
    service_tier: str | None = None
    usage: _Usage | None = None


class _Event(Struct):
    event_type: str = ""
    interaction: _Interaction | None = None


_INTERACTION = Decoder(_Interaction)
_EVENT = Decoder(_Event)


class InteractionReader(ReplyReader):
    notable = re.compile(rb'"event_type": ?"(?:interaction\.c|error|step\.start|content\.start)')
    generated = strings_under("text", "arguments")
    _begun = False

    def on_reply(self, facts: ReplyFacts, body: bytes) -> ReplyFacts:
        interaction = parse(_INTERACTION, body)
        return self._on_interaction(facts, interaction) if interaction else facts

    def on_event(self, facts: ReplyFacts, data: bytes) -> ReplyFacts:
        event = parse(_EVENT, data) or _Event()
        if event.event_type == "error":
            return replace(facts, finished=True, unbilled=not self._begun)
        self._begun |= event.event_type.endswith(".start")
        if event.interaction and event.event_type != "interaction.created":
            return replace(self._on_interaction(facts, event.interaction), finished=True)
        return facts

    def stop_events(self, error: BrakeError, message: str, deltas: int) -> list[Event]:
        return [Event({"event_type": "error", "error": {"code": error.kind, "message": message}}, "error")]

    def _on_interaction(self, facts: ReplyFacts, interaction: _Interaction) -> ReplyFacts:
        facts = replace(
            facts.with_tier(interaction.service_tier),
            model=interaction.model or facts.model,
            hit_limit=interaction.status == "incomplete",
        )
        if interaction.usage is None:
            return facts
        tools = [tool for tool in interaction.usage.grounding_tool_count or () if tool.count]
        queries = sum(tool.count for tool in tools if tool.type == "google_search")
        searches = billed_searches(self.context.model, queries)
        unpriced = any(tool.type != "google_search" for tool in tools)
        facts = replace(facts, tools_ran=bool(tools), unpriced_tools=unpriced)
        return facts.with_usage(replace(_counts(interaction.usage), web_searches=searches), final=True)


def _counts(usage: _Usage) -> Usage:
    return usage_of(
        prompt=usage.total_input_tokens,
        prompt_audio=_share(usage.input_tokens_by_modality, "audio"),
        cached=usage.total_cached_tokens,
        cached_audio=_share(usage.cached_tokens_by_modality, "audio"),
        tool_results=usage.total_tool_use_tokens,
        output=usage.total_output_tokens,
        output_images=_share(usage.output_tokens_by_modality, "image"),
        thoughts=usage.total_thought_tokens,
    )


def _share(shares: list[_Share] | None, modality: str) -> int:
    return sum(share.tokens for share in shares or () if share.modality == modality)
