"""Reads an embeddings request and its reply."""

import re

from msgspec import Struct
from msgspec.json import Decoder

from brake.formats.facts import Count, ReplyFacts, RequestFacts
from brake.formats.fields import Fields, parse
from brake.formats.format import Context, ParsedRequest, ReplyReader
from brake.pricing import Usage


class EmbeddingsRequest(ParsedRequest):
    def __init__(self, body: Fields, context: Context) -> None:
        """The bound of a token for each byte holds for token ids too, as each takes at least a byte."""
        body.require_utf8()
        self.facts = RequestFacts(named_limit=0, separate_inputs=True)


class _Usage(Struct):
    prompt_tokens: Count = 0
    total_tokens: Count = 0


class _Reply(Struct):
    usage: _Usage


_REPLY = Decoder(_Reply)


class EmbeddingsReader(ReplyReader):
    notable = generated = re.compile(rb"(?!)")  # It has no events.

    def on_reply(self, facts: ReplyFacts, body: bytes) -> ReplyFacts:
        reply = parse(_REPLY, body)
        tokens = max(reply.usage.prompt_tokens, reply.usage.total_tokens) if reply else 0
        return facts.with_usage(Usage(input=tokens), final=True)
