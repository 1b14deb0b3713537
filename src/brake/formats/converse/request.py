"""Reads a Converse request. Nova's own body has the same shape."""

from collections.abc import Iterator
from itertools import chain, takewhile

from msgspec import Raw, Struct
from msgspec.json import Decoder

from brake.core.errors import invalid_request
from brake.formats import pdf
from brake.formats.anthropic.request import MIN_THINKING_BUDGET, budget_under, cached
from brake.formats.base import ToolStep
from brake.formats.common import (
    OPEN_ENDED,
    PROVIDER_TOOL,
    TOOLS,
    UNSEEN,
    UNSEEN_MEDIA,
    Mark,
)
from brake.formats.converse.reply import tier_of
from brake.formats.digests import digest, steady, text_of
from brake.formats.facts import RequestFacts, Uses, total
from brake.formats.fields import ABSENT, Fields, present
from brake.formats.format import Context, Downgrade, Edits, ParsedRequest

_COUNTED_FIELDS = frozenset({"messages", "system", "toolConfig", "additionalModelRequestFields"})
_LIMITS = ("maxTokens", "max_new_tokens")
_NATIVE_LIMITS = ("max_tokens", "max_completion_tokens", "max_gen_len")
_CLIENT_TOOLS = ("custom", "bash_", "text_editor_", "memory_", "computer_")


class _Source(Struct, gc=False):
    bytes: Raw = ABSENT
    text: Raw = ABSENT
    content: Raw = ABSENT


class _Media(Struct, gc=False):
    source: _Source | None = None
    citations: Raw = ABSENT


class _Tool(Struct, gc=False, rename="camel"):
    """A tool's use, or its result."""

    tool_use_id: Raw = ABSENT
    name: Raw = ABSENT
    input: Raw = ABSENT
    content: "list[_Block] | None" = None


class _Block(Struct, gc=False, rename="camel"):
    text: Raw = ABSENT
    json: Raw = ABSENT
    image: _Media | None = None
    document: _Media | None = None
    video: Raw = ABSENT
    audio: Raw = ABSENT
    tool_use: _Tool | None = None
    tool_result: _Tool | None = None
    guard_content: "_Block | None" = None
    cache_point: Mark | None = None


class _Message(Struct, gc=False):
    role: str = ""
    content: list[_Block] = []


_MESSAGES = Decoder(list[_Message])
_BLOCKS = Decoder(list[_Block])


class ConverseRequest(ParsedRequest):
    def __init__(self, body: Fields, context: Context) -> None:
        self._body = body
        self._messages = body.history("messages", _MESSAGES) or []
        self._system = body.get("system", _BLOCKS) or []
        self._config = body.child("inferenceConfig")
        native = self._native = body.child("additionalModelRequestFields")
        self._thinking_field = "reasoning_config" if "reasoning_config" in native else "thinking"
        is_claude = "claude" in context.model
        self._budget = (native.child(self._thinking_field).whole("budget_tokens") or 0) if is_claude else 0
        limits = [self._config.whole(name) for name in _LIMITS] + [*map(native.whole, _NATIVE_LIMITS)]
        named = [limit for limit in limits if limit is not None]
        if min(named, default=0) < 0:
            raise invalid_request("the output limit is negative")
        blocks = [*self._system, *chain.from_iterable(each.content for each in self._messages)]
        service, performance = body.child("serviceTier"), body.child("performanceConfig")
        self.facts = RequestFacts(
            uses=total(chain(_content(blocks), _options(body, native))),
            streamed=bool(context.streamed),
            named_limit=max(named, default=None),
            least=MIN_THINKING_BUDGET + 1 if self._budget else 1,
            tier=tier_of(service.string("type"), performance.string("latency")) or "standard",
        )

    def limited(self, limit: int) -> Edits:
        names = [name for name in _LIMITS if name in self._config] or ["maxTokens"]
        edits: Edits = {"inferenceConfig": Raw(self._config.edited(dict.fromkeys(names, limit)))}
        native: Edits = {name: limit for name in _NATIVE_LIMITS if name in self._native}
        if self._budget >= limit:
            thinking = self._native.child(self._thinking_field)
            native[self._thinking_field] = Raw(thinking.edited({"budget_tokens": budget_under(limit)}))
        if native:
            edits["additionalModelRequestFields"] = Raw(self._native.edited(native))
        return edits

    def downgraded(self, move: Downgrade) -> Edits | None:
        """Only a request with no setting that a model could reject is moved."""
        has_settings = self._native.members or self._config.members.keys() - {"maxTokens"}
        if has_settings or not move.same_family or "toolChoice" in self._body.child("toolConfig"):
            return None
        most = move.target.traits.max_output
        return self.limited(most) if 0 < most < move.asked else {}

    def count_body(self) -> bytes:
        return b'{"input":{"converse":%s}}' % self._body.only(_COUNTED_FIELDS)

    def opening(self) -> Iterator[str]:
        yield from map(_text, self._system)
        for message in takewhile(lambda each: each.role != "assistant", self._messages):
            yield from filter(None, map(_text, message.content))

    def tool_steps(self) -> Iterator[ToolStep]:
        results: dict[bytes, _Tool] = {}
        for message in reversed(self._messages):
            for block in reversed(message.content):
                if block.tool_result:
                    results[bytes(block.tool_result.tool_use_id)] = block.tool_result
                elif (use := block.tool_use) and (result := results.pop(bytes(use.tool_use_id), None)):
                    yield ToolStep(text_of(use.name), text_of(use.input), _result, result)


def _result(result: _Tool) -> str:
    return steady("\n".join(map(_text, result.content or ())))


def _text(block: _Block) -> str:
    if (media := block.image or block.document) and media.source:
        return str(digest([media.source.bytes, media.source.text]))
    return text_of(block.text) if len(block.text) else bytes(block.json).decode(errors="replace")


def _content(pending: list[_Block]) -> Iterator[Uses]:
    for block in pending:  # Grows as nested blocks are found.
        if block.tool_result:
            pending += block.tool_result.content or ()
        if block.guard_content:
            pending.append(block.guard_content)
        if block.cache_point:
            yield cached(block.cache_point.ttl)
        if block.image:
            yield Uses(images=1, image_bytes=len(block.image.source.bytes) if block.image.source else 0)
        if block.document:
            source = block.document.source or _Source()
            if present(source.bytes):
                yield pdf.inline(source.bytes) or UNSEEN
            elif not (present(source.text) or present(source.content)):
                yield UNSEEN
            if present(block.document.citations):
                yield TOOLS  # The provider adds instructions to the prompt.
        if present(block.video) or present(block.audio):
            yield UNSEEN_MEDIA


def _options(body: Fields, native: Fields) -> Iterator[Uses]:
    if "toolConfig" in body or "outputConfig" in body or "output_config" in native:
        yield TOOLS
    for tool in body.child("toolConfig").children("tools"):
        if "cachePoint" in tool:
            yield cached(tool.child("cachePoint").string("ttl"))
        if "systemTool" in tool:
            yield from (PROVIDER_TOOL, OPEN_ENDED)
    for tool in native.children("tools"):
        yield PROVIDER_TOOL
        if not (tool.string("type") or "custom").startswith(_CLIENT_TOOLS):
            yield OPEN_ENDED
    if "cache_control" in native:
        yield cached(native.child("cache_control").string("ttl"))
    if "promptVariables" in body:  # They fill a prompt that AWS keeps.
        yield UNSEEN
    if "context_management" in native:
        yield OPEN_ENDED
