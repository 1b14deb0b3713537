"""When caps will bind, at the present rate of spend. Money is in micro-dollars."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from brake.admin.balances import CapStatus, cap_statuses
from brake.admin.session_state import SessionStop, active_since
from brake.admin.times import instant_of
from brake.core.money import micros_up
from brake.core.scopes import ALL_TRAFFIC, ORG, Scope, Scopes, counts
from brake.core.windows import DAY, FOREVER, HOUR, MINUTE
from brake.ledger import names, stops, totals
from brake.ledger.queries import burn, history, spend
from brake.ledger.rules import Rules
from brake.ledger.store import Tx

_MOST_PAYERS = 100
_MOST_REFUSALS = 20


class Outlook(Struct):
    cap: CapStatus
    resets_in: int | None
    reached_in: int | None
    """Milliseconds until the cap is spent at the present rate. None if that is past its reset, or a day."""


class Binding(Struct):
    cap: CapStatus
    reached_in: int
    """0 if it is spent, or refuses calls that need more than is left."""
    run: str
    """For a session's cap, its run by name."""


class Forecast:
    """The rate covers the last whole slot and this one, from the first call in them."""

    def __init__(self, tx: Tx, rules: Rules) -> None:
        self._tx, self._rules = tx, rules
        self._since = active_since(tx.now)
        self.span = max(tx.now - (spend.first_call_since(tx, self._since) or tx.now), MINUTE)

    def burn_per_hour(self, scope: Scope = ALL_TRAFFIC) -> int:
        return self._rate(totals.spent(self._tx, scope, self._since, FOREVER))

    def outlook(self, cap: CapStatus) -> Outlook:
        reached_in = self._reached_in(cap, self.burn_per_hour(Scope.of(cap.scope)))
        return Outlook(cap, self._resets_in(cap), reached_in)

    def first_to_bind(self, shown: Iterable[Outlook], stopping: Iterable[SessionStop]) -> Binding | None:
        """Among the caps that are `shown`, those that refuse, and those over whoever is spending.

        A cap that only warns never binds. Of caps that bind now, the org's comes first.
        """
        coming = [(each.cap, each.reached_in) for each in shown] + self._of_spenders()
        coming += [(cap, 0) for cap in self._refusing(stopping)]
        binding = [(cap, wait) for cap, wait in coming if wait is not None and cap.on_breach != "warn"]
        if not binding:
            return None
        cap, wait = min(binding, key=lambda each: (each[1], each[0].scope != ORG))
        return Binding(cap, wait, names.run_of(self._tx, Scope.of(cap.scope)))

    def _of_spenders(self) -> list[tuple[CapStatus, int | None]]:
        under: defaultdict[Scope, list[tuple[Scopes, int]]] = defaultdict(list)
        for payer, cost in burn.dearest_payers(self._tx, self._since, _MOST_PAYERS):
            for scope in payer.scopes():
                under[scope].append((payer.scopes(), cost))
        found = []
        for cap in cap_statuses(self._tx, self._rules, list(under)):
            scope = Scope.of(cap.scope)
            spent = sum(cost for scopes, cost in under[scope] if counts(scopes, scope, cap.period))
            found.append((cap, self._reached_in(cap, self._rate(spent))))
        return found

    def _refusing(self, stopping: Iterable[SessionStop]) -> list[CapStatus]:
        """The caps that stop a session, and those that refused a call lately and are unchanged since."""
        stopped = {(stop.scope, stop.period) for stop in stopping if stop.type == "budget_exceeded"}
        refused = history.refusing_caps(self._tx, self._since, _MOST_REFUSALS)
        scopes = [Scope.of(scope) for scope in sorted({scope for scope, _ in (*stopped, *refused)})]

        def refuses(cap: CapStatus) -> bool:
            at = refused.get((cap.scope, stops.cap_note(cap.period, cap.hard)), -1)
            return at >= self._rules.window(cap.period, self._tx.now).start

        caps = cap_statuses(self._tx, self._rules, scopes)
        return [cap for cap in caps if (cap.scope, cap.period) in stopped or refuses(cap)]

    def _rate(self, spent: int) -> int:
        return micros_up(spent * HOUR // self.span)

    def _resets_in(self, cap: CapStatus) -> int | None:
        return instant_of(cap.resets_at) - self._tx.now if cap.resets_at else None

    def _reached_in(self, cap: CapStatus, rate: int) -> int | None:
        if cap.spent >= cap.hard:
            return 0
        wait = max(1, (cap.hard - cap.spent) * HOUR // rate) if rate else DAY
        return wait if wait < min(self._resets_in(cap) or DAY, DAY) else None
