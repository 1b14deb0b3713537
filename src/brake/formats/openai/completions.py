"""Reads a request to the older Completions API. Its reply has a chat reply's usage."""

from collections.abc import Iterator

from msgspec import Raw
from msgspec.json import Decoder

from brake.formats.common import choices
from brake.formats.facts import RequestFacts
from brake.formats.fields import Fields, is_array
from brake.formats.format import Context, Edits, ParsedRequest, strings_under
from brake.formats.openai import shared
from brake.formats.openai.chat_reply import ChatReader

_PROMPTS = Decoder(list[Raw])


class CompletionsRequest(ParsedRequest):
    default_limit: int | None = None
    """Hosts differ in what they write when the request names no limit."""

    def __init__(self, body: Fields, context: Context) -> None:
        body.require_utf8()
        self._body = body
        limit = body.whole("max_tokens") if "max_tokens" in body.members else self.default_limit
        self.facts = RequestFacts(
            streamed=context.is_streamed(body),
            hides_usage=shared.lacks_usage(body, context),
            named_limit=limit if limit and limit > 0 else None,
            least=shared.MIN_OUTPUT,
            choices=_prompts(body) * max(choices(body, "n"), choices(body, "best_of")),
            tier=shared.service_tier(body, context),
            separate_inputs=True,
        )

    def limited(self, limit: int) -> Edits:
        return {"max_tokens": limit}

    def metered(self) -> Edits:
        return shared.asking_for_usage(self._body) if self.facts.hides_usage else {}

    def opening(self) -> Iterator[Raw]:
        yield self._body.raw("prompt") or Raw()


class OpenAICompletionsRequest(CompletionsRequest):
    default_limit = 16


class CompletionsReader(ChatReader):
    generated = strings_under("text")


def _prompts(body: Fields) -> int:
    """A list holds several prompts, each with its own output, unless it is one prompt's token ids."""
    prompt = body.raw("prompt")
    items = body.get("prompt", _PROMPTS) if prompt is not None and is_array(prompt) else None
    return max(sum(bytes(memoryview(item)[:1]) in b'"[' for item in items or ()), 1)
