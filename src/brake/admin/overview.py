"""The state of things at a glance, for the dashboard and the metrics. Money is in micro-dollars.

Every list here is cut to a length in SQL, which runs without Python's lock, so that a ledger with
thousands of keys costs the proxy's thread no more than a small one.
"""

from datetime import datetime

from msgspec import Struct

from brake.admin.status import EACH_SESSION, OF_NO_DEAD_KEY, CapStatus, cap_statuses
from brake.core.money import MICRO, micros_down, micros_up
from brake.core.scopes import ORG, sql_filter
from brake.core.windows import DAY, HOUR, MINUTE, SLOT, instant
from brake.ledger import rules
from brake.ledger.rules import Rules
from brake.ledger.store import Tx, scalar
from brake.ledger.totals import of_session, table_for

# A minted session's budget is shown with the session, and a dead key's caps not at all.
_CAPS = f"""caps.scope <> 'org' AND NOT EXISTS (
    SELECT 1 FROM keys WHERE caps.scope LIKE 'sess:%' AND session = SUBSTR(caps.scope, 6)
) AND {OF_NO_DEAD_KEY}"""
_FULLEST = f"""SELECT caps.scope, COUNT(*) OVER () FROM caps LEFT JOIN counters
    ON counters.scope = caps.scope AND counters.period = caps.period AND ends > ?
    WHERE {_CAPS} GROUP BY 1
    ORDER BY MAX(COALESCE(spent + held, 0) / (amount / 1000 + 1)) DESC, 1 LIMIT ?"""

# A session with no key has no end, so it counts as live while it makes calls. Joining the empty string
# to a column keeps the planner on the recent slots, rather than on that column's index of all history.
_LIVE = """SELECT session, MAX(agent), MAX(key_id), COUNT(*) OVER () FROM (
    SELECT session, agent, id AS key_id, created_at AS since FROM keys
        WHERE revoked = 0 AND expires_at > ? AND session <> ''
    UNION ALL SELECT session, agent, '', 0 FROM payer_totals WHERE slot >= ? AND session || '' <> ''
        AND key_id || '' = ''
    UNION ALL SELECT session, agent, '', 0 FROM holds WHERE session <> '' AND key_id = ''
) AS live GROUP BY 1 ORDER BY MAX(since) DESC, 1 LIMIT ?"""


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
        first = scalar(tx, "SELECT MIN(at) FROM calls WHERE at >= ?", (self._recent,)) or tx.now
        self.burn_span = max(tx.now - first, MINUTE)

    def today(self) -> Today:
        query = "SELECT SUM(cost), SUM(requests), SUM(saved) FROM totals WHERE slot >= ? AND slot < ?"
        sums = self._tx.rows(query, self.rules.window("day", self.now))[0]
        spent, calls, saved = (int(value or 0) for value in sums)
        return Today(micros_up(spent), calls, micros_down(saved))

    def in_flight(self) -> tuple[int, int]:
        """How many calls are running, and what they hold."""
        calls, held = self._tx.rows("SELECT COUNT(*), SUM(amount) FROM holds")[0]
        return calls, micros_up(int(held or 0))

    def burn_per_hour(self, scope: str = ORG) -> int:
        table = table_for(scope)
        condition, names = sql_filter(scope)
        query = f"SELECT SUM(cost) FROM {table} WHERE {condition} AND slot >= ?"
        return micros_up(scalar(self._tx, query, (*names, self._recent)) * HOUR // self.burn_span)

    def caps(self, most_scopes: int) -> Caps:
        """The org's caps, then those of the scopes that are nearest to theirs."""
        rows = self._tx.rows(_FULLEST, (self.now, self.now, most_scopes))
        scopes = [ORG, *sorted(scope for scope, _ in rows)]
        items = [self._outlook(cap) for cap in cap_statuses(self._tx, self.rules, scopes)]
        default = [cap.amount // MICRO for cap in self.rules.caps(self._tx, EACH_SESSION)]
        return Caps(items, rows[0][1] - len(rows) if rows else 0, min(default, default=None))

    def sessions(self, most: int) -> Sessions:
        """Newest first."""
        rows = self._tx.rows(_LIVE, (self.now, self._recent, most))
        return Sessions([self._session(*row[:3]) for row in rows], rows[0][3] if rows else 0)

    def halts(self, most: int) -> list[Halt]:
        """The org's kill comes first."""
        kills = "SELECT target, reason, at, 0 FROM kills ORDER BY target <> 'org', at DESC LIMIT ?"
        pauses = "SELECT subject, reason, 0, ends FROM circuits WHERE ends > ? ORDER BY ends DESC LIMIT ?"
        rows = self._tx.rows(kills, (most,)) + self._tx.rows(pauses, (self.now, most))
        return [Halt(*row) for row in rows[:most]]

    def _outlook(self, cap: CapStatus) -> Outlook:
        key = self.rules.key(self._tx, cap.scope[4:]) if cap.scope.startswith("key:") else None
        resets_in = instant(datetime.fromisoformat(cap.resets_at)) - self.now if cap.resets_at else None
        left, reached_in = cap.hard - cap.spent, None
        if left <= 0:
            reached_in = 0
        elif rate := self.burn_per_hour(cap.scope):
            reached_in = max(1, left * HOUR // rate)
            if reached_in >= min(resets_in or DAY, DAY):
                reached_in = None
        return Outlook(cap, key.name if key else "", resets_in, reached_in)

    def _session(self, session: str, agent: str, key_id: str) -> LiveSession:
        scope = f"sess:{session}"
        spent, calls = of_session(self._tx, session)
        budget = min(cap_statuses(self._tx, self.rules, [scope]), key=lambda cap: cap.remaining, default=None)
        killed = scope in self.rules.kills or f"key:{key_id}" in self.rules.kills
        return LiveSession(session, agent, calls, micros_up(spent), budget, killed)
