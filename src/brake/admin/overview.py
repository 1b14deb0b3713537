"""The state of things in summary, for the dashboard and the metrics. Money is in micro-dollars.

Every list here is limited in SQL, which runs without Python's lock, so that a ledger with
thousands of keys costs the proxy's thread no more than a small one.
"""

from collections.abc import Sequence

from msgspec import Struct

from brake.admin.balances import CapStatus, cap_statuses
from brake.admin.outlook import Forecast, Outlook
from brake.admin.runs import RunView, views
from brake.admin.session_state import active_since
from brake.core.money import MICRO, micros_down, micros_up
from brake.core.scopes import ALL_TRAFFIC, EACH_SESSION, SESSION, Scope
from brake.core.windows import FOREVER
from brake.ledger import histories, names, rules, totals
from brake.ledger.queries import caps, kills, runs, spend
from brake.ledger.rules import Rules
from brake.ledger.store import Tx

_MOST_TROUBLED = 50


class Caps(Struct):
    items: list[Outlook]
    scopes_left_out: int
    each_session: int | None


class Sessions(Struct):
    items: list[RunView]
    count: int


class Halt(Struct):
    """A kill, or with `until` a pause by the loop breaker."""

    target: str
    reason: str
    at: int = 0
    until: int = 0
    run: str = ""
    """The target by name, if it is one run."""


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
        self.forecast = Forecast(tx, self.rules)

    def today(self) -> Today:
        sums = spend.in_all(self._tx, self.rules.window("day", self.now))
        return Today(micros_up(sums.cost), sums.requests, micros_down(sums.saved))

    def has_calls(self) -> bool:
        return spend.any_calls(self._tx)

    def in_flight(self) -> tuple[int, int]:
        """How many calls are running, and what they hold."""
        held, calls, _ = totals.held(self._tx, ALL_TRAFFIC, 0, FOREVER)
        return calls, micros_up(held)

    def caps(self, most_scopes: int) -> Caps:
        """The org's caps, then those of the scopes that are nearest to theirs."""
        fullest, capped = caps.fullest(self._tx, ALL_TRAFFIC, most_scopes)
        scopes = [ALL_TRAFFIC, *sorted(fullest, key=str)]
        items = [self.forecast.outlook(cap) for cap in cap_statuses(self._tx, self.rules, scopes)]
        default = [cap.amount // MICRO for cap in self.rules.caps(self._tx, EACH_SESSION)]
        return Caps(items, capped - len(fullest), min(default, default=None))

    def sessions(self, most: int) -> Sessions:
        """The live ones. Those that wait for something come first, and then the newest."""
        newest, count = runs.live(self._tx, active_since(self.now), most)
        troubled = histories.troubled_sessions(self._tx)[:_MOST_TROUBLED]
        ids = list(dict.fromkeys([each.session for each in newest] + [key.session for key in troubled]))
        found = views(self._tx, self.rules, runs.find_all(self._tx, ids), "viewer")
        live = sorted((run for run in found if run.state != "ended"), key=lambda run: run.state == "running")
        return Sessions(live[:most], count - (len(found) - len(live)))

    def budgets(self, shown: Sequence[RunView]) -> dict[str, CapStatus]:
        """For each of these runs that is live and capped, its own cap that has the least left."""
        scopes = [Scope(SESSION, run.session) for run in shown if run.state != "ended"]
        loosest_first = sorted(cap_statuses(self._tx, self.rules, scopes), key=lambda cap: -cap.remaining)
        return {Scope.of(cap.scope).name: cap for cap in loosest_first}

    def halts(self, most: int) -> list[Halt]:
        """Those that can still stop a call. The org's kill comes first."""
        killed, paused = kills.in_force(self._tx, most)
        halts = [Halt(each.target.text, each.reason, at=each.at) for each in killed]
        halts += [Halt(each.target.text, each.reason, until=each.ends) for each in paused]
        for halt in halts[:most]:
            halt.run = names.run_of(self._tx, Scope.of(halt.target))
        return halts[:most]
