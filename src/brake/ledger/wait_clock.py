"""For how long each session has had a call waiting for held money. Calls that wait together count once."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from brake.core.scopes import SESSION
from brake.core.windows import SECOND
from brake.ledger.waiting_room import Ticket

_RECORD_EVERY_MS = 500
_LONGEST_TICK_MS = 2 * SECOND  # A longer one means that this process was stopped.


class Waited(Struct, gc=False):
    by_session: dict[str, int]
    """Milliseconds to add."""


class WaitClock:
    def __init__(self) -> None:
        self._unrecorded: Counter[str] = Counter()

    def tick(self, waiting: Iterable[Ticket], seconds: float) -> Waited | None:
        """Gives the time since the last tick to those who wait now, and returns what is due to be stored."""
        payers = {ticket.request.payer for ticket in waiting}
        sessions = {scope.name for payer in payers for scope in payer.scopes() if scope.kind == SESSION}
        self._unrecorded.update(dict.fromkeys(sessions, min(round(seconds * SECOND), _LONGEST_TICK_MS)))
        if not self._unrecorded or (sessions and max(self._unrecorded.values()) < _RECORD_EVERY_MS):
            return None
        due, self._unrecorded = self._unrecorded, Counter()
        return Waited(due)
