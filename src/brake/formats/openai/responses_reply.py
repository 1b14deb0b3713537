"""Reads a Responses reply."""

import re
from collections import Counter

from msgspec import Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from brake.core.errors import BrakeError
from brake.formats.facts import Count, ReplyFacts, RequestFacts
from brake.formats.fields import ABSENT, parse
from brake.formats.format import Context, ReplyReader, strings_under
from brake.formats.framing.base import Event
from brake.formats.openai.shared_reply import InputDetails, stream_error, usage_of

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_UNPRICED_CALLS = ("image_generation_call", "code_interpreter_call", "container")
_HOSTED_CALLS = ("web_search_call", "file_search_call", "mcp_call", "compaction", *_UNPRICED_CALLS)
_REJECTIONS = frozenset(
    {"rate_limit_exceeded", "insufficient_quota", "usage_not_included", "usage_limit_reached"}
    | {"context_length_exceeded", "invalid_prompt", "server_is_overloaded", "slow_down"}
)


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


class ResponsesReader(ReplyReader):
    notable = re.compile(rb'"type": ?"response\.(?:created|completed|incomplete|failed|output_item\.)')
    generated = strings_under("delta")

    def __init__(self, request: RequestFacts, context: Context) -> None:
        super().__init__(request, context)
        self._id = ""
        self._sequence = 0
        self._begun = False
        self._calls: Counter[str] = Counter()

    def on_reply(self, facts: ReplyFacts, body: bytes) -> ReplyFacts:
        response = parse(_RESPONSE, body)
        return self._on_response(facts, response) if response else facts

    def on_event(self, facts: ReplyFacts, data: bytes) -> ReplyFacts:
        event = parse(_EVENT, data)
        if event is None:
            return facts
        self._sequence = event.sequence_number
        if event.item:
            self._begun = True
            if (kind := _billed_as(event.item)) in _HOSTED_CALLS:
                self._calls[kind] += event.type == "response.output_item.done"
                return replace(facts, tools_ran=True)
        elif event.response:
            self._id = event.response.id or self._id
            if event.type in _ENDINGS:
                facts = self._on_response(facts, event.response)
                return replace(
                    facts, finished=facts.final or facts.unbilled or event.type != "response.failed"
                )
        return facts

    def stop_events(self, error: BrakeError, message: str, deltas: int) -> list[Event]:
        """Codex acts on the first event, and the SDKs raise only on the second."""
        cause = stream_error(error, message)
        sequence = self._sequence + deltas + 1
        response = {"id": self._id, "object": "response", "status": "failed", "output": [], "error": cause}
        failed = {"type": "response.failed", "sequence_number": sequence, "response": response}
        raised = {**cause, "type": "error", "sequence_number": sequence + 1, "error": cause}
        return [Event(failed, "response.failed"), Event(raised, "error")]

    def _on_response(self, facts: ReplyFacts, response: _Response) -> ReplyFacts:
        # Each source of tool counts can be incomplete, so the highest is taken.
        calls = self._calls | Counter(map(_billed_as, response.output or ()))
        cause = response.incomplete_details
        facts = replace(
            facts,
            model=response.model or facts.model,
            hit_limit=cause is not None and cause.reason in ("max_output_tokens", "max_tokens"),
            unpriced_tools=any(calls[kind] for kind in _UNPRICED_CALLS),
        )
        if len(self.context.price.tiers) > 1:
            facts = facts.with_tier(response.service_tier)
        if reported := response.usage:
            details, caching = reported.input_tokens_details, self.request.uses.caching
            usage = usage_of(reported.input_tokens, reported.output_tokens, details, caching)
            stated = response.tool_usage.web_search if response.tool_usage else None
            searches = max(calls["web_search_call"], (stated.num_requests or 0) if stated else 0)
            usage = replace(usage, web_searches=searches, file_searches=calls["file_search_call"])
            facts = facts.with_usage(usage, final=True)
        if response.error and not (facts.final or self._begun):
            facts = replace(facts, unbilled=response.error.code in _REJECTIONS)
        return facts


def _billed_as(item: _Item) -> str:
    if item.type == "web_search_call":
        action = parse(_TYPED, bytes(item.action))
        return "page_visit" if action and action.type in ("open_page", "find_in_page", "find") else item.type
    if item.environment and (item.environment.type or "").startswith("container"):
        return "container"
    return item.type
