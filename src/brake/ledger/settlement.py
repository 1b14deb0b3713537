"""Ends holds. Settling a call twice changes nothing, so a write whose reply was lost can be repeated."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from brake.core.charges import AccountDefaults, Charge
from brake.core.scopes import KEY, Payer, Scopes, unpack
from brake.ledger import accounts, bounds, notices, policy, quotas, routed_models, runs, sql, totals
from brake.ledger.counters import Counters, headroom
from brake.ledger.notices import Notice
from brake.ledger.rules import Rules
from brake.ledger.store import Query, Row, Tx, all_rows, among, marks

Ending = Literal["complete", "rejected", "unsent", "left", "broken", "killed", "timeout", "lost"]

_HIGHEST_STATUS = 999
_FROM_THE_HOLD = ("open_ended", "conversation", "subagent")
# A payer is read as one text, which is parsed once for all of its calls.
_REST = ", ".join([*_FROM_THE_HOLD, " || '\n' || ".join(totals.PAYER)])
_HELD = f"SELECT id, at, amount, model, scopes, {_REST} FROM holds WHERE id IN ({{}})"
_LOST = f"SELECT id, at, hold, model, '', {_REST} FROM calls WHERE ending = 'lost' AND id IN ({{}})"
_OUTCOME = ("ending", "estimated", "truncated", "status", "duration")
_INSERT_CALL = sql.insert(
    "calls",
    ("id", "at", "hold", "model", "asked_model", *_FROM_THE_HOLD, *_OUTCOME, *totals.PAYER, *totals.USAGE),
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


class Shrink(Struct, gc=False):
    """A running call has turned out to need no more than `amount`."""

    id: str
    amount: int


class Hold(Struct, gc=False):
    id: str
    at: int
    amount: int
    model: str
    scopes: Scopes
    """Those of its payer, as they were at admission, and the patterns that its model is routed into."""
    open_ended: int
    conversation: int
    subagent: str
    payer: Payer
    lost: bool
    """It was charged when its process seemed dead, so it is a call row by now."""


Ended = Sequence[tuple[Hold, Settlement]]


def hold_queries(call_ids: Sequence[str]) -> Iterator[Query]:
    return among(_HELD, call_ids)


def find_holds(tx: Tx, call_ids: Sequence[str]) -> dict[str, Hold]:
    found = _select(tx, _HELD, call_ids, lost=False)
    if missing := [call_id for call_id in call_ids if call_id not in found]:
        found |= _select(tx, _LOST, missing, lost=True)
    return found


def _select(tx: Tx, query: str, call_ids: Sequence[str], lost: bool) -> dict[str, Hold]:
    found = {}
    for row in all_rows(tx, among(query, call_ids)):
        payer = _payer(row[8])
        scopes = payer.scopes() if lost else unpack(row[4])
        found[row[0]] = Hold(row[0], row[1], row[2], row[3], scopes, row[5], row[6], row[7], payer, lost)
    return found


@lru_cache(maxsize=4096)
def _payer(joined: str) -> Payer:
    return Payer(*joined.split("\n", len(totals.PAYER) - 1))  # Only the last field has line breaks.


def shrink(tx: Tx, rules: Rules, counters: Counters, hold: Hold, amount: int) -> None:
    amount = bounds.money(amount)
    if not hold.lost and amount < hold.amount:
        counters.add(rules.with_patterns(hold.scopes, hold.model), hold.at, 0, amount - hold.amount)
        tx.run("UPDATE holds SET amount = ? WHERE id = ?", (amount, hold.id))
        hold.amount = amount


def settle(tx: Tx, rules: Rules, counters: Counters, ended: Ended) -> dict[str, Scopes]:
    """Returns, for each call, the scopes that it was charged to."""
    additions = totals.Additions()
    rows: list[Row] = []
    charged = {}
    for hold, settlement in ended:
        charge = _charge(hold, settlement)
        covered = charge.cost if settlement.covered else 0
        model = charge.model or hold.model
        charged[hold.id] = _count(rules, counters, hold, model, charge.cost - covered)
        if hold.lost:
            tx.run("DELETE FROM calls WHERE id = ?", (hold.id,))
            undone = (-1, *totals.usage(Charge(-hold.amount)))
            additions.add(hold.at, (hold.model, ""), hold.subagent, hold.payer, undone)
        if settlement.ending != "unsent":
            models, usage = (model, "" if model == hold.model else hold.model), totals.usage(charge, covered)
            additions.add(hold.at, models, hold.subagent, hold.payer, (1, *usage))
            rows.append(_call_row(hold, settlement, charge, models, tx.now) + usage)
    tx.run(f"DELETE FROM holds WHERE id IN ({marks(len(ended))})", list(charged))
    tx.many(_INSERT_CALL, rows)
    additions.write(tx)
    if sessions := {h.payer: h.at for h, s in reversed(ended) if h.payer.session and s.ending != "unsent"}:
        runs.note_calls(tx, sessions)
    return charged


def _charge(hold: Hold, settlement: Settlement) -> Charge:
    if settlement.ending == "unsent":
        return Charge(0)
    if settlement.charge is None:
        return Charge(hold.amount, estimated=True)
    return bounds.charge(settlement.charge)


def _count(rules: Rules, counters: Counters, hold: Hold, model: str, spent: int) -> Scopes:
    """Puts a call's cost in the counters in place of its hold, and returns the scopes that it went to."""
    scopes = rules.with_patterns(hold.scopes, hold.model) if rules.patterns else hold.scopes
    was_spent, released = (hold.amount, ()) if hold.lost else (0, (-hold.amount, -1, -hold.open_ended))
    if not rules.patterns:
        counters.add(scopes, hold.at, spent - was_spent, *released)
        return scopes
    # The patterns of the model that answered need not be those that the call was held under.
    counters.add(scopes, hold.at, -was_spent, *released)
    charged = (*[each for each in rules.patterns if each.matches(hold.model, model)], *hold.payer.scopes())
    counters.add(charged, hold.at, spent)
    return charged


