"""What each cap's window holds, so that admission reads one row for a cap however long the history.

A counter is made from the totals and holds when a cap first needs it. From then on every call in its scope
and span of time updates it, cap or no cap. So a new cap or time zone forgets nothing, and nothing is reset.
The exception is a pattern: only its cap says which calls to count, so its counters go when its cap does.
"""

from collections.abc import Collection, Iterator

from msgspec import Struct
from msgspec.structs import astuple

from brake.core.scopes import AGENT, Scope, Scopes, counts
from brake.core.windows import SLOT, Period, Window
from brake.ledger import bounds, shares, sql, totals
from brake.ledger.bounds import CEILING
from brake.ledger.rules import Cap, Rules
from brake.ledger.store import Query, Tx, all_rows, among


class Counter(Struct, gc=False):
    """A row of `counters`."""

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

    def add(self, spent: int, held: int, calls: int, open_calls: int) -> None:
        self.spent += spent
        self.held += held
        self.calls += calls
        self.open_calls += open_calls


class CapBalance(Struct, gc=False):
    """A cap, with its counter and its amount after top-ups."""

    cap: Cap
    counter: Counter
    limit: int

    @property
    def free(self) -> int:
        return self.limit - self.counter.spent - self.counter.held


SELECT = f"SELECT {', '.join(Counter.__struct_fields__)} FROM counters"
_AMONG = f"{SELECT} WHERE scope IN ({{}}) AND ends > ?"
_UPSERT = (
    f"{sql.insert('counters', Counter.__struct_fields__)} "
    "ON CONFLICT (scope, ends, period, starts) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in Counter.__struct_fields__[4:])
)


def queries(scopes: Collection[Scope], since: int) -> Iterator[Query]:
    """What `Counters` reads. Windows end on a slot's edge, so any time in a slot gives the same queries."""
    return among(_AMONG, [scope.text for scope in scopes], since - since % SLOT)


def rebuild(tx: Tx, scope: Scope, period: Period, span: Window) -> Counter:
    spent, held, calls, open_calls = totals.spent(tx, scope, *span), *totals.held(tx, scope, *span)
    counter = Counter(scope.text, span.end, period, span.start, spent, held, calls, open_calls)
    if period == "day" and scope.kind == AGENT and (spent or calls):
        counter.add(*(-each for each in shares.usage(tx, scope, span)))
    return counter


class Counters:
    """The counters of some scopes, for the length of one transaction."""

    def __init__(self, tx: Tx, rules: Rules, scopes: Collection[Scope], since: int) -> None:
        self._tx = tx
        self._rules = rules
        self._by_scope: dict[Scope, list[Counter]] = {scope: [] for scope in scopes}
        self._stored: dict[int, tuple[object, ...]] = {}
        self._balances: dict[Scopes, list[CapBalance]] = {}
        self._counting: dict[Scopes, list[Counter]] = {}
        self._has_rebuilt = False
        rules.load_caps(tx, scopes)
        by_text = {scope.text: counters for scope, counters in self._by_scope.items()}
        for row in all_rows(tx, queries(self._by_scope, since)):
            counter = Counter(*row)
            by_text[counter.scope].append(counter)
            self._stored[id(counter)] = row

    def balances(self, scopes: Scopes) -> list[CapBalance]:
        """The caps on a call in these scopes. Holds and totals must be written before a scope's first use."""
        found = self._balances.get(scopes)
        if found is None:
            caps = [cap for scope in scopes for cap in self._rules.caps(self._tx, scope)]
            found = self._balances[scopes] = [
                self._balance(cap) for cap in caps if counts(scopes, cap.scope, cap.period)
            ]
        return found

    def add(
        self, scopes: Scopes, at: int, spent: int, held: int = 0, calls: int = 0, open_calls: int = 0
    ) -> None:
        counting = self._counting.get(scopes)
        if counting is None:
            counting = self._counting[scopes] = [
                counter
                for scope in scopes
                for counter in self._by_scope[scope]
                if counts(scopes, scope, counter.period)
            ]
        for counter in counting:
            if counter.starts <= at < counter.ends:
                counter.add(spent, held, calls, open_calls)

    def write(self) -> None:
        rows = []
        for counters in self._by_scope.values():
            for counter in counters:
                if not (counter.spent <= CEILING and 0 <= counter.held <= CEILING):
                    counter.spent = min(counter.spent, CEILING)
                    counter.held = bounds.number(counter.held, CEILING)
                if (row := astuple(counter)) != self._stored.get(id(counter)):
                    rows.append(row)
        if rows:
            self._tx.many(_UPSERT, rows)

    def _balance(self, cap: Cap) -> CapBalance:
        span = self._rules.window(cap.period, self._tx.now)
        if (counter := self._counter(cap, span)) is None:
            if not self._has_rebuilt:
                self._tx.expect(self._rebuild_queries())
                self._has_rebuilt = True
            counter = rebuild(self._tx, cap.scope, cap.period, span)
            self._by_scope[cap.scope].append(counter)
            self._counting.clear()
        return CapBalance(cap, counter, cap.limit(*span))

    def _counter(self, cap: Cap, span: Window) -> Counter | None:
        for counter in self._by_scope[cap.scope]:
            if (counter.starts, counter.ends) == span and counter.period == cap.period:
                return counter
        return None

    def _rebuild_queries(self) -> Iterator[Query]:
        """For every cap here that has no counter yet."""
        for scope in self._by_scope:
            for cap in self._rules.caps(self._tx, scope):
                span = self._rules.window(cap.period, self._tx.now)
                if self._counter(cap, span) is None:
                    yield totals.spent_query(scope, *span)
                    yield totals.held_query(scope, *span)


def headroom(balances: list[CapBalance]) -> int | None:
    return max(0, min([each.free for each in balances])) if balances else None
