"""Everything that a process has for the ledger at one moment, applied in one transaction."""

from msgspec import Struct

from brake.ledger import conversations, notices, runs, settlement, stops
from brake.ledger.admission import Admission, HoldRequest, Reprice, Verdict
from brake.ledger.conversations import Sighting
from brake.ledger.counters import Counters
from brake.ledger.notices import Notice
from brake.ledger.rules import Rules
from brake.ledger.settlement import Hold, Settlement, Shrink
from brake.ledger.stops import Stop
from brake.ledger.store import Tx
from brake.ledger.wait_clock import Waited

Record = Settlement | Shrink | Stop | Sighting | Waited


class Outcome(Struct):
    verdicts: list[Verdict] = []
    """One for each hold request."""
    remaining: dict[str, int | None] = {}
    """For each call that was settled, the least headroom under its caps."""
    notices: list[Notice] = []
    """The alerts that are new."""


def apply(tx: Tx, rules: Rules, owner: str, records: list[Record], requests: list[HoldRequest]) -> Outcome:
    """Holds end first, so that the money they free goes to the requests, which are served in order."""
    outcome = Outcome()
    raised: list[Notice] = []
    for request in requests:
        request.bound()
    call_ids = [record.id for record in records if isinstance(record, Settlement | Shrink)]
    holds = settlement.find_holds(tx, call_ids) if call_ids else {}
    counters = _counters(tx, rules, holds, requests)

    if ended := _shrink_or_end(tx, rules, counters, records, holds):
        charged = settlement.settle(tx, rules, counters, ended)
        raised += settlement.note_quotas(tx, rules, ended)
        left = {own: settlement.review(rules, counters, own, raised) for own in set(charged.values())}
        outcome.remaining = {call_id: left[own] for call_id, own in charged.items()}
    if stopped := [record.bounded() for record in records if isinstance(record, Stop)]:
        stops.record(tx, stopped)
        raised += [
            notices.blocked(s.error, s.payer, tx.now) for s in stopped if s.error.kind == "budget_exceeded"
        ]
        raised += [
            notices.quota_reached(s.error, s.payer) for s in stopped if s.error.kind == "quota_reached"
        ]
    conversations.note(tx, [record for record in records if isinstance(record, Sighting)])
    for record in records:
        if isinstance(record, Waited):
            runs.note_waits(tx, record.by_session)
    if settlement.learn(tx, rules, ended):
        outcome.verdicts = [Reprice() for _ in requests]
    elif requests:
        admission = Admission(tx, rules, counters, owner, requests)
        outcome.verdicts = admission.run()
        raised += admission.notices
    counters.write()
    if raised:
        outcome.notices = _post(tx, raised, owner)
    return outcome


def _counters(tx: Tx, rules: Rules, holds: dict[str, Hold], requests: list[HoldRequest]) -> Counters:
    """Of every scope that the batch can touch. A reply may name any model, so that is every pattern."""
    scopes = set(rules.patterns)
    scopes.update(*{hold.scopes for hold in holds.values()})
    scopes.update(*[payer.scopes() for payer in {request.payer for request in requests}])
    return Counters(tx, rules, scopes, min([tx.now, *[hold.at for hold in holds.values()]]))


def _shrink_or_end(
    tx: Tx, rules: Rules, counters: Counters, records: list[Record], holds: dict[str, Hold]
) -> settlement.Ended:
    """Shrinks holds, and pairs each hold that ends with its first settlement."""
    ended = []
    for record in records:
        if not isinstance(record, Settlement | Shrink) or record.id not in holds:
            continue
        if isinstance(record, Shrink):
            settlement.shrink(tx, rules, counters, holds[record.id], record.amount)
        else:
            ended.append((holds.pop(record.id), record))
    return ended


def _post(tx: Tx, raised: list[Notice], owner: str) -> list[Notice]:
    distinct: dict[object, Notice] = {}  # A storm of refusals must not cost a query each.
    for notice in raised:
        distinct.setdefault(notice.once or id(notice), notice)
    return [notice for notice in distinct.values() if notices.post(tx, notice, owner)]
