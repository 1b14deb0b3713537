"""Reads a generateContent request."""

from collections.abc import Iterator
from itertools import chain, takewhile

import msgspec
from msgspec import Raw, Struct, structs
from msgspec.json import Decoder

from brake.core.errors import invalid_request
from brake.formats import pdf
from brake.formats.base import ToolStep
from brake.formats.common import OPEN_ENDED, PROVIDER_TOOL, TOOLS, UNSEEN_MEDIA, choices, unmetered
from brake.formats.digests import digest, steady, text_of
from brake.formats.facts import UNLIMITED_SEARCHES, RequestFacts, Uses, total
from brake.formats.fields import ABSENT, EMPTY, Fields, is_array, parse, present
from brake.formats.format import Context, Downgrade, Edits, ParsedRequest
from brake.formats.gemini import continuations
from brake.formats.hold import most_output
from brake.pricing import Model

_MIN_OUTPUT = 16
_MIN_MEDIA_OUTPUT = 4_096  # A lower limit cuts an image.
_OUTPUT_SLACK = 8  # A reply can end a token or so past its limit.
_STREAMED_HOP = 65_536
_UNSTREAMED_HOP = 32_768
_PORTABLE_LEVELS = ("", "low", "high")
_COUNTED_FIELDS = frozenset(
    {"contents", "tools", "toolConfig", "systemInstruction", "cachedContent", "generationConfig"}
    | {"tool_config", "system_instruction", "cached_content", "generation_config"}
)


def _spelling(name: str) -> str:
    """`x_snake` reads the snake_case spelling of `x`, and every other field the camelCase one."""
    if name.endswith("_snake"):
        return name.removesuffix("_snake")
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


class _Blob(Struct, gc=False, rename=_spelling):
    mime_type: str | None = None
    mime_type_snake: str | None = None
    data: Raw = ABSENT


class _Function(Struct, gc=False):
    """A call or its response."""

    name: Raw = ABSENT
    args: Raw = ABSENT
    response: Raw = ABSENT
    parts: "list[_Part] | None" = None


class _Part(Struct, gc=False, rename=_spelling):
    text: Raw = ABSENT
    function_call: _Function | None = None
    function_response: _Function | None = None
    inline_data: _Blob | None = None
    file_data: _Blob | None = None
    function_call_snake: _Function | None = None
    function_response_snake: _Function | None = None
    inline_data_snake: _Blob | None = None
    file_data_snake: _Blob | None = None


class _Content(Struct, gc=False):
    role: str | None = None
    parts: list[_Part] | _Part | None = None

    def listed(self) -> list[_Part]:
        return [self.parts] if isinstance(self.parts, _Part) else self.parts or []


# Google takes a lone value wherever a list belongs.
_CONTENTS: Decoder[list[_Content] | _Content] = Decoder(list[_Content] | _Content)
_INSTRUCTION: Decoder[_Content | str] = Decoder(_Content | str)
_MEMBERS = Decoder(dict[str, Raw])
_NAMES: Decoder[list[str | int] | str | int] = Decoder(list[str | int] | str | int)
_TEXT_OUTPUT = {"TEXT", "1"}  # Google's generated clients write an enum as its number.
_MEDIA_OUTPUT = {"IMAGE", "2", "AUDIO", "3"}


