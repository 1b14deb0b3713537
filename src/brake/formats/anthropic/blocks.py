"""The parts of a Messages conversation that bear on its price or show a loop."""

from collections.abc import Iterator

from msgspec import Raw, Struct
from msgspec.json import Decoder

from brake.formats.base import ToolStep
from brake.formats.common import Mark
from brake.formats.digests import digest, steady, text_of
from brake.formats.fields import ABSENT


class Source(Struct, gc=False):
    type: str = ""
    data: Raw = ABSENT
    url: Raw = ABSENT
    file_id: Raw = ABSENT
    content: "list[Block] | str | None" = None


class Block(Struct, gc=False):
    type: str = ""
    text: Raw = ABSENT
    content: "list[Block] | Block | str | None" = None
    cache_control: Mark | None = None
    id: Raw = ABSENT
    name: Raw = ABSENT
    input: Raw = ABSENT
    tool_use_id: Raw = ABSENT
    source: Source | str | None = None
    tool: Raw = ABSENT
    citations: Raw = ABSENT


class Message(Struct, gc=False):
    role: str = ""
    content: list[Block] | str | None = None
    cache_control: Mark | None = None


MESSAGES = Decoder(list[Message])
SYSTEM: Decoder[list[Block] | str] = Decoder(list[Block] | str)


def texts(content: list[Block] | Block | str | None) -> list[str]:
    """The same for a string and for one text block, which Claude Code swaps between turns."""
    if content is None or isinstance(content, str):
        return [content or ""]
    return [_text(block) for block in (content if isinstance(content, list) else [content])]


def tool_steps(messages: list[Message]) -> Iterator[ToolStep]:
    results: dict[bytes, Block] = {}
    for message in reversed(messages):
        for block in reversed(message.content) if isinstance(message.content, list) else ():
            if block.type == "tool_result":
                results[bytes(block.tool_use_id)] = block
            elif block.type == "tool_use" and (result := results.pop(bytes(block.id), None)):
                yield ToolStep(text_of(block.name), text_of(block.input), _result, result)


def _result(block: Block) -> str:
    return steady("\n".join(texts(block.content)))


def _text(block: Block) -> str:
    if isinstance(source := block.source, Source):
        return str(digest([source.data, source.url, source.file_id]))
    return text_of(block.text) if len(block.text) else block.type
