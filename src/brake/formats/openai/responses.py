"""Reads a Responses request."""

from collections.abc import Iterator
from itertools import chain, takewhile
from typing import Literal

from msgspec import Raw, Struct, structs
from msgspec.json import Decoder

from brake.core.errors import invalid_request
from brake.formats.base import ToolStep
from brake.formats.common import OPEN_ENDED, PROVIDER_TOOL, TOOLS, UNSEEN, unmetered
from brake.formats.digests import text_of
from brake.formats.facts import UNLIMITED_SEARCHES, RequestFacts, Uses, total
from brake.formats.fields import ABSENT, EMPTY, Fields, is_array, objects, parse, present
from brake.formats.format import Context, Downgrade, Edits, ParsedRequest
from brake.formats.openai import shared
from brake.formats.openai.shared import Content, Part, result_text, texts

_SEARCH_TOKENS = 15_000  # Six searches have been recorded to bill 115,886 input tokens.

_OWN_TOOL_TYPES = ("function", "custom", "namespace")
_CLIENT_TOOL_TYPES = ("local_shell", "apply_patch", "computer", "computer_use_preview")
_STORED_INPUT = ("previous_response_id", "conversation", "prompt")
_ITEM_USES = {
    "": UNSEEN,
    "item_reference": UNSEEN,
    "compaction_trigger": OPEN_ENDED,
    "image_generation_call": Uses(images=1),
}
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


class _Container(Struct, gc=False):
    memory_limit: Literal["1g", "4g", "16g", "64g"] = "1g"


_CONTAINER = Decoder(_Container)
_INPUT: Decoder[list[_Item] | str] = Decoder(list[_Item] | str)
_OWN_TOOLS = Decoder(list[_OwnTool])


class ResponsesRequest(ParsedRequest):
    def __init__(self, body: Fields, context: Context) -> None:
        self._body = body
        limit = body.whole("max_output_tokens")
        if limit is not None and limit < 1:
            raise invalid_request("max_output_tokens must be above 0")
        _refuse_unbounded_work(body)
        given = body.history("input", _INPUT) or []
        self._items = [_Item("message", "user", given)] if isinstance(given, str) else given
        notable = body.worth_scanning("input", self._items, _input)
        in_input = _input(notable, body, context.quirks.stores_reasoning)
        uses = total(chain(_options(body), _tools(body.raw("tools"), "tools"), in_input))
        self.facts = RequestFacts(
            uses=_with_search_limit(uses, body),
            streamed=context.is_streamed(body),
            named_limit=limit,
            least=shared.MIN_OUTPUT,
            tier=shared.service_tier(body, context),
            countable="prompt" not in body,
            search_tokens=_SEARCH_TOKENS if uses.web_searches else 0,
        )

    def limited(self, limit: int) -> Edits:
        return {"max_output_tokens": limit}

    def searches_limited(self, searches: int) -> Edits:
        return {"max_tool_calls": searches}

    def count_body(self) -> bytes:
        return self._body.only(_COUNTED_FIELDS)

    def opening(self) -> Iterator[str | Raw]:
        for name in ("prompt_cache_key", "conversation", "instructions"):
            yield self._body.members.get(name, ABSENT)
        for item in takewhile(_precedes_reply, self._items):
            yield from texts(item.content)

    def tool_steps(self) -> Iterator[ToolStep]:
        results: dict[bytes, _Item] = {}
        for item in reversed(self._items):
            kind = item.type or ""
            if kind.endswith("_output"):
                results[bytes(item.call_id)] = item
            elif kind.endswith("_call") and (result := results.pop(bytes(item.call_id), None)):
                arguments = "".join(map(text_of, (item.arguments, item.input, item.action, item.operation)))
                yield ToolStep(text_of(item.name) or kind, arguments, result_text, result.output)

    def downgraded(self, move: Downgrade) -> Edits | None:
        facts, effort = self.facts, self._body.child("reasoning").string("effort")
        only_messages = all(item.role is not None for item in self._items)
        is_plain = only_messages and self._body.members.keys() <= _PLAIN_FIELDS
        if facts.uses.provider_tools or not shared.suits(move, facts, effort, is_plain=is_plain):
            return None
        edits, most = shared.without_tier(move), move.target.traits.max_output
        return edits | self.limited(most) if (facts.named_limit or 0) > most else edits


