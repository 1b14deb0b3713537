"""Reads a Messages request."""

from collections.abc import Iterator
from itertools import chain, takewhile
from typing import Literal

import msgspec
from msgspec import Raw, Struct, structs
from msgspec.json import Decoder

from brake.core.errors import invalid_request
from brake.formats import pdf
from brake.formats.anthropic import blocks
from brake.formats.anthropic.blocks import Block, Message, Source
from brake.formats.base import ToolStep
from brake.formats.common import (
    CACHED_BRIEFLY,
    CACHED_LONG,
    OPEN_ENDED,
    PROVIDER_TOOL,
    TOOLS,
    UNSEEN,
    ShortMark,
)
from brake.formats.facts import UNLIMITED_SEARCHES, RequestFacts, Uses, total
from brake.formats.fields import ABSENT, Fields, is_array, parse, present
from brake.formats.format import Context, Downgrade, Edits, ParsedRequest

MIN_THINKING_BUDGET = 1_024

_SEARCH_TOKENS = 40_000  # Ten searches have been recorded to bill 404,500 input tokens.
_CITATIONS = Uses(overhead=1_000)  # The provider adds instructions to the prompt.

_CLIENT_TOOLS = ("bash_", "text_editor_", "memory_", "computer_", "browser_")
_COUNTED_FIELDS = frozenset(
    {"model", "messages", "system", "tools", "tool_choice", "thinking", "output_config", "output_format"}
    | {"cache_control", "compaction", "context_management", "mcp_servers", "resumption"}
)


class _OwnTool(Struct, gc=False):
    type: Literal["custom"] | None = None
    cache_control: ShortMark | None = None


_OWN_TOOLS = Decoder(list[_OwnTool])


class MessagesRequest(ParsedRequest):
    def __init__(self, body: Fields, context: Context) -> None:
        self._body = body
        self._model = context.model
        limit = body.whole("max_tokens")
        if limit is not None and limit < 0:
            raise invalid_request("max_tokens is negative")
        self._thinking = body.child("thinking")
        self._budget = self._thinking.whole("budget_tokens") or 0
        self._messages = body.history("messages", blocks.MESSAGES) or []
        self._system = body.get("system", blocks.SYSTEM)
        geo = body.string("inference_geo")
        notable = body.worth_scanning("messages", self._messages, _content)
        self.facts = RequestFacts(
            uses=total(chain(_content(notable, self._system), _tools(body), _options(body))),
            streamed=context.is_streamed(body),
            named_limit=limit,
            least=MIN_THINKING_BUDGET + 1 if self._budget else 1,
            tier=body.string("speed") or "standard",
            regional=geo != "global" if geo else None,
            countable=not _continues_thread(body),
        )
        if self.facts.uses.web_searches:
            self.facts = structs.replace(self.facts, search_tokens=_SEARCH_TOKENS)

    def limited(self, limit: int) -> Edits:
        edits: Edits = {"max_tokens": limit}
        if self._budget >= limit:
            edits["thinking"] = Raw(self._thinking.edited({"budget_tokens": budget_under(limit)}))
        return edits

    def searches_limited(self, searches: int) -> Edits:
        tools = [
            tool.edited({"max_uses": searches}) if tool.string("type").startswith("web_search") else tool.text
            for tool in self._body.children("tools")
        ]
        return {"tools": list(map(Raw, tools))} if tools else {}

    def count_body(self) -> bytes:
        members = {name: value for name, value in self._body.members.items() if name in _COUNTED_FIELDS}
        return msgspec.json.encode({**members, "model": self._model})

    def opening(self) -> Iterator[str | Raw]:
        if isinstance(self._system, list):  # Claude Code's first system block changes from call to call.
            yield from (block.text for block in self._system[-1:])
        else:
            yield self._body.raw("system") or ABSENT
        for message in takewhile(lambda each: each.role != "assistant", self._messages):
            if message.role == "user":
                yield from blocks.texts(message.content)

    def tool_steps(self) -> Iterator[ToolStep]:
        return blocks.tool_steps(self._messages)

    def downgraded(self, move: Downgrade) -> Edits | None:
        traits = move.target.traits
        if self.facts.uses.provider_tools or not traits.family or not self._features() <= traits.features:
            return None
        edits: Edits = {"speed": None, "fallbacks": None}
        return edits | self.limited(traits.max_output) if move.asked > traits.max_output else edits

    def _features(self) -> set[str]:
        """What the request uses that some Claude models reject."""
        body = self._body
        config = body.child("output_config")
        kind, effort = self._thinking.string("type"), config.string("effort")
        roles = [message.role for message in self._messages]
        used = {
            f"thinking:{kind}": "thinking" in body,
            f"effort:{effort}": "effort" in config,
            "top_effort_without_thinking": kind == "disabled" and effort in ("xhigh", "max"),
            "task_budget": "task_budget" in config,
            "forced_tools": body.child("tool_choice").string("type") in ("any", "tool"),
            "sampling": any(name in body for name in ("temperature", "top_p", "top_k")),
            "any_schema": _is_structured(body),
            "prefill": roles[-1:] == ["assistant"],
            "system_messages": "system" in roles,
            "residency": "inference_geo" in body,
        }
        return {feature for feature, is_used in used.items() if is_used}


