"""Reads a Responses reply."""

import re
from collections import Counter

from msgspec import Raw, Struct
from msgspec.json import Decoder

from brake.core.errors import BrakeError
from brake.formats.fields import ABSENT, parse
from brake.formats.framing import sse
from brake.providers.metering import ModelMeter, strings_under
from brake.providers.openai.shared import InputDetails, OpenAIQuote, stream_error, usage_of
from brake.providers.quoting import Count

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_UNPRICED_CALLS = ("image_generation_call", "code_interpreter_call", "container")
_HOSTED_CALLS = ("web_search_call", "file_search_call", "mcp_call", "compaction", *_UNPRICED_CALLS)
_REJECTIONS = frozenset(
    {"rate_limit_exceeded", "insufficient_quota", "usage_not_included", "usage_limit_reached"}
    | {"context_length_exceeded", "invalid_prompt", "server_is_overloaded", "slow_down"}
)
_BYTES_PER_TOKEN = 3


class _Typed(Struct):
    type: str | None = None


class _Item(Struct):
    type: str = ""
    action: Raw = ABSENT
    environment: _Typed | None = None


class _Usage(Struct):
    input_tokens: Count
    output_tokens: Count
    input_tokens_details: InputDetails | None = None


class _Searches(Struct):
    num_requests: Count | None = None


class _ToolUsage(Struct):
    web_search: _Searches | None = None


class _Cause(Struct):
    code: str | None = None
    reason: str | None = None


class _Response(Struct):
    id: str | None = None
    model: str | None = None
    service_tier: str | None = None
    output: list[_Item] | None = None
    usage: _Usage | None = None
    tool_usage: _ToolUsage | None = None
    incomplete_details: _Cause | None = None
    error: _Cause | None = None


class _Event(Struct):
    type: str
    sequence_number: int = 0
    response: _Response | None = None
    item: _Item | None = None


_RESPONSE = Decoder(_Response)
_EVENT = Decoder(_Event)
_TYPED = Decoder(_Typed)


class ResponsesMeter(ModelMeter[OpenAIQuote]):
    notable = re.compile(rb'"type": ?"response\.(?:created|completed|incomplete|failed|output_item\.)')
    generated = strings_under("delta")
    _id = ""
    _sequence = 0
    _begun = False

    def __init__(self, quote: OpenAIQuote, limit: int) -> None:
        super().__init__(quote, limit)
        self._calls: Counter[str] = Counter()

    def on_reply(self, body: bytes) -> None:
        if response := parse(_RESPONSE, body):
            self._on_response(response)

    def on_event(self, data: bytes) -> bool:
        event = parse(_EVENT, data)
        if event is None:
            return True
        self._sequence = event.sequence_number
        if event.item:
            kind = _billed_as(event.item)
            self._begun = True
            self.tools_ran |= kind in _HOSTED_CALLS
            if event.type == "response.output_item.done" and kind in _HOSTED_CALLS:
                self._calls[kind] += 1
        elif event.response:
            self._id = event.response.id or self._id
            if event.type in _ENDINGS:
                self._on_response(event.response)
                self.finished = self.final or self.unbilled or event.type != "response.failed"
        return True

    def _on_response(self, response: _Response) -> None:
        self.model = response.model or self.model
        if len(self.quote.price.tiers) > 1:
            self.report_tier(response.service_tier)
        cut = response.incomplete_details
        self.hit_limit = cut is not None and cut.reason in ("max_output_tokens", "max_tokens")
        # Each source of tool counts can be incomplete, so the highest is taken.
        calls = self._calls | Counter(map(_billed_as, response.output or ()))
        self.unpriced_tools = any(calls[kind] for kind in _UNPRICED_CALLS)
        if reported := response.usage:
            details = reported.input_tokens_details
            usage = usage_of(reported.input_tokens, reported.output_tokens, details, self.quote.caching)
            searches = response.tool_usage.web_search if response.tool_usage else None
            usage.web_searches = max(
                calls["web_search_call"], (searches.num_requests or 0) if searches else 0
            )
            usage.file_searches = calls["file_search_call"]
            self.report(usage, final=True)
        if response.error and not (self.final or self._begun):
            self.unbilled = response.error.code in _REJECTIONS

    def stop_events(self, error: BrakeError, message: str) -> bytes:
        """Codex acts on the first event, and the SDKs raise only on the second."""
        cause = stream_error(error, message)
        sequence = self._sequence + self.streamed_deltas + 1
        response = {"id": self._id, "object": "response", "status": "failed", "output": [], "error": cause}
        failed = {"type": "response.failed", "sequence_number": sequence, "response": response}
        raised = {**cause, "type": "error", "sequence_number": sequence + 1, "error": cause}
        return sse.encode(failed, "response.failed") + sse.encode(raised, "error")


class CuttingMeter(ResponsesMeter):
    """For a limit that is not in the request. A delta has at least one token; reasoning is not seen."""

    def feed(self, chunk: bytes) -> bytes:
        events = super().feed(chunk)
        tokens = max(self.streamed_deltas, self.streamed_bytes // _BYTES_PER_TOKEN)
        self.overran = tokens > self.limit and not self.finished
        return events


def _billed_as(item: _Item) -> str:
    if item.type == "web_search_call":
        action = parse(_TYPED, bytes(item.action))
        return "page_visit" if action and action.type in ("open_page", "find_in_page", "find") else item.type
    if item.environment and (item.environment.type or "").startswith("container"):
        return "container"
    return item.type
