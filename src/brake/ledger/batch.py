"""Everything that a process has for the ledger at one moment, applied in one transaction.

A batch reads before it writes, and `first_reads` names those reads beforehand. So on a remote store it takes
two round trips: one to begin and read, and one to write and commit.
"""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from brake.core.scopes import KEY, Payer, Scope
from brake.core.windows import now_ms
from brake.ledger import conversations, loops, notices, quotas, runs, settlement, stops
from brake.ledger.admission import Admission, HoldRequest, Reprice, Verdict
from brake.ledger.conversations import Sighting
from brake.ledger.counters import Counters
from brake.ledger.counters import queries as counter_queries
from brake.ledger.loops import Repeats
from brake.ledger.notices import Notice
from brake.ledger.rules import REVISIONS, Rules
from brake.ledger.settlement import Hold, Settlement, Shrink
from brake.ledger.stops import Stop
from brake.ledger.store import Query, Tx
from brake.ledger.wait_clock import Waited

Record = Settlement | Shrink | Stop | Sighting | Waited


class Outcome(Struct):
    verdicts: list[Verdict] = []
    """One for each hold request."""
    remaining: dict[str, int | None] = {}
    """For each call that was settled, the least headroom under its caps."""
    notices: list[Notice] = []
    """The alerts that are new."""


def first_reads(
    rules: Rules, records: list[Record], requests: list[HoldRequest], freed: list[HoldRequest]
) -> Iterator[Query]:
    """What `apply` is likely to read. A wrong guess costs a round trip, and changes nothing else.

    `freed` are the requests whose holds the records end or shrink.
    """
    for request in requests:
        request.bound()
    scopes = _scopes(rules, records, [*requests, *freed])
    since = min([now_ms(), *[each.granted_at for each in freed if each.granted_at]])
    yield REVISIONS
    yield from settlement.hold_queries(_call_ids(records))
    yield from rules.queries(scopes)
    yield from counter_queries(scopes, since)
    yield from loops.queries(_fingerprints(requests))
    for each in (*requests, *freed):
        if each.subscriber is not None:
            yield quotas.account_query(each.payer.provider, each.subscriber)
            yield from (quotas.key_query(scope.name) for scope in each.payer.scopes() if scope.kind == KEY)


def apply(tx: Tx, rules: Rules, owner: str, records: list[Record], requests: list[HoldRequest]) -> Outcome:
    """Holds end first, so that the money they free goes to the requests, which are served in order."""
    outcome = Outcome()
    raised: list[Notice] = []
    for request in requests:
        request.bound()
    holds = settlement.find_holds(tx, _call_ids(records))
    scopes = _scopes(rules, records, requests).union(*{hold.scopes for hold in holds.values()})
    tx.expect(rules.queries(scopes))
    rules.load_keys(tx, scopes)
    counters = Counters(tx, rules, scopes, min([tx.now, *[hold.at for hold in holds.values()]]))
    repeats = Repeats(tx, _fingerprints(requests))

    if ended := _shrink_or_end(tx, rules, counters, records, holds):
        raised += settlement.note_quotas(tx, rules, ended)
        if unbilled := [(h.payer, s.fingerprint) for h, s in ended if s.ending in ("unsent", "rejected")]:
            loops.uncount(tx, unbilled)
            repeats = Repeats(tx, _fingerprints(requests))
        charged = settlement.settle(tx, rules, counters, ended)
        left = {own: settlement.review(rules, counters, own, raised) for own in set(charged.values())}
        outcome.remaining = {call_id: left[own] for call_id, own in charged.items()}
    if stopped := [record.bounded() for record in records if isinstance(record, Stop)]:
        stops.record(tx, rules, stopped)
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
        admission = Admission(tx, rules, counters, repeats, owner, requests)
        outcome.verdicts = admission.run()
        raised += admission.notices
    counters.write()
    if raised:
        outcome.notices = _post(tx, raised, owner)
    return outcome


def _call_ids(records: list[Record]) -> list[str]:
    return [record.id for record in records if isinstance(record, Settlement | Shrink)]


def _fingerprints(requests: list[HoldRequest]) -> list[tuple[Payer, int]]:
    return [(request.payer, request.fingerprint) for request in requests]


def _scopes(rules: Rules, records: list[Record], requests: Iterable[HoldRequest]) -> set[Scope]:
    """A reply may name any model, so a batch can touch every pattern."""
    payers = {request.payer for request in requests}
    payers.update([record.payer for record in records if type(record) is Stop and record.payer.inherited])
    return set(rules.patterns).union(*[payer.scopes() for payer in payers])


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
