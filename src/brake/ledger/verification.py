"""Checks every total and counter against the call rows and holds, in one snapshot.

Where rows have been pruned, `payer_totals` stands in for them.
"""

from collections import defaultdict
from collections.abc import Iterator
from operator import add, sub

from brake.core.scopes import Payer, Scope, unpack
from brake.core.windows import SLOT, iso
from brake.ledger import counters, retention
from brake.ledger.bounds import CEILING
from brake.ledger.counters import Counter
from brake.ledger.sql import SumTable
from brake.ledger.store import Row, Tx, scalar
from brake.ledger.totals import BY_MODEL, BY_PAYER, BY_SCOPE, PAYER, USAGE, Additions, Sums, summed

_TITLES = {BY_PAYER: "payer total", BY_MODEL: "total", BY_SCOPE: "scope total"}
_COUNTED = ("spent", "held", "calls", "open_calls")
_STRAYS = {
    "Call {} is both held and settled.": "SELECT id FROM holds JOIN calls USING (id)",
    "Call {} is held by a process that the ledger does not know.": (
        "SELECT id FROM holds WHERE owner NOT IN (SELECT id FROM owners)"
    ),
    "Session {} has calls but is not among the runs.": (
        "SELECT DISTINCT session FROM payer_totals WHERE session <> '' "
        "AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.session = payer_totals.session)"
    ),
}


def problems(tx: Tx) -> Iterator[str]:
    """One line for each figure that is wrong. Money in them is nano-dollars."""
    stored = {table: _read(tx, table) for table in _TITLES}
    true = _from_the_calls(tx, stored[BY_PAYER])
    for table in _TITLES:
        yield from _differences(table, stored[table], true[table])
    yield from _wrong_counters(tx, true)
    for sentence, query in _STRAYS.items():
        for (name,) in tx.rows(query):
            yield sentence.format(name)
    for call_id, scopes, *payer in tx.rows(f"SELECT id, scopes, {', '.join(PAYER)} FROM holds"):
        if {each for each in unpack(scopes) if not each.is_pattern} != set(Payer(*payer).scopes()):
            yield f"Call {call_id} is held under other scopes than its payer's."


def sizes(tx: Tx) -> list[int]:
    """How many calls, counters and holds there are."""
    return [scalar(tx, f"SELECT COUNT(*) FROM {table}") for table in ("calls", "counters", "holds")]


def _read(tx: Tx, table: SumTable) -> Sums:
    return _keyed(table, tx.rows(f"SELECT {', '.join(table.labels + table.sums)} FROM {table.name}"))


def _keyed(table: SumTable, rows: list[Row]) -> Sums:
    return {row[: len(table.labels)]: row[len(table.labels) :] for row in rows}


def _from_the_calls(tx: Tx, payer_totals: Sums) -> dict[SumTable, Sums]:
    pruned_before = retention.pruned_before(tx)
    names, usage = ", ".join(BY_PAYER.labels[1:]), ", ".join(map(summed, USAGE))
    query = f"SELECT at / {SLOT} * {SLOT}, {names}, COUNT(*), {usage} FROM calls WHERE at >= ?"
    by_payer = {labels: sums for labels, sums in payer_totals.items() if labels[0] < pruned_before}
    by_payer |= _keyed(BY_PAYER, tx.rows(f"{query} GROUP BY 1, {names}", (pruned_before,)))
    additions = Additions()
    for (slot, model, asked_model, subagent, *payer), sums in by_payer.items():
        additions.add(slot, (model, asked_model), subagent, Payer(*payer), sums)
    return additions.by_table()


def _differences(table: SumTable, stored: Sums, true: Sums) -> Iterator[str]:
    nothing = (0,) * len(table.sums)
    for labels in stored | true:
        figures = zip(table.sums, stored.get(labels, nothing), true.get(labels, nothing), strict=True)
        for name, has, wanted in figures:
            if has != wanted:
                named = dict(zip(table.labels, labels, strict=True))
                at = iso(named.pop("slot"))
                which = f"{_TITLES[table]} for {' '.join(' '.join(named.values()).split())} at {at}"
                yield f"The {which} has {name} {has}; the calls make {wanted}."


def _wrong_counters(tx: Tx, true: dict[SumTable, Sums]) -> Iterator[str]:
    by_scope: dict[Scope, list[tuple[Counter, list[int]]]] = defaultdict(list)
    for row in tx.rows(counters.SELECT):
        by_scope[Scope.of(row[0])].append((Counter(*row), [0] * len(_COUNTED)))
    patterns = [scope for scope in by_scope if scope.is_pattern]

    def count(scopes: list[Scope], at: int, amounts: tuple[int, ...]) -> None:
        for scope in scopes:
            for counter, sums in by_scope.get(scope, ()):
                if counter.starts <= at < counter.ends:
                    sums[:] = map(add, sums, amounts)
            for counter, sums in by_scope.get(scope.whole, ()) if scope.whole != scope else ():
                if counter.period == "day" and counter.starts <= at < counter.ends:
                    sums[:] = map(sub, sums, amounts)

    for (text, slot), (_, cost, covered) in true[BY_SCOPE].items():
        count([Scope.of(text)], slot, (cost - covered, 0, 0, 0))
    for (slot, model, asked_model, *_), (_, cost, covered, *_) in true[BY_MODEL].items():
        count(
            [each for each in patterns if each.matches(model, asked_model)], slot, (cost - covered, 0, 0, 0)
        )
    holds = tx.rows("SELECT at, amount, open_ended, model, scopes FROM holds")
    for at, amount, open_ended, model, scopes in holds:
        matching = [each for each in patterns if each.matches(model)]
        count([*unpack(scopes), *matching], at, (0, amount, 1, open_ended))
    for scope, own in by_scope.items():
        for counter, sums in own:
            for name, wanted in zip(_COUNTED, sums, strict=True):
                if (has := getattr(counter, name)) != min(wanted, CEILING):
                    which = f"{counter.period} counter of {scope} from {iso(counter.starts)}"
                    yield f"The {which} has {name} {has}; the calls make {wanted}."
