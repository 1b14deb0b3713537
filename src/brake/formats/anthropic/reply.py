"""Reads a Messages reply."""

import re

from msgspec import Struct, structs
from msgspec.json import Decoder
from msgspec.structs import replace

from brake.core.errors import STOPS, BrakeError
from brake.formats import stated
from brake.formats.facts import LONG_CACHE, Count, ReplyFacts
from brake.formats.fields import parse
from brake.formats.format import ReplyReader, strings_under
from brake.formats.framing.base import Event
from brake.pricing import Usage

_PROVIDER_BLOCKS = ("server_tool_use", "mcp_tool_use", "compaction", "fallback")
_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")


class _Writes(Struct):
    ephemeral_1h_input_tokens: Count | None = None


class _ToolUse(Struct):
    web_search_requests: Count | None = None


class _Usage(stated.Costs):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_creation: _Writes | None = None
    server_tool_use: _ToolUse | None = None
    speed: str | None = None
    inference_geo: str | None = None
    iterations: "list[_Usage] | None" = None
    type: str | None = None
    model: str | None = None


class _StopDetails(Struct):
    category: str | None = None


class _Message(Struct):
    model: str | None = None
    usage: _Usage | None = None
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None


class _Block(Struct):
    type: str = ""


class _Event(Struct):
    type: str
    index: int = 0
    message: _Message | None = None
    delta: _Message | None = None
    usage: _Usage | None = None
    content_block: _Block | None = None


_MESSAGE = Decoder(_Message)
_EVENT = Decoder(_Event)


class MessagesReader(ReplyReader):
    notable = re.compile(rb'"type": ?"(?:message_|content_block_st|error")')
    generated = strings_under("text", "thinking", "partial_json")
    _reported = _Usage()
    _started = False
    _open_block: int | None = None

    def on_reply(self, facts: ReplyFacts, body: bytes) -> ReplyFacts:
        message = parse(_MESSAGE, body)
        return self._on_message(facts, message, message.usage, last=True) if message else facts

    def on_event(self, facts: ReplyFacts, data: bytes) -> ReplyFacts:
        event = parse(_EVENT, data)
        if event is None:
            return facts
        is_first, self._started = not self._started, True
        if event.type == "message_start" and event.message:
            return self._on_message(facts, event.message, event.message.usage, last=False)
        if event.type == "message_delta":
            return self._on_message(facts, event.delta or _Message(), event.usage, last=True)
        if event.type == "content_block_start":
            self._open_block = event.index
            kind = event.content_block.type if event.content_block else ""
            return replace(facts, final=False, tools_ran=facts.tools_ran or kind in _PROVIDER_BLOCKS)
        if event.type == "content_block_stop":
            self._open_block = None
        elif event.type == "message_stop":
            return replace(facts, finished=True)
        elif event.type == "error" and is_first:
            return replace(facts, unbilled=True, finished=True)
        return facts

    def stop_events(self, error: BrakeError, message: str, deltas: int) -> list[Event]:
        """With a block left open, Claude Code would try the call again without streaming."""
        kind = "billing_error" if error.kind in STOPS else "api_error"
        failure = Event({"type": "error", "error": {"type": kind, "message": message}}, "error")
        if self._open_block is None:
            return [failure]
        return [
            Event({"type": "content_block_stop", "index": self._open_block}, "content_block_stop"),
            failure,
        ]

    def _on_message(
        self, facts: ReplyFacts, message: _Message, usage: _Usage | None, *, last: bool
    ) -> ReplyFacts:
        facts = replace(
            facts, model=message.model or facts.model, hit_limit=message.stop_reason == "max_tokens"
        )
        if usage is None:
            return facts
        # A delta's counts are totals so far, and it leaves out what hasn't changed.
        restated = {name: value for name, value in structs.asdict(usage).items() if value is not None}
        if not self._counts(usage).prompt:  # Some servers fill a delta's input counts with zeros.
            restated = {name: value for name, value in restated.items() if not name.endswith("input_tokens")}
        reported = self._reported = replace(self._reported, **restated)
        facts = facts.with_tier(reported.speed)
        facts = facts.with_usage(self._counts(reported), final=last and usage.output_tokens is not None)
        if last and (cost := stated.cost_of(usage, self.context.quirks)):
            facts = replace(facts, stated_cost=cost)
        if reported.inference_geo:
            facts = replace(facts, regional=reported.inference_geo not in ("global", "not_available"))
        if reported.iterations:
            if facts.usage is None or not self._counts(reported).prompt:  # A compaction that paused the turn.
                facts = facts.with_usage(self._counts(reported.iterations[-1]), final=last)
            return self._with_passes(facts, reported.iterations)
        if message.stop_reason == "refusal" and reported.output_tokens == 0:
            category = message.stop_details and message.stop_details.category
            facts = replace(facts, unbilled=category not in _BILLED_REFUSALS)
        return replace(facts, passes=())

    def _with_passes(self, facts: ReplyFacts, iterations: list[_Usage]) -> ReplyFacts:
        """The top-level counts leave out compaction, advisors and attempts that a fallback replaced."""
        *earlier, (name, last) = [(each.model or "", self._counts(each)) for each in iterations]
        last = replace(last, web_searches=facts.usage.web_searches if facts.usage else 0)
        fallbacks = [each.model for each in iterations if each.type == "fallback_message" and each.model]
        model = fallbacks[-1] if fallbacks and facts.final else facts.model
        return replace(facts, passes=(*earlier, (name, last)), model=model)

    def _counts(self, usage: _Usage) -> Usage:
        writes = usage.cache_creation_input_tokens or 0
        if usage.cache_creation:
            long_writes = usage.cache_creation.ephemeral_1h_input_tokens or 0
        else:
            long_writes = writes if self.request.uses.caching == LONG_CACHE else 0
        return Usage(
            input=usage.input_tokens or 0,
            output=usage.output_tokens or 0,
            cache_read=usage.cache_read_input_tokens or 0,
            cache_write=max(writes - long_writes, 0),
            cache_write_long=long_writes,
            web_searches=(usage.server_tool_use.web_search_requests or 0) if usage.server_tool_use else 0,
        )
