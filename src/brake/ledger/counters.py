"""What each cap's window holds, so that admission reads one row for a cap however long the history.

A counter is made from the totals and holds when a cap first needs it. From then on every call in its scope
and span of time updates it, cap or no cap. So a new cap or time zone forgets nothing, and nothing is reset.
"""

from collections.abc import Collection
from itertools import islice

from msgspec import Struct
from msgspec.structs import astuple

from brake.core.scopes import sql_filter
from brake.core.windows import Period, Window
from brake.ledger import totals
from brake.ledger.rules import Cap, Rules
from brake.ledger.store import Tx, marks

_SCOPES_PER_QUERY = 500


class Counter(Struct, gc=False):
    scope: str
    ends: int
    period: Period
    starts: int
    spent: int
    held: int
    calls: int
    open_calls: int
    alerted: int = 0
    """The highest alert threshold that has fired in this window."""
    step: int = 0
    """How far down the ladder this window has gone."""


class CapBalance(Struct, gc=False):
    """A cap, with its counter and its amount after top-ups."""

    cap: Cap
    counter: Counter
    limit: int

    @property
    def free(self) -> int:
        return self.limit - self.counter.spent - self.counter.held


_UPSERT = (
    f"INSERT INTO counters VALUES ({marks(len(Counter.__struct_fields__))}) "
    "ON CONFLICT (scope, ends, period, starts) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in Counter.__struct_fields__[4:])
)


def rebuild(tx: Tx, scope: str, period: Period, span: Window) -> Counter:
    condition, names = sql_filter(scope)
    held, calls, open_calls = tx.rows(
        f"SELECT SUM(amount), COUNT(*), SUM(open_ended) FROM holds WHERE {condition} AND at >= ? AND at < ?",
        (*names, *span),
    )[0]
    spent = totals.spent(tx, scope, *span)
    return Counter(scope, span.end, period, span.start, spent, int(held or 0), calls, int(open_calls or 0))


class Counters:
    """The counters of some scopes, for the length of one transaction."""

    def __init__(self, tx: Tx, rules: Rules, scopes: Collection[str], since: int) -> None:
        self._tx = tx
        self._rules = rules
        self._by_scope: dict[str, list[Counter]] = {scope: [] for scope in scopes}
        self._stored: dict[int, tuple[object, ...]] = {}
        self._standings: dict[str, list[CapBalance]] = {}
        remaining = iter(self._by_scope)
        while some := list(islice(remaining, _SCOPES_PER_QUERY)):
            rules.load_caps(tx, some)
            query = f"SELECT * FROM counters WHERE scope IN ({marks(len(some))}) AND ends > ?"
            for row in tx.rows(query, (*some, since)):
                counter = Counter(*row)
                self._by_scope[counter.scope].append(counter)
                self._stored[id(counter)] = row

    def balances(self, scopes: list[str]) -> list[CapBalance]:
        """Every cap on these scopes, now. Holds and totals must be written before a scope's first use."""
        found: list[CapBalance] = []
        for scope in scopes:
            own = self._standings.get(scope)
            if own is None:
                own = self._standings[scope] = [
                    self._standing(cap) for cap in self._rules.caps(self._tx, scope)
                ]
            found += own
        return found

    def add(self, scopes: list[str], at: int, spent: int, held: int, calls: int, open_calls: int) -> None:
        for scope in scopes:
            for counter in self._by_scope[scope]:
                if counter.starts <= at < counter.ends:
                    counter.spent += spent
                    counter.held += held
                    counter.calls += calls
                    counter.open_calls += open_calls

    def write(self) -> None:
        rows = [
            row
            for counters in self._by_scope.values()
            for counter in counters
            if (row := astuple(counter)) != self._stored.get(id(counter))
        ]
        if rows:
            self._tx.many(_UPSERT, rows)

    def _standing(self, cap: Cap) -> CapBalance:
        span = self._rules.window(cap.period, self._tx.now)
        counters = self._by_scope[cap.scope]
        for counter in counters:
            if (counter.starts, counter.ends) == span and counter.period == cap.period:
                break
        else:
            counter = rebuild(self._tx, cap.scope, cap.period, span)
            counters.append(counter)
        return CapBalance(cap, counter, cap.limit(*span))


def headroom(standings: list[CapBalance]) -> int | None:
    return max(0, min([each.free for each in standings])) if standings else None
