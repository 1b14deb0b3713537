"""Reads a request to Ollama's `/api/chat` or `/api/generate`."""

from collections.abc import Iterator
from itertools import takewhile

from msgspec import Raw, Struct
from msgspec.json import Decoder

from brake.formats.base import ToolStep
from brake.formats.common import TOOLS
from brake.formats.digests import steady, text_of
from brake.formats.facts import RequestFacts, Uses, total
from brake.formats.fields import ABSENT, Fields
from brake.formats.format import Context, Edits, ParsedRequest


class _Function(Struct, gc=False):
    name: Raw = ABSENT
    arguments: Raw = ABSENT


class _Call(Struct, gc=False):
    function: _Function | None = None


class _Message(Struct, gc=False):
    role: str = ""
    content: str | None = None
    images: list[Raw] | None = None
    tool_calls: list[_Call] | None = None


_MESSAGES = Decoder(list[_Message])
_IMAGES = Decoder(list[Raw])


class _Request(ParsedRequest):
    def _read(self, body: Fields, images: list[Raw]) -> None:
        self._body = body
        limit = body.child("options").whole("num_predict") or 0  # -1 and -2 mean no limit.
        uses = [Uses(images=len(images), image_bytes=sum(map(len, images)))]
        self.facts = RequestFacts(
            uses=total([*uses, TOOLS] if "tools" in body or "format" in body else uses),
            streamed=body.flag("stream") is not False,
            named_limit=limit if limit > 0 else None,
        )

    def limited(self, limit: int) -> Edits:
        return {"options": Raw(self._body.child("options").edited({"num_predict": limit}))}


class GenerateRequest(_Request):
    def __init__(self, body: Fields, context: Context) -> None:
        self._read(body, body.get("images", _IMAGES) or [])

    def opening(self) -> Iterator[str]:
        yield self._body.string("system")
        yield self._body.string("prompt")


class ChatRequest(_Request):
    def __init__(self, body: Fields, context: Context) -> None:
        self._messages = body.history("messages", _MESSAGES) or []
        self._read(body, [image for message in self._messages for image in message.images or ()])

    def opening(self) -> Iterator[str]:
        for message in takewhile(lambda each: each.role != "assistant", self._messages):
            yield message.content or ""

    def tool_steps(self) -> Iterator[ToolStep]:
        """Ids are optional here, so a turn's calls and the results after it pair up by their order."""
        results: list[str] = []
        for message in reversed(self._messages):
            if message.role == "tool":
                results.append(message.content or "")
            elif message.role == "assistant":
                answered = zip(message.tool_calls or (), reversed(results), strict=False)
                for call, result in reversed(list(answered)):
                    if tool := call.function:
                        yield ToolStep(text_of(tool.name), text_of(tool.arguments), steady, result)
                results = []
