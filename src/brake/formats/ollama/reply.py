"""Reads a reply of Ollama's own API. In a stream, the last line has the counts."""

import re

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from brake.core.errors import BrakeError
from brake.formats.facts import Count, ReplyFacts
from brake.formats.fields import parse
from brake.formats.format import ReplyReader, strings_under
from brake.formats.framing.base import Event
from brake.pricing import Usage


class _Reply(Struct):
    done: bool = True
    """Embeddings have no such field."""
    done_reason: str = ""
    prompt_eval_count: Count = 0
    eval_count: Count = 0
    error: str = ""


_REPLY = Decoder(_Reply)


class OllamaReader(ReplyReader):
    notable = re.compile(rb'"done": ?true')
    generated = strings_under("content", "response", "thinking")

    def on_reply(self, facts: ReplyFacts, body: bytes) -> ReplyFacts:
        reply = parse(_REPLY, body)
        # An error is left to the meter, which knows whether any output came before it.
        if reply is None or reply.error or not reply.done:
            return facts
        unbilled = reply.done_reason in ("load", "unload")  # Neither runs the model.
        facts = replace(facts, finished=True, unbilled=unbilled, hit_limit=reply.done_reason == "length")
        if not reply.prompt_eval_count and not reply.eval_count:
            return facts
        # The prompt's count is left out when all of it was cached.
        return replace(facts, usage=Usage(reply.prompt_eval_count, reply.eval_count), final=True)

    def on_event(self, facts: ReplyFacts, data: bytes) -> ReplyFacts:
        return self.on_reply(facts, data)

    def stop_events(self, error: BrakeError, message: str, deltas: int) -> list[Event]:
        return [Event({"error": message})]
