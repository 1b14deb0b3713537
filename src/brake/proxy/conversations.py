"""Tells the ledger of each conversation that an agent has in a session, so that it can be carried on."""

from brake.agents import recognition
from brake.agents.profile import Headers
from brake.ledger.conversations import Sighting
from brake.ledger.handle import Ledger

_MOST = 10_000


class ConversationLog:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._latest: dict[tuple[str, str], str] = {}

    def note(self, session: str, headers: Headers) -> None:
        """Writes only when the conversation changes, and then in the batch that admits the call."""
        if (found := recognition.conversation_of(headers)) is None:
            return
        client, conversation = found
        if self._latest.get((session, client)) != conversation:
            if len(self._latest) >= _MOST:
                self._latest.clear()
            self._latest[session, client] = conversation
            self._ledger.writer.record(Sighting(session, client, conversation))
