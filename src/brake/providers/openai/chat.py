"""Chat Completions."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal

from msgspec import Raw, Struct, structs
from msgspec.json import Decoder

from brake.core.errors import BrakeError
from brake.formats import bound
from brake.formats.base import Meter, Outbound, Request, ToolStep
from brake.formats.digests import text_of
from brake.formats.fields import ABSENT, parse, present
from brake.formats.framing import sse
from brake.pricing import Model
from brake.providers.metering import ModelMeter, strings_under
from brake.providers.openai.shared import (
    InputDetails,
    OpenAIQuote,
    Part,
    result_text,
    stream_error,
    texts,
    usage_of,
)
from brake.providers.origin import unmetered
from brake.providers.quoting import Count, Mark, ShortMark

_PLAIN_FIELDS = frozenset({"model", "messages", "stream", "stream_options", "max_completion_tokens", "user"})


class _Function(Struct, gc=False):
    name: Raw = ABSENT
    arguments: Raw = ABSENT
    input: Raw = ABSENT


class _Call(Struct, gc=False):
    id: Raw = ABSENT
    function: _Function | None = None
    custom: _Function | None = None


class _Message(Struct, gc=False):
    role: str = ""
    content: list[Part] | str | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: Raw = ABSENT
    audio: Raw = ABSENT
    cache_control: Mark | None = None


class _OwnTool(Struct, gc=False):
    type: Literal["function", "custom"] = "function"
    cache_control: ShortMark | None = None


_MESSAGES = Decoder(list[_Message])
_OWN_TOOLS = Decoder(list[_OwnTool])
_NAMES = Decoder(list[str])


class ChatQuote(OpenAIQuote):
    def read(self) -> None:
        body = self.body
        self.read_common()
        # Local servers take 0 or -1 for no limit. With both fields set, a server may obey either.
        self._limits = {name: n for name in self.provider.chat_limits if (n := body.whole(name)) is not None}
        if self._limits and min(self._limits.values()) > 0:
            self.named_limit = max(self._limits.values())
        self.read_choices(body, "n")
        self.read_choices(body, "best_of")
        self.hides_usage = (
            self.streamed
            and not self.provider.always_reports_usage
            and not body.child("stream_options").flag("include_usage")
        )
        if set(body.get("modalities", _NAMES) or ()) - {"text"}:
            raise unmetered("audio or image output")
        self._read_messages()
        self._read_tools()
        # A prediction's rejected tokens are billed as output, and the limit is not known to count them.
        self.open_ended |= "prediction" in body

    def _read_messages(self) -> None:
        self._messages = self.body.get("messages", _MESSAGES) or []
        for message in self._messages:
            if type(message.content) is list:
                self.read_parts(message.content)
            if message.cache_control is not None:
                self.read_ttl(message.cache_control.ttl)
            if len(message.audio) and present(message.audio):
                self.unseen = self.audio = True

    def _read_tools(self) -> None:
        body = self.body
        tools = body.raw("tools")
        if tools is not None or "functions" in body or "response_format" in body:
            self.overhead += bound.TOOLS_OVERHEAD
        if tools is not None and parse(_OWN_TOOLS, tools) is None:
            for tool in body.children("tools"):
                self.read_ttl(tool.child("cache_control").string("ttl"))
                self.open_ended |= tool.string("type") not in ("", "function", "custom")
        if "web_search_options" in body or "-search-" in self.model:
            self.open_ended, self.web_searches = True, 1

    def outbound(self, limit: int) -> Outbound:
        changes = self._limited(self.acceptable(limit)) if limit < self.demand.asked else {}
        if self.hides_usage:
            changes["stream_options"] = Raw(self.body.child("stream_options").edited({"include_usage": True}))
        return self.send("/chat/completions", changes)

    def _limited(self, limit: int) -> dict[str, object]:
        limits = self._limits or {self.provider.chat_limits[0]: 0}
        return {name: limit for name, named in limits.items() if not 0 < named <= limit}

    def meter(self, limit: int) -> Meter:
        return ChatMeter(self, limit)

    def opening(self) -> Iterator[str]:
        for message in takewhile(lambda each: each.role != "assistant", self._messages):
            yield from texts(message.content)

    def release(self) -> None:
        super().release()
        self._messages = []

    def tool_steps(self) -> Iterator[ToolStep]:
        results: dict[bytes, list[_Message]] = {}  # Some servers give every call of a turn the same id.
        for message in reversed(self._messages):
            if message.role == "tool":
                results.setdefault(bytes(message.tool_call_id), []).append(message)
            for call in reversed(message.tool_calls or ()):
                if (tool := call.function or call.custom) and (answers := results.get(bytes(call.id))):
                    arguments = text_of(tool.arguments) + text_of(tool.input)
                    yield ToolStep(text_of(tool.name), arguments, result_text, answers.pop(0).content)

    def rewritten(self, model: str, target: Model) -> Request | None:
        plain = _PLAIN_FIELDS if self.provider.is_openai else _PLAIN_FIELDS | {"max_tokens"}
        if not self.suits(target, plain, self.body.string("reasoning_effort")):
            return None
        changes = self.for_model(model)
        if (self.named_limit or 0) > target.traits.max_output:
            changes |= self._limited(target.traits.max_output)
        return structs.replace(self.request, body=self.body.edited(changes))


class ChatUsage(Struct):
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
    usage: ChatUsage | None = None


_REPLY = Decoder(_Reply)


class ChatMeter(ModelMeter[ChatQuote]):
    notable = re.compile(rb'"(?:usage": ?\{|finish_reason": ?"\w)|\[DONE\]')
    generated = strings_under("content", "reasoning_content", "reasoning", "refusal", "arguments")
    reported: ChatUsage | None = None
    _finished_choices = 0

    def on_reply(self, body: bytes) -> None:
        if reply := parse(_REPLY, body):
            self._on_chunk(reply, whole=True)

    def on_event(self, data: bytes) -> bool:
        if data == b"[DONE]":
            self.finished, self.final = True, self.usage is not None
            return True
        chunk = parse(_REPLY, data)
        if chunk is None:
            return True
        self._on_chunk(chunk, whole=False)
        return not (self.quote.hides_usage and chunk.usage and not chunk.choices)

    def _on_chunk(self, chunk: _Reply, *, whole: bool) -> None:
        self.model = chunk.model or self.model
        if len(self.quote.price.tiers) > 1:
            self.report_tier(chunk.service_tier)
        for choice in chunk.choices or ():
            self._finished_choices += bool(choice.finish_reason)
            self.hit_limit |= choice.finish_reason == "length"
        reported = chunk.usage
        if reported is None or (reported.completion_tokens is None and reported.total_tokens is None):
            return
        # Some servers count reasoning only in the total, and some report usage so far in every chunk.
        output = max(reported.completion_tokens or 0, (reported.total_tokens or 0) - reported.prompt_tokens)
        details = reported.prompt_tokens_details
        if reported.prompt_cache_hit_tokens:
            details = InputDetails(cached_tokens=reported.prompt_cache_hit_tokens)
        usage = usage_of(reported.prompt_tokens, output, details, self.quote.caching)
        usage.web_searches = self.quote.web_searches
        self.reported = reported
        self.report(usage, final=whole or not chunk.choices or self._finished_choices >= self.quote.choices)

    def stop_events(self, error: BrakeError, message: str) -> bytes:
        return sse.encode({"error": stream_error(error, message)})
