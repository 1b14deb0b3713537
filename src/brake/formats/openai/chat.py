"""Reads a Chat Completions request."""

from collections.abc import Iterator
from itertools import chain, takewhile
from typing import Literal

from msgspec import Raw, Struct
from msgspec.json import Decoder

from brake.formats.base import ToolStep
from brake.formats.common import OPEN_ENDED, TOOLS, UNSEEN_MEDIA, Mark, ShortMark, choices, unmetered
from brake.formats.digests import text_of
from brake.formats.facts import RequestFacts, Uses, total
from brake.formats.fields import ABSENT, Fields, parse, present
from brake.formats.format import Context, Downgrade, Edits, ParsedRequest
from brake.formats.openai import shared
from brake.formats.openai.shared import Part, result_text, texts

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


class ChatRequest(ParsedRequest):
    def __init__(self, body: Fields, context: Context) -> None:
        quirks = context.quirks
        self._body = body
        self._usual_limit = quirks.chat_limits[0]
        # Local servers take 0 or -1 for no limit. With both fields set, a server may obey either.
        limits = self._limits = {
            name: n for name in quirks.chat_limits if (n := body.whole(name)) is not None
        }
        if set(body.get("modalities", _NAMES) or ()) - {"text"}:
            raise unmetered("audio or image output")
        self._messages = body.history("messages", _MESSAGES) or []
        uses = (
            shared.caching(body),
            _content(body.worth_scanning("messages", self._messages, _content)),
            _tools(body, context.model),
            _googles_extras(body),
        )
        self.facts = RequestFacts(
            uses=total(chain(*uses)),
            streamed=context.is_streamed(body),
            hides_usage=shared.lacks_usage(body, context),
            named_limit=max(limits.values()) if limits and min(limits.values()) > 0 else None,
            least=shared.MIN_OUTPUT,
            choices=max(choices(body, "n"), choices(body, "best_of")),
            tier=shared.service_tier(body, context),
        )

    def limited(self, limit: int) -> Edits:
        limits = self._limits or {self._usual_limit: 0}
        return {name: limit for name, named in limits.items() if not 0 < named <= limit}

    def metered(self) -> Edits:
        return shared.asking_for_usage(self._body) if self.facts.hides_usage else {}

    def opening(self) -> Iterator[str]:
        for message in takewhile(lambda each: each.role != "assistant", self._messages):
            yield from texts(message.content)

    def tool_steps(self) -> Iterator[ToolStep]:
        results: dict[bytes, list[_Message]] = {}  # Some servers give every call of a turn the same id.
        for message in reversed(self._messages):
            if message.role == "tool":
                results.setdefault(bytes(message.tool_call_id), []).append(message)
            for call in reversed(message.tool_calls or ()):
                if (tool := call.function or call.custom) and (answers := results.get(bytes(call.id))):
                    arguments = text_of(tool.arguments) + text_of(tool.input)
                    yield ToolStep(text_of(tool.name), arguments, result_text, answers.pop(0).content)

    def downgraded(self, move: Downgrade) -> Edits | None:
        is_plain = self._body.members.keys() <= _PLAIN_FIELDS | {self._usual_limit}
        if not shared.suits(move, self.facts, self._body.string("reasoning_effort"), is_plain=is_plain):
            return None
        edits, most = shared.without_tier(move), move.target.traits.max_output
        return edits | self.limited(most) if (self.facts.named_limit or 0) > most else edits


def _content(messages: list[_Message]) -> Iterator[Uses]:
    parts: list[Part] = []
    for message in messages:
        if type(message.content) is list:
            parts += message.content
        if message.cache_control is not None:
            yield shared.cached(message.cache_control.ttl)
        if len(message.audio) and present(message.audio):
            yield UNSEEN_MEDIA
    yield from shared.part_uses(parts)


def _tools(body: Fields, model: str) -> Iterator[Uses]:
    tools = body.raw("tools")
    if tools is not None or "functions" in body or "response_format" in body:
        yield TOOLS
    if tools is not None and parse(_OWN_TOOLS, tools) is None:
        for tool in body.children("tools"):
            yield shared.cached(tool.child("cache_control").string("ttl"))
            if tool.string("type") not in ("", "function", "custom"):
                yield OPEN_ENDED
    if "web_search_options" in body or "-search-" in model:
        yield Uses(open_ended=True, web_searches=1)
    # A prediction's rejected tokens are billed as output, and the limit is not known to count them.
    if "prediction" in body:
        yield OPEN_ENDED


def _googles_extras(body: Fields) -> Iterator[Uses]:
    """Gemini's compatible API takes its own stored input and tools under `extra_body`."""
    if "extra_body" in body:
        google = body.child("extra_body").child("google")
        if "cached_content" in google:
            yield UNSEEN_MEDIA
        if "tools" in google:
            yield OPEN_ENDED
