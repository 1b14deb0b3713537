"""Reads a Responses reply."""

import re
from collections import Counter

from msgspec import Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from brake.core.errors import BrakeError
from brake.formats import stated
from brake.formats.facts import Count, ReplyFacts, RequestFacts
from brake.formats.fields import ABSENT, parse
from brake.formats.format import Context, ReplyReader, strings_under
from brake.formats.framing.base import Event
from brake.formats.image_tokens import INPUT_IMAGE_TOKENS, image_tokens
from brake.formats.openai import containers
from brake.formats.openai.shared_reply import InputDetails, stream_error, usage_of

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_IMAGE_PROMPT_TOKENS = 1_000
_IMAGE = "image_generation_call"
_HOSTED_CALLS = frozenset(
    {"web_search_call", "file_search_call", "mcp_call", "compaction", _IMAGE, "container"}
)


class _Typed(Struct):
    type: str | None = None
    container_id: str | None = None


class _Item(Struct):
    type: str = ""
    action: Raw = ABSENT
    environment: _Typed | None = None
    container_id: str | None = None
    quality: str | None = None
    size: str | None = None


class _Usage(stated.Costs):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    total_tokens: Count | None = None
    input_tokens_details: InputDetails | None = None


class _Searches(Struct):
    num_requests: Count | None = None


class _ImageTokens(Struct):
    input_tokens: Count | None = None
    output_tokens: Count | None = None


class _ToolUsage(Struct):
    web_search: _Searches | None = None
    image_gen: _ImageTokens | None = None


class _Cause(Struct):
    reason: str | None = None


class _Response(Struct):
    id: str | None = None
    model: str | None = None
    service_tier: str | None = None
    output: list[_Item] | None = None
    usage: Raw = ABSENT
    tool_usage: _ToolUsage | None = None
    incomplete_details: _Cause | None = None


class _Event(Struct):
    type: str
    sequence_number: int = 0
    response: _Response | None = None
    item: _Item | None = None


_RESPONSE = Decoder(_Response)
_USAGE = Decoder(_Usage)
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
        self._containers: set[str] = set()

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
            if event.type == "response.output_item.done":
                self._note_container(event.item)
            if (kind := _billed_as(event.item)) in _HOSTED_CALLS:
                self._calls[kind] += event.type == "response.output_item.done"
                return replace(facts, tools_ran=True)
        elif event.response:
            self._id = event.response.id or self._id
            if event.type in _ENDINGS:
                facts = self._on_response(facts, event.response)
                if event.type != "response.failed" or facts.final:
                    return replace(facts, finished=True)
                return replace(facts, failed=not self._begun, finished=not self._begun)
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
            unpriced_tools=bool(calls[_IMAGE]) and "image_output_token" not in self.context.price.fees,
        )
        if len(self.context.price.tiers) > 1:
            facts = facts.with_tier(response.service_tier)
        for item in response.output or ():
            self._note_container(item)
        searched = response.tool_usage.web_search if response.tool_usage else None
        searches = max(calls["web_search_call"], (searched.num_requests or 0) if searched else 0)
        uses, listed = self.request.uses, self.context.price.fees
        fees = []
        if uses.search_fee in listed:
            fees, searches = [(uses.search_fee, searches)], 0
        if calls[_IMAGE] and not facts.unpriced_tools:
            fees += self._image_fees(response, calls[_IMAGE])
        if self._containers:
            fee = uses.container_fee or "container"
            if sessions := sum(map(containers.starts_session, self._containers)):
                fees.append((fee, sessions))
                facts = replace(facts, unpriced_tools=facts.unpriced_tools or fee not in listed)
        facts = replace(facts, fees=tuple(fees))
        if reported := parse(_USAGE, bytes(response.usage)):
            prompt, output = reported.input_tokens or 0, reported.output_tokens or 0
            if prompt:  # Some servers count reasoning only in the total.
                output = max(output, (reported.total_tokens or 0) - prompt)
            usage = usage_of(prompt, output, reported.input_tokens_details, uses.caching)
            usage = replace(usage, web_searches=searches, file_searches=calls["file_search_call"])
            facts = replace(facts, stated_cost=stated.cost_of(reported, self.context.quirks))
            facts = facts.with_usage(usage, final=reported.output_tokens is not None)
        return facts

    def _image_fees(self, response: _Response, count: int) -> list[tuple[str, int]]:
        """The tokens that the reply reports, or else the most for each image's quality and size."""
        reported = (response.tool_usage and response.tool_usage.image_gen) or _ImageTokens()
        read, written = reported.input_tokens or 0, reported.output_tokens or 0
        if not written:
            made = [item for item in response.output or () if item.type == _IMAGE]
            made += [_Item(size="1536x1024")] * (count - len(made))
            written = sum(image_tokens("", item.quality or "", item.size or "") for item in made)
            read = count * (_IMAGE_PROMPT_TOKENS + self.request.uses.images * INPUT_IMAGE_TOKENS)
        return [("image_input_token", read), ("image_output_token", written)]

    def _note_container(self, item: _Item) -> None:
        if _billed_as(item) == "container":
            self._containers.add((item.environment or item).container_id or "")


def _billed_as(item: _Item) -> str:
    if item.type == "web_search_call":
        action = parse(_TYPED, bytes(item.action))
        return "page_visit" if action and action.type in ("open_page", "find_in_page", "find") else item.type
    in_container = item.environment and (item.environment.type or "").startswith("container")
    if in_container or item.type == "code_interpreter_call":
        return "container"
    return item.type