def _call_row(hold: Hold, settlement: Settlement, charge: Charge, models: Row, now: int) -> Row:
    """All but the usage."""
    status = bounds.number(settlement.status, _HIGHEST_STATUS)
    call = (hold.id, hold.at, hold.amount, *models, hold.open_ended, hold.conversation, hold.subagent)
    outcome = (settlement.ending, int(charge.estimated), int(settlement.truncated), status, now - hold.at)
    return call + outcome + astuple(hold.payer)


def note_quotas(tx: Tx, rules: Rules, ended: Ended) -> list[Notice]:
    """Stores the windows that replies showed, and returns the alerts that they call for."""
    passed = []
    shown = [(hold, settlement.quota_readings) for hold, settlement in ended if settlement.quota_readings]
    for hold, readings in shown:
        for key_id in (scope.name for scope in hold.scopes if scope.kind == KEY):
            quotas.note_account(tx, key_id, readings[0].account)
    for hold, readings in shown:
        passed += quotas.alerts(tx, hold.payer.provider, readings, rules.policy.budget.thresholds)
        quotas.record(tx, hold.payer.provider, readings, hold.at)
    return passed


def learn(tx: Tx, rules: Rules, ended: Ended) -> bool:
    """Stores what replies showed of accounts and models, and returns whether that changed the policy."""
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
    if rules.patterns:
        answers = ((hold.model, _charge(hold, settlement).model) for hold, settlement in ended)
        changed |= routed_models.learn(tx, rules, answers)
    return changed


def review(rules: Rules, counters: Counters, scopes: Scopes, passed: list[Notice]) -> int | None:
    """The headroom under some scopes after a settlement. Thresholds newly passed go into `passed`."""
    balances = counters.balances(scopes)
    for balance in balances:
        counter = balance.counter
        for percent in rules.policy.budget.thresholds:
            if percent > counter.alerted and counter.spent and counter.spent * 100 >= balance.limit * percent:
                counter.alerted = percent
                passed.append(notices.threshold(balance, percent))
    return headroom(balances)
