"""Reads a generateContent request."""

from collections.abc import Iterator
from itertools import takewhile

import msgspec
from msgspec import Raw, Struct, structs
from msgspec.json import Decoder

from brake.core.errors import invalid_request
from brake.formats import bound
from brake.formats.base import Meter, Outbound, Request, ToolStep
from brake.formats.digests import digest, steady, text_of
from brake.formats.fields import ABSENT, is_array, parse, present
from brake.pricing import Model
from brake.providers.gemini.meter import ArrayMeter, GeminiServer, GenerateMeter
from brake.providers.origin import unmetered
from brake.providers.quoting import UNLIMITED_SEARCHES, ModelQuote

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
_NAMES: Decoder[list[str] | str] = Decoder(list[str] | str)


class GenerateQuote(ModelQuote[GeminiServer]):
    volatile = frozenset({"labels"})
    least = 16
    has_counter = True
    _provider_tools = False
    _earlier_output = 0

    def read(self) -> None:
        self.body.require_utf8()
        body = self.body
        self.require_text_output()
        self.streamed = self.request.path.endswith(":streamGenerateContent")
        config = self._config = body.child("generationConfig")
        self.named_limit = config.whole("maxOutputTokens") or None
        if (self.named_limit or 0) < 0:
            raise invalid_request("maxOutputTokens is negative")
        self.read_choices(config, "candidateCount")
        self.read_tier(body.string("serviceTier").lower().removeprefix("service_tier_"))
        modalities = config.get("responseModalities", _NAMES) or []
        if {each.upper() for each in ([modalities] if isinstance(modalities, str) else modalities)} - {
            "TEXT"
        }:
            raise unmetered("image, audio or video output")
        self._read_contents()
        self._read_tools()
        if "cachedContent" in body:
            self.unseen = self.audio = True
        if "continuationToken" in body:
            self._read_continuation(body.string("continuationToken"))

    def _read_contents(self) -> None:
        contents = self.body.get("contents", _CONTENTS) or []
        self._contents = contents if isinstance(contents, list) else [contents]
        instruction = self.body.get("systemInstruction", _INSTRUCTION)
        pending = list(instruction.listed()) if isinstance(instruction, _Content) else []
        for content in self._contents:
            pending += content.listed()
        for part in pending:  # Grows as nested parts are found.
            for response in (part.function_response, part.function_response_snake):
                if response is not None and response.parts:
                    pending += response.parts
            if part.file_data or part.file_data_snake:
                self.unseen = self.audio = True
            if part.inline_data or part.inline_data_snake:
                for blob in filter(None, (part.inline_data, part.inline_data_snake)):
                    self._read_blob(blob)

    def _read_blob(self, blob: _Blob) -> None:
        kinds = {kind.partition("/")[0].lower() for kind in (blob.mime_type, blob.mime_type_snake) if kind}
        if kinds == {"image"}:
            self.images += 1
            self.image_bytes += len(blob.data)
        elif kinds != {"text"}:  # Size says nothing of a PDF's pages or a recording's length.
            self.unseen = True
            self.audio |= kinds != {"application"}

    def _read_tools(self) -> None:
        tools = self.body.raw("tools")
        if tools is None:
            return
        self.overhead += bound.TOOLS_OVERHEAD
        for tool in self.body.children("tools") if is_array(tools) else [self.body.child("tools")]:
            for name, value in tool.members.items():
                kind = name.replace("_", "").lower()
                if kind != "functiondeclarations" and present(value):
                    self._provider_tools = True
                    self.overhead += bound.TOOLSET_OVERHEAD
                    self.open_ended |= kind != "computeruse"
                    if kind.startswith("googlesearch"):
                        self.web_searches = UNLIMITED_SEARCHES

    def _read_continuation(self, token: str) -> None:
        """A later hop bills the earlier output as input, and its limit counts that output too."""
        total = self.most_output()
        earlier = self.provider.output_before(token)
        if earlier is None:  # Another process saw the earlier hops, so no lower limit is known to be valid.
            self.uncounted_tokens = total
            self.named_limit = self.least = min(total, _STREAMED_HOP if self.streamed else _UNSTREAMED_HOP)
        else:
            self.uncounted_tokens = self._earlier_output = earlier
            self.named_limit = max(total - earlier, 1)

    def outbound(self, limit: int) -> Outbound:
        changes = self._limited(self.acceptable(limit)) if limit < self.demand.asked else {}
        return self.send(self.provider.route(self.request), changes)

    def _limited(self, limit: int) -> dict[str, object]:
        return {
            "generationConfig": Raw(self._config.edited({"maxOutputTokens": self._earlier_output + limit}))
        }

    def meter(self, limit: int) -> Meter:
        events = any(name in ("alt", "$alt") and value == "sse" for name, value in self.request.query)
        return (GenerateMeter if events else ArrayMeter)(self, limit)

    def count_request(self) -> Outbound:
        members = {name: value for name, value in self.body.members.items() if name in _COUNTED_FIELDS}
        body = msgspec.json.encode({"generateContentRequest": {"model": f"models/{self.model}", **members}})
        return Outbound(self.path_to(f"/models/{self.model}:countTokens"), body)

    def opening(self) -> Iterator[str | Raw]:
        yield self.body.raw("systemInstruction") or ""
        for content in takewhile(lambda each: each.role != "model", self._contents):
            yield from (part.text for part in content.listed())

    def release(self) -> None:
        super().release()
        self._contents = []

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

    def rewritten(self, model: str, target: Model) -> Request | None:
        thinking = self._config.child("thinkingConfig")
        portable = (
            thinking.string("thinkingLevel").lower() in _PORTABLE_LEVELS and "thinkingBudget" not in thinking
        )
        if not self.same_family(target) or not portable or self._provider_tools or self.uncounted_tokens:
            return None
        if self.choices > 1 or self.tier:
            return None
        most = target.traits.max_output
        body = self.body.edited(self._limited(most)) if (self.named_limit or 0) > most else self.request.body
        path = self.request.path.replace(f"/models/{self.model}:", f"/models/{model}:")
        return structs.replace(self.request, path=path, body=body)


def _result(response: _Function) -> str:
    blobs = (part.inline_data or part.inline_data_snake for part in response.parts or ())
    media = [str(digest([blob.data])) for blob in blobs if blob]
    members = parse(_MEMBERS, bytes(response.response)) or {"": response.response}
    return "\n".join([*(f"{name}: {steady(text_of(value))}" for name, value in members.items()), *media])
