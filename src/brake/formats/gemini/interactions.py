"""Reads a request to Gemini's Interactions API."""

from collections.abc import Iterator
from itertools import chain, takewhile
from typing import Any

import msgspec
from msgspec import Raw, structs
from msgspec.json import Decoder

from brake.core.errors import invalid_request
from brake.formats.base import ToolStep
from brake.formats.common import OPEN_ENDED, PROVIDER_TOOL, TOOLS, UNSEEN, UNSEEN_MEDIA, unmetered
from brake.formats.digests import steady
from brake.formats.facts import UNLIMITED_SEARCHES, RequestFacts, Uses, total
from brake.formats.fields import Fields
from brake.formats.format import Context, Edits, ParsedRequest

_MIN_OUTPUT = 16
_MIN_MEDIA_OUTPUT = 4_096
_STORED_INPUT = ("previous_interaction_id", "cached_content", "continuation_token")
_CLIENT_TOOLS = ("function", "computer_use")
_ANY: Decoder[Any] = Decoder()


class InteractionRequest(ParsedRequest):
    def __init__(self, body: Fields, context: Context) -> None:
        if body.flag("background") or "agent" in body or "environment" in body:
            raise unmetered("an interaction that runs an agent, or runs in the background")
        self._body = body
        self._config = body.child("generation_config")
        asked_for = _objects([body.get("response_format", _ANY)])
        if "video_config" in self._config or any(each.get("type") == "video" for each in asked_for):
            raise unmetered("video output")
        limit = self._config.whole("max_output_tokens") or None
        if (limit or 0) < 0:
            raise invalid_request("max_output_tokens is negative")
        self._input = body.get("input", _ANY)
        uses = total(chain(_options(body), map(_content, _objects(self._input)), _tools(body)))
        self.facts = RequestFacts(
            uses=structs.replace(uses, web_searches=min(uses.web_searches, UNLIMITED_SEARCHES)),
            streamed=context.is_streamed(body),
            named_limit=limit,
            least=_MIN_MEDIA_OUTPUT if context.price.makes_media else _MIN_OUTPUT,
            tier=body.string("service_tier"),
        )

    def limited(self, limit: int) -> Edits:
        return {"generation_config": Raw(self._config.edited({"max_output_tokens": limit}))}

    def opening(self) -> Iterator[str | Raw]:
        yield self._body.raw("system_instruction") or ""
        steps = self._input if isinstance(self._input, list) else [self._input]
        yield from map(_text, takewhile(_precedes_reply, steps))

    def tool_steps(self) -> Iterator[ToolStep]:
        objects = list(_objects(self._input))
        results = {
            str(each.get("call_id")): each for each in objects if each.get("type") == "function_result"
        }
        for call in reversed(objects):
            if call.get("type") == "function_call" and (result := results.get(str(call.get("id")))):
                yield ToolStep(str(call.get("name")), _text(call.get("arguments")), _result, result)


def _objects(value: object) -> Iterator[dict[str, Any]]:
    """Steps, turns and content nest in several ways, so every object is looked at, in order."""
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, list):
            pending += reversed(each)
        elif isinstance(each, dict):
            yield each
            pending += (child for name, child in each.items() if name != "arguments")


def _content(content: dict[str, Any]) -> Uses:
    kind, data = content.get("type"), content.get("data")
    if kind == "image":
        return Uses(images=1, image_bytes=len(data) if isinstance(data, str) else 0)
    if kind in ("audio", "video"):
        return UNSEEN_MEDIA
    return UNSEEN if kind in ("document", "file") else Uses()


def _options(body: Fields) -> Iterator[Uses]:
    if any(name in body for name in _STORED_INPUT):
        yield UNSEEN_MEDIA
    if "continuation_token" in body:
        yield OPEN_ENDED
    if "response_format" in body:
        yield TOOLS


def _tools(body: Fields) -> Iterator[Uses]:
    if "tools" in body:
        yield TOOLS
    for kind in (tool.string("type") for tool in body.children("tools")):
        if kind != "function":
            yield PROVIDER_TOOL
        if kind not in _CLIENT_TOOLS:
            yield Uses(open_ended=True, web_searches=UNLIMITED_SEARCHES if kind == "google_search" else 0)


def _precedes_reply(step: object) -> bool:
    if not isinstance(step, dict):
        return True
    return step.get("role") != "model" and step.get("type") not in (
        "model_output",
        "thought",
        "function_call",
    )


def _text(value: object) -> str:
    return msgspec.json.encode(value, order="sorted").decode()


def _result(step: dict[str, Any]) -> str:
    return steady(_text(step.get("result")))
