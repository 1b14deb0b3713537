"""Caps with what is spent and held under them, as every report shows them."""

from msgspec import UNSET, UnsetType

from brake.admin.operation import Output
from brake.admin.times import optional_time
from brake.core.money import micros_down, micros_up
from brake.core.scopes import ALL_TRAFFIC, EACH_SESSION, KEY, Scope, counts
from brake.core.windows import Period
from brake.ledger.counters import CapBalance, Counters
from brake.ledger.queries import caps as stored_caps
from brake.ledger.queries import keys as stored_keys
from brake.ledger.queries.keys import Names
from brake.ledger.rules import Rules
from brake.ledger.store import Tx


class CapStatus(Output):
    """Money is in micro-dollars. `hard` includes this window's top-ups."""

    scope: str
    period: Period
    hard: int
    spent: int
    held: int
    remaining: int
    resets_at: str | None
    source: str
    on_breach: str
    """Anything but `block` makes the cap soft."""
    key_name: str | UnsetType = UNSET
    """If the scope is a key."""


def balances(tx: Tx, now: Rules, scopes: list[Scope]) -> list[CapBalance]:
    counters = Counters(tx, now, scopes, tx.now)
    return [each for scope in dict.fromkeys(scopes) for each in counters.balances((scope,))]


def cap_statuses(tx: Tx, now: Rules, scopes: list[Scope] | None = None) -> list[CapStatus]:
    """Of these scopes, or of everything that can still spend, defaults included."""
    if scopes is None:
        scopes = [ALL_TRAFFIC, *stored_caps.live_scopes(tx), EACH_SESSION]
    found = balances(tx, now, scopes)
    names = stored_keys.names(tx, (each.cap.scope.name_if(KEY) for each in found))
    return [
        CapStatus(
            each.cap.scope.text,
            each.cap.period,
            micros_down(each.limit),
            micros_up(each.counter.spent),
            micros_up(each.counter.held),
            micros_down(max(0, each.free)),
            optional_time(each.counter.ends),
            each.cap.source,
            each.cap.on_breach,
            names.get(each.cap.scope.name_if(KEY), Names()).key or UNSET,
        )
        for each in found
    ]


def caps_over(tx: Tx, now: Rules, scopes: list[Scope]) -> list[CapStatus]:
    """Those that bind a caller who is in all of these scopes."""
    return [cap for cap in cap_statuses(tx, now, scopes) if counts(scopes, Scope.of(cap.scope), cap.period)]