def _content(messages: list[Message], system: list[Block] | str | None = None) -> Iterator[Uses]:
    pending = list(system) if isinstance(system, list) else []
    for message in messages:
        if type(message.content) is list:
            pending += message.content
        if message.cache_control is not None:
            yield cached(message.cache_control.ttl)
    cites = False
    for block in pending:  # Grows as nested blocks are found.
        cites = cites or len(block.citations) > len(b"null")
        content = block.content
        if content is not None and not isinstance(content, str):
            pending += content if isinstance(content, list) else [content]
        if block.cache_control is not None:
            yield cached(block.cache_control.ttl)
        if type(block.source) is Source:
            yield _source(block.type, block.source)
            if isinstance(block.source.content, list):
                pending += block.source.content
        elif block.type == "tool_addition" and present(block.tool):
            yield from _tool(Fields(bytes(block.tool), "tool_addition.tool").child("definition"))
    if cites:
        yield _CITATIONS


def cached(ttl: str | None) -> Uses:
    return CACHED_BRIEFLY if ttl in (None, "", "5m") else CACHED_LONG


def budget_under(limit: int) -> int:
    """The thinking budget for an output limit: the power of two below it.

    Each change of the budget empties the prompt cache, so the budget moves only in large steps.
    """
    return max(1 << (max(limit - 1, 1).bit_length() - 1), MIN_THINKING_BUDGET)


def _source(kind: str, source: Source) -> Uses:
    if kind == "image":
        return Uses(images=1, image_bytes=len(source.data))
    is_inline_text = source.type in ("text", "content") and not present(source.url)
    if source.type == "base64" and (document := pdf.inline(source.data)):
        return document
    return Uses(unseen=not is_inline_text or present(source.file_id))


def _tools(body: Fields) -> Iterator[Uses]:
    tools = body.raw("tools")
    if tools is None:
        return
    yield TOOLS
    if (own := parse(_OWN_TOOLS, tools)) is None:
        for tool in body.children("tools"):
            yield from _tool(tool)
    elif any(tool.cache_control for tool in own):
        yield CACHED_BRIEFLY


def _tool(tool: Fields) -> Iterator[Uses]:
    if "cache_control" in tool:
        yield cached(tool.child("cache_control").string("ttl"))
    kind = tool.string("type")
    if kind in ("", "custom"):
        return
    yield PROVIDER_TOOL
    if not kind.startswith(_CLIENT_TOOLS):
        yield OPEN_ENDED
    if kind.startswith("web_search"):
        yield Uses(web_searches=max(tool.whole("max_uses") or UNLIMITED_SEARCHES, 0))
    if "model" in tool:
        yield Uses(models=frozenset({tool.string("model")}))


def _options(body: Fields) -> Iterator[Uses]:
    if "cache_control" in body:
        yield cached(body.child("cache_control").string("ttl"))
    if _is_structured(body):
        yield TOOLS
    if _continues_thread(body) or "resumption" in body:
        yield UNSEEN
    # Each of these can run a model more than once.
    edits = body.child("context_management").children("edits")
    if any(not edit.string("type").startswith("clear_") for edit in edits):
        yield OPEN_ENDED
    if "compaction" in body or "container" in body or body.children("mcp_servers"):
        yield OPEN_ENDED
    if (fallbacks := body.raw("fallbacks")) is not None:
        named = body.children("fallbacks") if is_array(fallbacks) else None
        yield Uses(open_ended=named != [], models=frozenset(each.string("model") for each in named or ()))


def _is_structured(body: Fields) -> bool:
    return "output_format" in body or "format" in body.child("output_config")


def _continues_thread(body: Fields) -> bool:
    return "previous_message_id" in body.child("thread")
