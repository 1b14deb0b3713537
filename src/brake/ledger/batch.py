"""Everything that a process has for the ledger at one moment, applied in one transaction."""

from msgspec import Struct

from brake.ledger import notices, settlement, stops
from brake.ledger.admission import Admission, HoldRequest, Reprice, Verdict
from brake.ledger.counters import Counters
from brake.ledger.notices import Notice
from brake.ledger.rules import Rules
from brake.ledger.settlement import Hold, Settlement, Shrink
from brake.ledger.stops import Stop
from brake.ledger.store import Tx

Record = Settlement | Shrink | Stop


class Outcome(Struct):
    verdicts: list[Verdict] = []
    """One for each ask."""
    remaining: dict[str, int | None] = {}
    """For each call that was settled, the least headroom under its caps."""
    notices: list[Notice] = []
    """The alerts that are new."""


def apply(tx: Tx, rules: Rules, owner: str, records: list[Record], asks: list[HoldRequest]) -> Outcome:
    """Holds end first, so that the money they free goes to the asks, which are served in order."""
    outcome = Outcome()
    call_ids = [record.id for record in records if not isinstance(record, Stop)]
    holds = settlement.find_holds(tx, call_ids) if call_ids else {}
    payers = {hold.payer for hold in holds.values()} | {ask.payer for ask in asks}
    scopes = {payer: payer.scopes() for payer in payers}
    since = min([tx.now, *(hold.at for hold in holds.values())])
    counters = Counters(tx, rules, {scope for own in scopes.values() for scope in own}, since)

    ended: list[tuple[Hold, Settlement]] = []
    stopped: list[Stop] = []
    for record in records:
        if isinstance(record, Stop):
            stopped.append(record)
        elif record.id not in holds:
            continue
        elif isinstance(record, Shrink):
            settlement.shrink(tx, counters, holds[record.id], record.amount)
        else:
            ended.append((holds.pop(record.id), record))

    raised: list[Notice] = []
    if ended:
        settlement.settle(tx, counters, ended, scopes)
        settled = {hold.payer for hold, _ in ended}
        left = {payer: settlement.review(rules, counters, scopes[payer], raised) for payer in settled}
        outcome.remaining = {hold.id: left[hold.payer] for hold, _ in ended}
    if stopped:
        stops.record(tx, stopped)
        raised += [
            notices.blocked(s.error, s.payer, tx.now) for s in stopped if s.error.kind == "budget_exceeded"
        ]
    if settlement.learn(tx, rules, ended):
        outcome.verdicts = [Reprice() for _ in asks]
    elif asks:
        admission = Admission(tx, rules, counters, owner, asks)
        outcome.verdicts = admission.run(scopes)
        raised += admission.notices
    counters.write()
    distinct: dict[object, Notice] = {}  # A storm of refusals must not cost a query each.
    for notice in raised:
        distinct.setdefault(notice.once or id(notice), notice)
    outcome.notices = [notice for notice in distinct.values() if notices.post(tx, notice, owner)]
    return outcome