class GenerateRequest(ParsedRequest):
    def __init__(self, body: Fields, context: Context) -> None:
        self._body = body
        self._model = context.model
        config = self._config = body.child("generationConfig")
        limit = config.whole("maxOutputTokens") or None
        if (limit or 0) < 0:
            raise invalid_request("maxOutputTokens is negative")
        named = config.get("responseModalities", _NAMES) or []
        asked = {str(each).upper() for each in (named if isinstance(named, list) else [named])}
        if asked - _TEXT_OUTPUT - (_MEDIA_OUTPUT if context.price.makes_media else set()):
            raise unmetered("image, audio or video output")
        contents = body.history("contents", _CONTENTS) or []
        body.require_utf8()
        self._contents = contents if isinstance(contents, list) else [contents]
        notable = body.worth_scanning("contents", self._contents, _content)
        uses = total(chain(_content(notable, body), _tools(body)))
        self.facts = RequestFacts(
            uses=structs.replace(uses, web_searches=min(uses.web_searches, UNLIMITED_SEARCHES)),
            streamed=bool(context.streamed),
            unframed=not any(name in ("alt", "$alt") and value == "sse" for name, value in context.query),
            named_limit=limit,
            least=_MIN_MEDIA_OUTPUT if context.price.makes_media else _MIN_OUTPUT,
            output_slack=_OUTPUT_SLACK,
            choices=choices(config, "candidateCount"),
            tier=body.string("serviceTier").lower().removeprefix("service_tier_"),
        )
        if "continuationToken" in body:
            self.facts = _continued(self.facts, body.string("continuationToken"), context.price)

    def limited(self, limit: int) -> Edits:
        most = (self.facts.earlier_output or 0) + limit
        return {"generationConfig": Raw(self._config.edited({"maxOutputTokens": most}))}

    def count_body(self) -> bytes:
        members = {name: value for name, value in self._body.members.items() if name in _COUNTED_FIELDS}
        return msgspec.json.encode({"generateContentRequest": {"model": f"models/{self._model}", **members}})

    def opening(self) -> Iterator[str | Raw]:
        yield self._body.raw("systemInstruction") or ""
        for content in takewhile(lambda each: each.role != "model", self._contents):
            yield from (part.text for part in content.listed())

    def tool_steps(self) -> Iterator[ToolStep]:
        """Ids are optional here, so calls and responses pair up by their order."""
        responses: list[_Function] = []
        for content in reversed(self._contents):
            parts = content.listed()[::-1]
            responses += filter(
                None, (part.function_response or part.function_response_snake for part in parts)
            )
            calls = [call for part in parts if (call := part.function_call or part.function_call_snake)]
            for call, response in zip(calls, responses, strict=False):
                yield ToolStep(text_of(call.name), text_of(call.args), _result, response)
            if calls:
                responses = []

    def downgraded(self, move: Downgrade) -> Edits | None:
        facts, thinking = self.facts, self._config.child("thinkingConfig")
        if thinking.string("thinkingLevel").lower() not in _PORTABLE_LEVELS or "thinkingBudget" in thinking:
            return None
        if not move.same_family or move.tier:
            return None
        if facts.uses.provider_tools or facts.uncounted_tokens or facts.choices > 1:
            return None
        most = move.target.traits.max_output
        return self.limited(most) if (facts.named_limit or 0) > most else {}


def _content(contents: list[_Content], body: Fields = EMPTY) -> Iterator[Uses]:
    if "cachedContent" in body:
        yield UNSEEN_MEDIA
    instruction = body.get("systemInstruction", _INSTRUCTION)
    pending = list(instruction.listed()) if isinstance(instruction, _Content) else []
    for content in contents:
        pending += content.listed()
    for part in pending:  # Grows as nested parts are found.
        for response in (part.function_response, part.function_response_snake):
            if response is not None and response.parts:
                pending += response.parts
        if part.file_data or part.file_data_snake:
            yield UNSEEN_MEDIA
        if part.inline_data or part.inline_data_snake:
            yield from map(_blob, filter(None, (part.inline_data, part.inline_data_snake)))


def _blob(blob: _Blob) -> Uses:
    kinds = {kind.partition("/")[0].lower() for kind in (blob.mime_type, blob.mime_type_snake) if kind}
    if kinds == {"image"}:
        return Uses(images=1, image_bytes=len(blob.data))
    if kinds == {"text"}:
        return Uses()
    # Size says nothing of a PDF's pages or a recording's length.
    if kinds == {"application"} and (document := pdf.inline(blob.data)):
        return document
    return Uses(unseen=True, audio=kinds != {"application"})


def _tools(body: Fields) -> Iterator[Uses]:
    tools = body.raw("tools")
    if tools is None:
        return
    yield TOOLS
    for tool in body.children("tools") if is_array(tools) else [body.child("tools")]:
        for name, value in tool.members.items():
            kind = name.replace("_", "").lower()
            if kind != "functiondeclarations" and present(value):
                yield PROVIDER_TOOL
                if kind != "computeruse":
                    yield OPEN_ENDED
                if kind.startswith("googlesearch"):
                    yield Uses(web_searches=UNLIMITED_SEARCHES)


def _continued(facts: RequestFacts, token: str, price: Model) -> RequestFacts:
    """A later hop bills the earlier output as input, and its limit counts that output too."""
    most = most_output(facts.named_limit, price)
    earlier = continuations.output_before(token)
    if earlier is not None:
        limit = max(most - earlier, 1)
        return structs.replace(facts, earlier_output=earlier, uncounted_tokens=earlier, named_limit=limit)
    # Another process saw the earlier hops, so no lower limit is known to be valid. An empty token has none.
    hop = min(most, _STREAMED_HOP if facts.streamed else _UNSTREAMED_HOP)
    earlier = None if token else 0
    return structs.replace(facts, earlier_output=earlier, uncounted_tokens=most, named_limit=hop, least=hop)


def _result(response: _Function) -> str:
    blobs = (part.inline_data or part.inline_data_snake for part in response.parts or ())
    media = [str(digest([blob.data])) for blob in blobs if blob]
    members = parse(_MEMBERS, bytes(response.response)) or {"": response.response}
    return "\n".join([*(f"{name}: {steady(text_of(value))}" for name, value in members.items()), *media])
