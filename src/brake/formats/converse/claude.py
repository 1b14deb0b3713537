"""Claude through InvokeModel: Messages, with Bedrock's own counter and its tier in a header."""

from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from brake.formats.anthropic.reply import MessagesReader
from brake.formats.anthropic.request import MessagesRequest
from brake.formats.converse.reply import tier_in
from brake.formats.facts import ReplyFacts
from brake.formats.fields import Fields
from brake.formats.format import Context


class ClaudeRequest(MessagesRequest):
    def __init__(self, body: Fields, context: Context) -> None:
        super().__init__(body, context)
        self._text = body.text
        self.facts = replace(self.facts, regional=False)  # The premium is in the price of the model's id.

    def count_body(self) -> bytes:
        return msgspec.json.encode({"input": {"invokeModel": {"body": self._text}}})


class ClaudeReader(MessagesReader):
    def on_reply(self, facts: ReplyFacts, body: bytes) -> ReplyFacts:
        return self._as_billed(super().on_reply(facts, body))

    def on_event(self, facts: ReplyFacts, data: bytes) -> ReplyFacts:
        return self._as_billed(super().on_event(facts, data))

    def on_headers(self, facts: ReplyFacts, headers: Mapping[str, str]) -> ReplyFacts:
        return facts.with_tier(tier_in(headers))

    def _as_billed(self, facts: ReplyFacts) -> ReplyFacts:
        """Bedrock bills by the id and the tier that were asked for. Claude's own reply knows neither."""
        return replace(facts, model="", regional=None, tier=facts.tier or None)