def _refuse_unbounded_work(body: Fields) -> None:
    if body.flag("background"):
        raise unmetered("a background response")
    if "multi_agent" in body and body.child("multi_agent").flag("enabled") is not False:
        raise unmetered("a multi-agent response")


def _reasoning(reasoning: Fields) -> Uses:
    """Pro mode runs the model several times, and reports them all in its usage."""
    mode = reasoning.string("mode")
    if mode not in ("", "standard", "pro"):
        raise unmetered("a reasoning mode other than standard and pro")
    if "persistent" in reasoning.child("experimental"):
        raise unmetered("persistent reasoning")
    return Uses(open_ended=mode == "pro")


def _options(body: Fields) -> Iterator[Uses]:
    yield from shared.caching(body)
    yield _reasoning(body.child("reasoning"))
    if "text" in body:
        yield TOOLS
    if any(name in body for name in _STORED_INPUT):
        yield UNSEEN
    # A stored prompt can bring tools of its own.
    if "prompt" in body or body.children("context_management"):
        yield OPEN_ENDED


def _input(items: list[_Item], body: Fields = EMPTY, stores_reasoning: bool = True) -> Iterator[Uses]:
    """`body` and `stores_reasoning` change what an item uses, but not whether it yields."""
    parts: list[Part] = []
    for item in items:
        for content in (item.content, item.output):
            if content is not None and not isinstance(content, str):
                parts += [content] if isinstance(content, Part) else content
        if len(item.tools) and item.type != "mcp_list_tools":
            yield from _tools(item.tools, "input[].tools")
        if item.type == "configuration_update" and present(item.reasoning):
            yield _reasoning(Fields(bytes(item.reasoning), "input[].reasoning"))
        elif item.role is None and (uses := _ITEM_USES.get(item.type or "")):
            yield uses
        elif item.role is None and item.type == "reasoning" and not present(item.encrypted_content):
            # Then its id points to reasoning that the provider may have stored.
            yield Uses(unseen=stores_reasoning and body.flag("store") is not False)
    yield from shared.part_uses(parts)


def _tools(tools: Raw | None, where: str) -> Iterator[Uses]:
    if tools is None or not present(tools):
        return
    yield TOOLS
    if not is_array(tools) and where != "tools":  # An update: an object that holds lists of tools.
        for change in Fields(bytes(tools), where).members.values():
            if is_array(change) and b"{" in bytes(change):
                yield from _tools(change, where)
    elif parse(_OWN_TOOLS, tools) is None:
        for tool in objects(tools, where):
            yield from _tool(tool)


def _tool(tool: Fields) -> Iterator[Uses]:
    kind = tool.string("type")
    if kind in _OWN_TOOL_TYPES:
        return
    yield PROVIDER_TOOL
    local_shell = kind == "shell" and tool.child("environment").string("type") in ("", "local")
    if not (local_shell or kind in _CLIENT_TOOL_TYPES or tool.string("execution") == "client"):
        web, files = kind.startswith("web_search"), kind == "file_search"
        yield Uses(open_ended=True, web_searches=int(web), file_searches=int(files))
        if kind.startswith("web_search_preview"):
            yield Uses(search_fee="web_search_preview")
        elif kind in ("code_interpreter", "shell"):
            yield Uses(container_fee=_container_fee(tool.raw("container") or tool.raw("environment")))


def _container_fee(container: Raw | None) -> str:
    """A container that is given by its id doesn't show its size."""
    described = parse(_CONTAINER, container) if container else None
    size = described.memory_limit if described else "1g"
    return "container" if size == "1g" else f"container_{size}"


def _with_search_limit(uses: Uses, body: Fields) -> Uses:
    """One limit covers all of a request's tools, so each kind of search that it offers may use all of it."""
    if not (uses.web_searches or uses.file_searches):
        return uses
    calls = max(body.whole("max_tool_calls") or UNLIMITED_SEARCHES, 0)
    return structs.replace(
        uses, web_searches=calls if uses.web_searches else 0, file_searches=calls if uses.file_searches else 0
    )


def _precedes_reply(item: _Item) -> bool:
    return item.role in ("user", "developer", "system") or item.type == "additional_tools"
