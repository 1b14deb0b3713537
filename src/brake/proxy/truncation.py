"""Conversations whose last reply was truncated by an output limit of Brake's.

Their next call waits for all the room there is. Otherwise a long file write would be truncated every time.
"""

from collections.abc import Callable

from brake.core.scopes import Payer

_MOST = 1000


class TruncatedConversations:
    """A conversation is passed as a function, since its digest is costly and seldom needed."""

    def __init__(self) -> None:
        self._conversations: dict[Payer, set[int]] = {}

    def has(self, payer: Payer, conversation: Callable[[], int]) -> bool:
        return payer in self._conversations and conversation() in self._conversations[payer]

    def note(self, payer: Payer, conversation: Callable[[], int], truncated: bool) -> None:
        if truncated:
            if sum(map(len, self._conversations.values())) >= _MOST:
                self._conversations.clear()
            self._conversations.setdefault(payer, set()).add(conversation())
        elif payer in self._conversations:
            self._conversations[payer].discard(conversation())
            if not self._conversations[payer]:
                del self._conversations[payer]
