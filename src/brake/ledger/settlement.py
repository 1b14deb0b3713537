"""Ends holds. Settling a call twice changes nothing, so a write whose reply was lost can be repeated."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from brake.core.charges import AccountDefaults, Charge
from brake.core.scopes import Payer
from brake.ledger import accounts, loops, notices, policy, totals
from brake.ledger.counters import Counters, headroom
from brake.ledger.notices import Notice
from brake.ledger.rules import Rules
from brake.ledger.store import Tx, marks

Ending = Literal["complete", "rejected", "unsent", "left", "broken", "killed", "timeout", "lost"]

_HOLD = "id, at, {}, open_ended, model, provider, agent, session, key_id, parent_id"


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
    open_ended: int
    model: str
    payer: Payer
    lost: bool
    """It was charged when its process seemed dead, so it is a call row by now."""


def find_holds(tx: Tx, call_ids: Sequence[str]) -> dict[str, Hold]:
    found = _select(tx, f"SELECT {_HOLD.format('amount')} FROM holds WHERE", call_ids, False)
    if missing := [call_id for call_id in call_ids if call_id not in found]:
        found |= _select(
            tx, f"SELECT {_HOLD.format('hold')} FROM calls WHERE ending = 'lost' AND", missing, True
        )
    return found


def _select(tx: Tx, query: str, call_ids: Sequence[str], lost: bool) -> dict[str, Hold]:
    rows = tx.rows(f"{query} id IN ({marks(len(call_ids))})", call_ids)
    return {row[0]: Hold(row[0], row[1], row[2], row[3], row[4], Payer(*row[5:]), lost) for row in rows}


def shrink(tx: Tx, counters: Counters, hold: Hold, amount: int) -> None:
    if not hold.lost and amount < hold.amount:
        counters.add(hold.payer.scopes(), hold.at, 0, amount - hold.amount, 0, 0)
        tx.run("UPDATE holds SET amount = ? WHERE id = ?", (amount, hold.id))
        hold.amount = amount


def settle(
    tx: Tx, counters: Counters, ended: Sequence[tuple[Hold, Settlement]], scopes: dict[Payer, list[str]]
) -> None:
    additions = totals.Additions()
    rows = []
    unbilled = []
    for hold, settlement in ended:
        payer, at, ending = hold.payer, hold.at, settlement.ending
        charge = Charge(0) if ending == "unsent" else settlement.charge or Charge(hold.amount, estimated=True)
        if hold.lost:
            tx.run("DELETE FROM calls WHERE id = ?", (hold.id,))
            additions.add(at, hold.model, payer, (-1, *totals.usage(Charge(-hold.amount))))
            counters.add(scopes[payer], at, charge.cost - hold.amount, 0, 0, 0)
        else:
            counters.add(scopes[payer], at, charge.cost, -hold.amount, -1, -hold.open_ended)
        if ending in ("unsent", "rejected"):
            unbilled.append((payer, settlement.fingerprint))
        if ending != "unsent":
            model, usage = charge.model or hold.model, totals.usage(charge)
            additions.add(at, model, payer, (1, *usage))
            names = (model, payer.provider, payer.agent, payer.session, payer.key_id, payer.parent_id)
            outcome = (
                ending,
                int(charge.estimated),
                int(settlement.truncated),
                settlement.status,
                tx.now - at,
            )
            rows.append((hold.id, at, hold.amount, hold.open_ended, *names, *usage, *outcome))
    tx.run(f"DELETE FROM holds WHERE id IN ({marks(len(ended))})", [hold.id for hold, _ in ended])
    tx.many(f"INSERT INTO calls VALUES ({marks(21)})", rows)
    additions.write(tx)
    if unbilled:
        loops.uncount(tx, unbilled)


def learn(tx: Tx, rules: Rules, ended: Sequence[tuple[Hold, Settlement]]) -> bool:
    """Stores what replies showed about their accounts, and returns whether that changed the policy."""
    changed = False
    for hold, settlement in ended:
        if settlement.learned:
            digest, shown = settlement.learned
            account = (hold.payer.provider, digest)
            if accounts.is_news(rules.policy.account_defaults(*account), shown):
                changed |= accounts.learn(tx, accounts.Learned(account, shown, hold.at))
    if changed:
        policy.changed(tx)
    return changed


def review(rules: Rules, counters: Counters, scopes: list[str], passed: list[Notice]) -> int | None:
    """A payer's headroom after a settlement. Thresholds that it has newly passed go into `passed`."""
    standings = counters.balances(scopes)
    for standing in standings:
        counter = standing.counter
        for percent in rules.policy.budget.thresholds:
            if (
                percent > counter.alerted
                and counter.spent
                and counter.spent * 100 >= standing.limit * percent
            ):
                counter.alerted = percent
                passed.append(notices.threshold(standing, percent))
    return headroom(standings)
