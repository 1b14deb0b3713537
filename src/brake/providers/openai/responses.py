"""Reads a Responses request."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Literal

from msgspec import Raw, Struct, structs
from msgspec.json import Decoder

from brake.core.errors import invalid_request
from brake.formats import bound
from brake.formats.base import Meter, Outbound, Quote, Request, ToolStep
from brake.formats.digests import text_of
from brake.formats.fields import ABSENT, Fields, is_array, objects, parse, present
from brake.pricing import Model
from brake.providers.openai.responses_meter import CuttingMeter, ResponsesMeter
from brake.providers.openai.shared import Content, OpenAIQuote, Part, result_text, texts
from brake.providers.origin import unmetered
from brake.providers.quoting import UNLIMITED_SEARCHES

_OWN_TOOL_TYPES = ("function", "custom", "namespace")
_CLIENT_TOOL_TYPES = ("local_shell", "apply_patch", "computer", "computer_use_preview")
_STORED_INPUT = ("previous_response_id", "conversation", "prompt")
_NOTABLE_ITEMS = frozenset({"", "item_reference", "reasoning", "compaction_trigger", "image_generation_call"})
_COUNTED_FIELDS = frozenset(
    {"model", "input", "instructions", "tools", "tool_choice", "parallel_tool_calls", "reasoning", "text"}
    | {"conversation", "previous_response_id", "personality", "truncation"}
)
_PLAIN_FIELDS = frozenset({"model", "input", "instructions", "stream", "max_output_tokens", "store", "user"})


class _Item(Struct, gc=False):
    type: str | None = None
    role: str | None = None
    content: Content = None
    output: Content = None
    call_id: Raw = ABSENT
    name: Raw = ABSENT
    arguments: Raw = ABSENT
    input: Raw = ABSENT
    action: Raw = ABSENT
    operation: Raw = ABSENT
    encrypted_content: Raw = ABSENT
    tools: Raw = ABSENT
    reasoning: Raw = ABSENT


class _OwnTool(Struct, gc=False):
    type: Literal["function", "custom", "namespace"]


_INPUT: Decoder[list[_Item] | str] = Decoder(list[_Item] | str)
_OWN_TOOLS = Decoder(list[_OwnTool])


class ResponsesQuote(OpenAIQuote):
    _provider_tools = False

    def read(self) -> None:
        body = self.body
        self.read_common()
        self.named_limit = body.whole("max_output_tokens")
        if self.named_limit is not None and self.named_limit < 1:
            raise invalid_request("max_output_tokens must be above 0")
        if body.flag("background"):
            raise unmetered("a background response")
        if "multi_agent" in body and body.child("multi_agent").flag("enabled") is not False:
            raise unmetered("a multi-agent response")
        self._read_reasoning(body.child("reasoning"))
        self._read_tools(body.raw("tools"), "tools")
        self._read_input()
        if "text" in body:
            self.overhead += bound.TOOLS_OVERHEAD
        self.unseen |= any(name in body for name in _STORED_INPUT)
        # A stored prompt can bring tools of its own, and the counter doesn't take one.
        self.open_ended |= "prompt" in body or bool(body.children("context_management"))
        self.has_counter = self.provider.is_openai and "prompt" not in body

    def _read_reasoning(self, reasoning: Fields) -> None:
        if reasoning.string("mode") not in ("", "standard"):
            raise unmetered("a reasoning mode other than standard")
        if "persistent" in reasoning.child("experimental"):
            raise unmetered("persistent reasoning")

    def _read_input(self) -> None:
        given = self.body.get("input", _INPUT) or []
        self._items = [_Item("message", "user", given)] if isinstance(given, str) else given
        for item in self._items:
            for content in (item.content, item.output):
                if content is not None and not isinstance(content, str):
                    self.read_parts([content] if isinstance(content, Part) else content)
            if len(item.tools) and item.type != "mcp_list_tools":
                self._read_tools(item.tools, "input[].tools")
            if item.type == "configuration_update" and present(item.reasoning):
                self._read_reasoning(Fields(bytes(item.reasoning), "input[].reasoning"))
            elif item.role is None and (item.type or "") in _NOTABLE_ITEMS:
                self._read_item(item)

    def _read_item(self, item: _Item) -> None:
        if item.type == "compaction_trigger":
            self.open_ended = True
        elif item.type == "image_generation_call":
            self.images += 1
        elif item.type != "reasoning":
            self.unseen = True
        elif not present(item.encrypted_content):  # Then its id points to reasoning that OpenAI stored.
            self.unseen |= self.provider.is_openai and self.body.flag("store") is not False

    def _read_tools(self, tools: Raw | None, where: str) -> None:
        if tools is None or not present(tools):
            return
        self.overhead += bound.TOOLS_OVERHEAD
        if not is_array(tools) and where != "tools":  # An update: an object that holds lists of tools.
            for change in Fields(bytes(tools), where).members.values():
                if is_array(change) and b"{" in bytes(change):
                    self._read_tools(change, where)
        elif parse(_OWN_TOOLS, tools) is None:
            for tool in objects(tools, where):
                self._read_tool(tool)

    def _read_tool(self, tool: Fields) -> None:
        kind = tool.string("type")
        if kind in _OWN_TOOL_TYPES:
            return
        self._provider_tools = True
        self.overhead += bound.TOOLSET_OVERHEAD
        local_shell = kind == "shell" and tool.child("environment").string("type") in ("", "local")
        if local_shell or kind in _CLIENT_TOOL_TYPES or tool.string("execution") == "client":
            return
        self.open_ended = True
        calls = max(self.body.whole("max_tool_calls") or UNLIMITED_SEARCHES, 0)
        if kind.startswith("web_search"):
            self.web_searches = calls
        elif kind == "file_search":
            self.file_searches = calls

    def outbound(self, limit: int) -> Outbound:
        lowered = limit < self.demand.asked
        return self.send("/responses", {"max_output_tokens": self.acceptable(limit)} if lowered else {})

    def meter(self, limit: int) -> Meter:
        return ResponsesMeter(self, limit)

    def count_request(self) -> Outbound:
        return Outbound(self.path_to("/responses/input_tokens"), self.body.only(_COUNTED_FIELDS))

    def opening(self) -> Iterator[str | Raw]:
        for name in ("prompt_cache_key", "conversation", "instructions"):
            yield self.body.members.get(name, ABSENT)
        for item in takewhile(_precedes_reply, self._items):
            yield from texts(item.content)

    def release(self) -> None:
        super().release()
        self._items = []

    def tool_steps(self) -> Iterator[ToolStep]:
        results: dict[bytes, _Item] = {}
        for item in reversed(self._items):
            kind = item.type or ""
            if kind.endswith("_output"):
                results[bytes(item.call_id)] = item
            elif kind.endswith("_call") and (result := results.pop(bytes(item.call_id), None)):
                arguments = "".join(map(text_of, (item.arguments, item.input, item.action, item.operation)))
                yield ToolStep(text_of(item.name) or kind, arguments, result_text, result.output)

    def rewritten(self, model: str, target: Model) -> Request | None:
        effort = self.body.child("reasoning").string("effort")
        if self._provider_tools or not self.suits(target, _PLAIN_FIELDS, effort):
            return None
        if not self.same_family(target) and any(item.role is None for item in self._items):
            return None
        changes = self.for_model(model)
        if (self.named_limit or 0) > target.traits.max_output:
            changes["max_output_tokens"] = target.traits.max_output
        return structs.replace(self.request, body=self.body.edited(changes))


class SubscriptionQuote(ResponsesQuote):
    """ChatGPT's backend is reported to reject an output limit, so the meter enforces it instead."""

    def read(self) -> None:
        super().read()
        self.open_ended, self.has_counter = True, False

    def outbound(self, limit: int) -> Outbound:
        return self.send("/responses", {})

    def meter(self, limit: int) -> Meter:
        return CuttingMeter(self, limit) if limit < self.demand.asked else super().meter(limit)

    def downgraded(self, model: str) -> Quote | None:
        """Which models a login may use depends on its plan."""
        return None


def _precedes_reply(item: _Item) -> bool:
    return item.role in ("user", "developer", "system") or item.type == "additional_tools"
