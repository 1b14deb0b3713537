"""Reads a Messages request."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Literal

from msgspec import Raw, Struct, structs
from msgspec.json import Decoder

from brake.core.errors import invalid_request
from brake.formats import bound
from brake.formats.base import Meter, Outbound, Request, ToolStep
from brake.formats.fields import Fields, is_array, parse, present
from brake.pricing import Model
from brake.providers.anthropic import blocks
from brake.providers.anthropic.blocks import Block, Source
from brake.providers.anthropic.meter import MessagesMeter
from brake.providers.origin import ModelProvider
from brake.providers.quoting import LONG_CACHE, SHORT_CACHE, UNLIMITED_SEARCHES, ModelQuote, ShortMark

MIN_THINKING_BUDGET = 1_024

_CLIENT_TOOLS = ("bash_", "text_editor_", "memory_", "computer_", "browser_")
_COUNTED_FIELDS = frozenset(
    {"model", "messages", "system", "tools", "tool_choice", "thinking", "output_config", "output_format"}
    | {"cache_control", "compaction", "context_management", "mcp_servers", "resumption"}
)


class _OwnTool(Struct, gc=False):
    type: Literal["custom"] | None = None
    cache_control: ShortMark | None = None


_OWN_TOOLS = Decoder(list[_OwnTool])


class MessagesQuote(ModelQuote[ModelProvider]):
    volatile = frozenset({"metadata", "stream", "diagnostics"})
    has_counter = True
    _provider_tools = False

    def read(self) -> None:
        body = self.body
        self.streamed = bool(body.flag("stream"))
        self.named_limit = body.whole("max_tokens")
        if self.named_limit is not None and self.named_limit < 0:
            raise invalid_request("max_tokens is negative")
        self._thinking = body.child("thinking")
        self._budget = self._thinking.whole("budget_tokens") or 0
        if self._budget:
            self.least = MIN_THINKING_BUDGET + 1
        self.read_tier(body.string("speed") or "standard")
        geo = body.string("inference_geo")
        self.regional = geo != "global" if geo else self.defaults.regional
        self._read_content()
        self._read_tools()
        self._read_extra_passes()
        self._structured = "output_format" in body or "format" in body.child("output_config")
        if self._structured:
            self.overhead += bound.TOOLS_OVERHEAD
        if "previous_message_id" in body.child("thread"):
            self.unseen, self.has_counter = True, False  # The counter doesn't take a thread.
        self.unseen |= "resumption" in body

    def _read_content(self) -> None:
        self._messages = self.body.get("messages", blocks.MESSAGES) or []
        self._system = self.body.get("system", blocks.SYSTEM)
        if "cache_control" in self.body:
            self._read_mark(self.body.child("cache_control").string("ttl"))
        pending = list(self._system) if isinstance(self._system, list) else []
        for message in self._messages:
            if type(message.content) is list:
                pending += message.content
            if message.cache_control is not None:
                self._read_mark(message.cache_control.ttl)
        for block in pending:  # Grows as nested blocks are found.
            content = block.content
            if content is not None and not isinstance(content, str):
                pending += content if isinstance(content, list) else [content]
            if block.cache_control is not None:
                self._read_mark(block.cache_control.ttl)
            if type(block.source) is Source:
                pending += self._read_source(block, block.source)
            elif block.type == "tool_addition" and present(block.tool):
                self._read_tool(Fields(bytes(block.tool), "tool_addition.tool").child("definition"))

    def _read_mark(self, ttl: str | None) -> None:
        self.caching = max(self.caching, SHORT_CACHE if ttl in (None, "", "5m") else LONG_CACHE)

    def _read_source(self, block: Block, source: Source) -> list[Block]:
        if block.type == "image":
            self.images += 1
            self.image_bytes += len(source.data)
        elif source.type not in ("text", "content") or present(source.url) or present(source.file_id):
            self.unseen = True
        return source.content if isinstance(source.content, list) else []

    def _read_tools(self) -> None:
        tools = self.body.raw("tools")
        if tools is None:
            return
        self.overhead += bound.TOOLS_OVERHEAD
        if (own := parse(_OWN_TOOLS, tools)) is None:
            for tool in self.body.children("tools"):
                self._read_tool(tool)
        elif not self.caching and any(tool.cache_control for tool in own):
            self.caching = SHORT_CACHE

    def _read_tool(self, tool: Fields) -> None:
        if "cache_control" in tool:
            self._read_mark(tool.child("cache_control").string("ttl"))
        kind = tool.string("type")
        if kind in ("", "custom"):
            return
        self._provider_tools = True
        self.overhead += bound.TOOLSET_OVERHEAD
        self.open_ended |= not kind.startswith(_CLIENT_TOOLS)
        if kind.startswith("web_search"):
            self.web_searches += max(tool.whole("max_uses") or UNLIMITED_SEARCHES, 0)
        if "model" in tool:
            self.price_of(tool.string("model"))

    def _read_extra_passes(self) -> None:
        body = self.body
        edits = body.child("context_management").children("edits")
        self.open_ended |= any(not edit.string("type").startswith("clear_") for edit in edits)
        self.open_ended |= "compaction" in body or "container" in body or bool(body.children("mcp_servers"))
        if (fallbacks := body.raw("fallbacks")) is not None:
            named = body.children("fallbacks") if is_array(fallbacks) else None
            for fallback in named or ():
                self.price_of(fallback.string("model"))
            self.open_ended |= named != []

    def outbound(self, limit: int) -> Outbound:
        return self.send("/messages", self._limited(limit) if limit < self.demand.asked else {})

    def _limited(self, limit: int) -> dict[str, object]:
        changes: dict[str, object] = {"max_tokens": self.acceptable(limit)}
        if self._budget >= limit:
            # A new budget empties the prompt cache, so it moves in steps: the power of two below the limit.
            budget = max(1 << (max(limit - 1, 1).bit_length() - 1), MIN_THINKING_BUDGET)
            changes["thinking"] = Raw(self._thinking.edited({"budget_tokens": budget}))
        return changes

    def meter(self, limit: int) -> Meter:
        return MessagesMeter(self, limit)

    def count_request(self) -> Outbound:
        return Outbound(self.path_to("/messages/count_tokens"), self.body.only(_COUNTED_FIELDS))

    def opening(self) -> Iterator[str]:
        # Claude Code's first system block changes from call to call.
        yield from blocks.texts(self._system[-1:] if isinstance(self._system, list) else self._system)
        for message in takewhile(lambda each: each.role != "assistant", self._messages):
            if message.role == "user":
                yield from blocks.texts(message.content)

    def release(self) -> None:
        super().release()
        self._messages, self._system = [], None

    def tool_steps(self) -> Iterator[ToolStep]:
        return blocks.tool_steps(self._messages)

    def rewritten(self, model: str, target: Model) -> Request | None:
        if self._provider_tools or not target.traits.family or not self._features() <= target.traits.features:
            return None
        changes: dict[str, object] = {"model": model, "speed": None, "fallbacks": None}
        if self.demand.asked > target.traits.max_output:
            changes |= self._limited(target.traits.max_output)
        return structs.replace(self.request, body=self.body.edited(changes))

    def _features(self) -> set[str]:
        """What the request uses that some Claude models reject."""
        body = self.body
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
            "any_schema": self._structured,
            "prefill": roles[-1:] == ["assistant"],
            "system_messages": "system" in roles,
            "residency": "inference_geo" in body,
        }
        return {feature for feature, is_used in used.items() if is_used}
