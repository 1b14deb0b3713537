"""Mistral's fill-in-the-middle: a prompt and a suffix, under Chat Completions' limits and with its reply."""

from collections.abc import Iterator

from brake.formats.format import Downgrade, Edits, Format
from brake.formats.openai.chat import ChatRequest
from brake.formats.openai.chat_reply import ChatReader


class FimRequest(ChatRequest):
    def opening(self) -> Iterator[str]:
        yield self._body.string("prompt")
        yield self._body.string("suffix")

    def downgraded(self, move: Downgrade) -> Edits | None:
        """Few models can fill in."""
        return None


FIM = Format(FimRequest, ChatReader, "openai", frozenset({"metadata", "stream"}))
