"""The state of things in summary, for the dashboard and the metrics. Money is in micro-dollars.

Every list here is limited in SQL, which runs without Python's lock, so that a ledger with
thousands of keys costs the proxy's thread no more than a small one.
"""

from datetime import datetime

from msgspec import Struct

from brake.admin.status import CapStatus, cap_statuses
from brake.core.money import MICRO, micros_down, micros_up
from brake.core.scopes import ALL_TRAFFIC, EACH_SESSION, KEY, SESSION, Scope
from brake.core.windows import DAY, FOREVER, HOUR, MINUTE, SLOT, instant
from brake.ledger import rules, totals
from brake.ledger.queries import caps, kills, runs, spend
from brake.ledger.rules import Rules
from brake.ledger.store import Tx


class Outlook(Struct):
    cap: CapStatus
    label: str
    """A key's name. Empty for other scopes."""
    resets_in: int | None
    reached_in: int | None
    """Milliseconds until the cap is spent at the present rate. None if that is past its reset, or a day."""


class Caps(Struct):
    items: list[Outlook]
    scopes_left_out: int
    each_session: int | None


class LiveSession(Struct):
    id: str
    agent: str
    calls: int
    spent: int
    budget: CapStatus | None
    killed: bool

    @property
    def scope(self) -> str:
        return Scope(SESSION, self.id).text


class Sessions(Struct):
    items: list[LiveSession]
    count: int


class Halt(Struct):
    """A kill, or with `until` a pause by the loop breaker."""

    target: str
    reason: str
    at: int = 0
    until: int = 0


class Today(Struct):
    spent: int
    calls: int
    saved: int


class Overview:
    """Reads within one transaction, so its figures agree."""

    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self.rules: Rules = rules.current(tx)
        self.now = tx.now
        # The burn rate covers the last whole slot and this one, from the first call in them.
        self._recent = tx.now - tx.now % SLOT - SLOT
        first = spend.first_call_since(tx, self._recent) or tx.now
        self.burn_span = max(tx.now - first, MINUTE)

    def today(self) -> Today:
        sums = spend.in_all(self._tx, self.rules.window("day", self.now))
        return Today(micros_up(sums.cost), sums.requests, micros_down(sums.saved))

    def has_calls(self) -> bool:
        return spend.any_calls(self._tx)

    def in_flight(self) -> tuple[int, int]:
        """How many calls are running, and what they hold."""
        held, calls, _ = totals.held(self._tx, ALL_TRAFFIC, 0, FOREVER)
        return calls, micros_up(held)

    def burn_per_hour(self, scope: Scope = ALL_TRAFFIC) -> int:
        return micros_up(totals.spent(self._tx, scope, self._recent, FOREVER) * HOUR // self.burn_span)

    def caps(self, most_scopes: int) -> Caps:
        """The org's caps, then those of the scopes that are nearest to theirs."""
        fullest, capped = caps.fullest(self._tx, ALL_TRAFFIC, most_scopes)
        scopes = [ALL_TRAFFIC, *sorted(fullest, key=str)]
        items = [self._outlook(cap) for cap in cap_statuses(self._tx, self.rules, scopes)]
        default = [cap.amount // MICRO for cap in self.rules.caps(self._tx, EACH_SESSION)]
        return Caps(items, capped - len(fullest), min(default, default=None))

    def sessions(self, most: int) -> Sessions:
        """Newest first."""
        newest, count = runs.live(self._tx, self._recent, most)
        return Sessions([self._session(*each) for each in newest], count)

    def halts(self, most: int) -> list[Halt]:
        """The org's kill comes first."""
        halts = [Halt(each.target.text, each.reason, at=each.at) for each in kills.latest(self._tx, most)]
        halts += [
            Halt(each.target.text, each.reason, until=each.ends) for each in kills.circuits(self._tx, most)
        ]
        return halts[:most]

    def _outlook(self, cap: CapStatus) -> Outlook:
        scope = Scope.of(cap.scope)
        key = self.rules.key(self._tx, scope.name) if scope.kind == KEY else None
        resets_in = instant(datetime.fromisoformat(cap.resets_at)) - self.now if cap.resets_at else None
        left, reached_in = cap.hard - cap.spent, None
        if left <= 0:
            reached_in = 0
        elif rate := self.burn_per_hour(scope):
            reached_in = max(1, left * HOUR // rate)
            if reached_in >= min(resets_in or DAY, DAY):
                reached_in = None
        return Outlook(cap, key.name if key else "", resets_in, reached_in)

    def _session(self, session: str, agent: str, key_id: str) -> LiveSession:
        scope = Scope(SESSION, session)
        spent, calls = totals.lifetime(self._tx, scope)
        budget = min(cap_statuses(self._tx, self.rules, [scope]), key=lambda cap: cap.remaining, default=None)
        killed = scope in self.rules.kills or Scope(KEY, key_id) in self.rules.kills
        return LiveSession(session, agent, calls, micros_up(spent), budget, killed)
