"""Reads a request to compact a conversation. Its reply has a response's usage."""

from msgspec import structs

from brake.formats.fields import Fields
from brake.formats.format import Context, Downgrade, Edits
from brake.formats.openai.responses import ResponsesRequest

_HELD_OUTPUT = 16_000


class CompactionRequest(ResponsesRequest):
    """It takes no output limit, so it is open-ended, and is held at a long summary."""

    def __init__(self, body: Fields, context: Context) -> None:
        super().__init__(body, context)
        uses = structs.replace(self.facts.uses, open_ended=True)
        self.facts = structs.replace(self.facts, uses=uses, named_limit=_HELD_OUTPUT, least=_HELD_OUTPUT)

    def limited(self, limit: int) -> Edits:
        return {}

    def downgraded(self, move: Downgrade) -> Edits | None:
        return None
