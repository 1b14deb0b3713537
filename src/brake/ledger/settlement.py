"""Ends holds. Settling a call twice changes nothing, so a write whose reply was lost can be repeated."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from brake.core.charges import AccountDefaults, Charge
from brake.core.scopes import Payer, Scope, unpack
from brake.ledger import accounts, bounds, loops, notices, policy, quotas, runs, sql, totals
from brake.ledger.counters import Counters, headroom
from brake.ledger.notices import Notice
from brake.ledger.rules import Rules
from brake.ledger.store import Row, Tx, marks

Ending = Literal["complete", "rejected", "unsent", "left", "broken", "killed", "timeout", "lost"]

_HIGHEST_STATUS = 999
_FROM_THE_HOLD = ("open_ended", "conversation", "subagent", *totals.PAYER)
_HELD = f"SELECT id, at, amount, model, scopes, {', '.join(_FROM_THE_HOLD)} FROM holds WHERE"
_LOST = f"SELECT id, at, hold, model, '', {', '.join(_FROM_THE_HOLD)} FROM calls WHERE ending = 'lost' AND"
_OUTCOME = ("ending", "estimated", "truncated", "status", "duration")
_INSERT_CALL = sql.insert(
    "calls", ("id", "at", "hold", "model", "asked_model", *_FROM_THE_HOLD, *totals.USAGE, *_OUTCOME)
)


class Settlement(Struct, gc=False):
    id: str
    ending: Ending
    """`unsent` leaves no row. `lost` is for a dead process's call, and a real ending later replaces it."""
    charge: Charge | None = None
    """None charges the hold."""
    status: int = 0
    truncated: bool = False
    """The reply reached an output limit of ours."""
    fingerprint: int = 1
    learned: tuple[int, AccountDefaults] | None = None
    """A digest of the provider account, and the dearest defaults that it has shown."""
    covered: bool = False
    """A subscription paid for the call, so reports show its list price and no cap counts it."""
    quota_readings: tuple[quotas.Reading, ...] = ()

    @property
    def cut(self) -> bool:
        return self.truncated


class Shrink(Struct, gc=False):
    """A running call has turned out to need no more than `amount`."""

    id: str
    amount: int


class Hold(Struct, gc=False):
    id: str
    at: int
    amount: int
    model: str
    scopes: tuple[Scope, ...]
    """Those of its payer, as they were at admission."""
    open_ended: int
    conversation: int
    subagent: str
    payer: Payer
    lost: bool
    """It was charged when its process seemed dead, so it is a call row by now."""


Ended = Sequence[tuple[Hold, Settlement]]


def find_holds(tx: Tx, call_ids: Sequence[str]) -> dict[str, Hold]:
    found = _select(tx, _HELD, call_ids, lost=False)
    if missing := [call_id for call_id in call_ids if call_id not in found]:
        found |= _select(tx, _LOST, missing, lost=True)
    return found


def _select(tx: Tx, query: str, call_ids: Sequence[str], lost: bool) -> dict[str, Hold]:
    found = {}
    for row in tx.rows(f"{query} id IN ({marks(len(call_ids))})", call_ids):
        payer = Payer(*row[8:])
        scopes = payer.scopes() if lost else unpack(row[4])
        found[row[0]] = Hold(row[0], row[1], row[2], row[3], scopes, row[5], row[6], row[7], payer, lost)
    return found


def shrink(tx: Tx, rules: Rules, counters: Counters, hold: Hold, amount: int) -> None:
    amount = bounds.money(amount)
    if not hold.lost and amount < hold.amount:
        counters.add(rules.with_patterns(hold.scopes, hold.model), hold.at, 0, amount - hold.amount)
        tx.run("UPDATE holds SET amount = ? WHERE id = ?", (amount, hold.id))
        hold.amount = amount


