"""Checks every total and counter against the call rows and holds, in one snapshot.

Where rows have been pruned, `payer_totals` stands in for them.
"""

from collections import defaultdict
from collections.abc import Iterator
from operator import add

from brake.core.scopes import Payer
from brake.core.windows import SLOT, iso
from brake.ledger import retention
from brake.ledger.counters import Counter
from brake.ledger.store import Row, Tx
from brake.ledger.totals import KEYS, SUMS

_Sums = dict[Row, tuple[int, ...]]
_NOTHING = (0,) * len(SUMS)
_NAMES = ", ".join(KEYS["payer_totals"][1:])
_COUNTED = ("spent", "held", "calls", "open_calls")


def problems(tx: Tx) -> Iterator[str]:
    """One line for each figure that is wrong. Money in them is nano-dollars."""
    stored = _keyed(tx.rows("SELECT * FROM payer_totals"))
    pruned_before = retention.pruned_before(tx)
    usage = ", ".join(f"SUM({name})" for name in SUMS[1:])
    query = f"SELECT at / {SLOT} * {SLOT}, {_NAMES}, COUNT(*), {usage} FROM calls WHERE at >= ?"
    true = {key: sums for key, sums in stored.items() if key[0] < pruned_before}
    true |= _keyed(tx.rows(f"{query} GROUP BY 1, {_NAMES}", (pruned_before,)))
    coarse: _Sums = {}
    for key, sums in true.items():
        short = key[: len(KEYS["totals"])]
        coarse[short] = tuple(map(add, coarse.get(short, _NOTHING), sums))

    yield from _differences("payer total", stored, true)
    yield from _differences("total", _keyed(tx.rows("SELECT * FROM totals")), coarse)
    yield from _wrong_counters(tx, true)
    for (call_id,) in tx.rows("SELECT id FROM holds JOIN calls USING (id)"):
        yield f"Call {call_id} is both held and settled."
    for (call_id,) in tx.rows("SELECT id FROM holds WHERE owner NOT IN (SELECT id FROM owners)"):
        yield f"Call {call_id} is held by a process that the ledger does not know."


def _keyed(rows: list[Row]) -> _Sums:
    return {row[: -len(SUMS)]: row[-len(SUMS) :] for row in rows}


def _differences(what: str, stored: _Sums, true: _Sums) -> Iterator[str]:
    for key in stored | true:
        for name, has, wanted in zip(SUMS, stored.get(key, _NOTHING), true.get(key, _NOTHING), strict=True):
            if has != wanted:
                names = " ".join(filter(None, key[1:]))
                yield f"The {what} for {names} at {iso(key[0])} has {name} {has}; the calls make {wanted}."


def _wrong_counters(tx: Tx, true: _Sums) -> Iterator[str]:
    counters = [Counter(*row) for row in tx.rows("SELECT * FROM counters")]
    by_scope: dict[str, list[tuple[Counter, list[int]]]] = defaultdict(list)
    for counter in counters:
        by_scope[counter.scope].append((counter, [0] * len(_COUNTED)))

    def count(at: int, payer: Payer, amounts: tuple[int, ...]) -> None:
        for scope in payer.scopes():
            for counter, sums in by_scope.get(scope, ()):
                if counter.starts <= at < counter.ends:
                    sums[:] = map(add, sums, amounts)

    for (slot, _, *payer), totals in true.items():
        count(slot, Payer(*payer), (totals[SUMS.index("cost")], 0, 0, 0))
    for at, amount, open_ended, _, *payer in tx.rows(f"SELECT at, amount, open_ended, {_NAMES} FROM holds"):
        count(at, Payer(*payer), (0, amount, 1, open_ended))
    for scope, own in by_scope.items():
        for counter, sums in own:
            for name, wanted in zip(_COUNTED, sums, strict=True):
                if (has := getattr(counter, name)) != wanted:
                    which = f"{counter.period} counter of {scope} from {iso(counter.starts)}"
                    yield f"The {which} has {name} {has}; the calls make {wanted}."
