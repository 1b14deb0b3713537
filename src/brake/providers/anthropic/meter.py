"""Reads a Messages reply."""

import re

from msgspec import Struct, structs
from msgspec.json import Decoder

from brake.core.errors import STOPS, BrakeError
from brake.formats.fields import parse
from brake.formats.framing import sse
from brake.pricing import Usage
from brake.providers.metering import ModelMeter, strings_under
from brake.providers.origin import ModelProvider
from brake.providers.quoting import LONG_CACHE, Count, ModelQuote

_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")


class _Writes(Struct):
    ephemeral_1h_input_tokens: Count | None = None


class _ToolUse(Struct):
    web_search_requests: Count | None = None


class _Usage(Struct):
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


class MessagesMeter(ModelMeter[ModelQuote[ModelProvider]]):
    notable = re.compile(rb'"type": ?"(?:message_|content_block_st|error")')
    generated = strings_under("text", "thinking", "partial_json")
    _reported = _Usage()
    _started = False
    _open_block: int | None = None

    def on_reply(self, body: bytes) -> None:
        if message := parse(_MESSAGE, body):
            self._on_message(message, message.usage, last=True)

    def on_event(self, data: bytes) -> bool:
        event = parse(_EVENT, data)
        if event is None:
            return True
        if event.type == "message_start" and event.message:
            self._on_message(event.message, event.message.usage, last=False)
        elif event.type == "message_delta":
            self._on_message(event.delta or _Message(), event.usage, last=True)
        elif event.type == "content_block_start":
            self._open_block, self.final = event.index, False
            kind = event.content_block.type if event.content_block else ""
            self.tools_ran |= kind in ("server_tool_use", "mcp_tool_use", "compaction", "fallback")
        elif event.type == "content_block_stop":
            self._open_block = None
        elif event.type == "message_stop":
            self.finished = True
        elif event.type == "error" and not self._started:
            self.unbilled = self.finished = True
        self._started = True
        return True

    def _on_message(self, message: _Message, usage: _Usage | None, *, last: bool) -> None:
        self.model = message.model or self.model
        self.hit_limit = message.stop_reason == "max_tokens"
        if usage is None:
            return
        # A delta's counts are totals so far, and it leaves out what hasn't changed.
        restated = {name: value for name, value in structs.asdict(usage).items() if value is not None}
        reported = self._reported = structs.replace(self._reported, **restated)
        self.report_tier(reported.speed)
        if reported.inference_geo:
            self.regional = reported.inference_geo not in ("global", "not_available")
        self.report(self._counts(reported), final=last and usage.output_tokens is not None)
        if message.stop_reason == "refusal" and reported.output_tokens == 0 and not reported.iterations:
            category = message.stop_details and message.stop_details.category
            self.unbilled = category not in _BILLED_REFUSALS

    def _counts(self, usage: _Usage) -> Usage:
        writes = usage.cache_creation_input_tokens or 0
        if usage.cache_creation:
            long_writes = usage.cache_creation.ephemeral_1h_input_tokens or 0
        else:
            long_writes = writes if self.quote.caching == LONG_CACHE else 0
        return Usage(
            input=usage.input_tokens or 0,
            output=usage.output_tokens or 0,
            cache_read=usage.cache_read_input_tokens or 0,
            cache_write=max(writes - long_writes, 0),
            cache_write_long=long_writes,
            web_searches=(usage.server_tool_use.web_search_requests or 0) if usage.server_tool_use else 0,
        )

    def passes(self, usage: Usage) -> list[tuple[str, Usage]]:
        """The top-level counts leave out compaction, advisors and attempts that a fallback replaced."""
        iterations = self._reported.iterations
        if not iterations:
            return super().passes(usage)
        passes = [(each.model or self.quote.model, self._counts(each)) for each in iterations]
        passes[-1][1].web_searches = usage.web_searches
        for each in iterations:
            if each.type == "fallback_message" and each.model:
                self.model = each.model
        return passes

    def stop_events(self, error: BrakeError, message: str) -> bytes:
        """With a block left open, Claude Code would try the call again without streaming."""
        events = b""
        if self._open_block is not None:
            events = sse.encode(
                {"type": "content_block_stop", "index": self._open_block}, "content_block_stop"
            )
        kind = "billing_error" if error.kind in STOPS else "api_error"
        return events + sse.encode({"type": "error", "error": {"type": kind, "message": message}}, "error")