def settle(tx: Tx, rules: Rules, counters: Counters, ended: Ended) -> dict[str, tuple[Scope, ...]]:
    """Returns, for each call, the scopes that it was charged to."""
    additions = totals.Additions()
    rows: list[Row] = []
    charged = {}
    for hold, settlement in ended:
        _release(tx, rules, counters, hold, additions)
        charge = _charge(hold, settlement)
        model = charge.model or hold.model
        charged[hold.id] = scopes = rules.with_patterns(hold.scopes, hold.model, model)
        if settlement.ending == "unsent":
            continue
        covered = charge.cost if settlement.covered else 0
        counters.add(scopes, hold.at, charge.cost - covered)
        models = (model, "" if model == hold.model else hold.model)
        usage = totals.usage(charge, covered)
        additions.add(hold.at, models, hold.subagent, hold.payer, (1, *usage))
        rows.append(_call_row(hold, settlement, charge, models, usage, tx.now))
        if settlement.quota_readings:
            quotas.record(tx, hold.payer.provider, settlement.quota_readings, hold.at)
    tx.run(f"DELETE FROM holds WHERE id IN ({marks(len(ended))})", [hold.id for hold, _ in ended])
    tx.many(_INSERT_CALL, rows)
    additions.write(tx)
    runs.note_calls(tx, {hold.payer: hold.at for hold, each in reversed(ended) if each.ending != "unsent"})
    if unbilled := [(hold.payer, s.fingerprint) for hold, s in ended if s.ending in ("unsent", "rejected")]:
        loops.uncount(tx, unbilled)
    return charged


def _release(tx: Tx, rules: Rules, counters: Counters, hold: Hold, additions: totals.Additions) -> None:
    """Takes a hold out of the counters, or a lost call out of everything."""
    scopes = rules.with_patterns(hold.scopes, hold.model)
    if hold.lost:
        tx.run("DELETE FROM calls WHERE id = ?", (hold.id,))
        undone = (-1, *totals.usage(Charge(-hold.amount)))
        additions.add(hold.at, (hold.model, ""), hold.subagent, hold.payer, undone)
        counters.add(scopes, hold.at, -hold.amount)
    else:
        counters.add(scopes, hold.at, 0, -hold.amount, -1, -hold.open_ended)


def _charge(hold: Hold, settlement: Settlement) -> Charge:
    if settlement.charge is None:
        return Charge(hold.amount, estimated=True)
    return bounds.charge(settlement.charge)


def _call_row(hold: Hold, settlement: Settlement, charge: Charge, models: Row, usage: Row, now: int) -> Row:
    status = bounds.number(settlement.status, _HIGHEST_STATUS)
    from_the_hold = (hold.open_ended, hold.conversation, hold.subagent, *astuple(hold.payer))
    outcome = (settlement.ending, int(charge.estimated), int(settlement.truncated), status, now - hold.at)
    return (hold.id, hold.at, hold.amount, *models, *from_the_hold, *usage, *outcome)


def learn(tx: Tx, rules: Rules, ended: Ended) -> bool:
    """Stores what replies showed about their accounts, and returns whether that changed the policy."""
    changed = False
    for hold, settlement in ended:
        if settlement.learned:
            digest, shown = settlement.learned
            account = (hold.payer.provider, bounds.digest(digest))
            shown = AccountDefaults(bounds.text(shown.tier), shown.regional)
            if accounts.is_news(rules.policy.account_defaults(*account), shown):
                changed |= accounts.learn(tx, accounts.Learned(account, shown, hold.at))
    if changed:
        policy.changed(tx)
    return changed


def review(rules: Rules, counters: Counters, scopes: Iterable[Scope], passed: list[Notice]) -> int | None:
    """The headroom under some scopes after a settlement. Thresholds newly passed go into `passed`."""
    balances = counters.balances(scopes)
    for balance in balances:
        counter = balance.counter
        for percent in rules.policy.budget.thresholds:
            if percent > counter.alerted and counter.spent and counter.spent * 100 >= balance.limit * percent:
                counter.alerted = percent
                passed.append(notices.threshold(balance, percent))
    return headroom(balances)
