"""Holds the ledger and the caps against the providers' bill."""

import collections
import json

from tests.soak.caps import PICOS_PER_MICRO

_PICOS_PER_NANO = 10**3
_HELD = ("SELECT id FROM holds", "SELECT scope FROM counters WHERE held <> 0 OR calls <> 0")


def still_held(fleet):
    with fleet.store() as store, store.read() as tx:
        return [name for query in _HELD for (name,) in tx.rows(query)]


def audit(fleet, providers):
    """Figures about the run, and the broken promises, each with its cases."""
    with fleet.store() as store, store.read() as tx:
        rows = tx.rows("SELECT conversation, at, cost, ending FROM calls")
    row_counts = collections.Counter(row[0] for row in rows)
    charged = {number: (cost * _PICOS_PER_NANO, ending) for number, _, cost, ending in rows}
    arrived = {number: sent for number, sent in enumerate(providers.sent) if sent.arrivals or sent.picos}
    bills = _bills(fleet, arrived, rows)
    verified = fleet.brake.run("verify", "--json")
    broken = {
        "bill above a cap": [
            (cap.scope, cap.period, bill, cap.micros * PICOS_PER_MICRO)
            for cap, bill in bills.items()
            if cap.passed or bill > cap.micros * PICOS_PER_MICRO
        ],
        "forwarded past a kill or a cap of zero": providers.past_a_stop,
        "not forwarded exactly once": [number for number, sent in arrived.items() if sent.arrivals != 1],
        "not exactly one row": [number for number in arrived if row_counts[number] != 1],
        "ledger below the bill": [
            (number, *sent.kinds, *charged[number], sent.picos)
            for number, sent in arrived.items()
            if number in charged and charged[number][0] < sent.picos
        ],
        "still held": still_held(fleet),
        "verify": json.loads(verified.stdout)["problems"] if verified.stdout else [verified.stderr],
        "a process crashed": fleet.crashes,
        "a process logged a bug": fleet.bugs,
    }
    figures = {
        "forwarded": len(arrived),
        "rows": len(rows),
        "endings": collections.Counter(row[3] for row in rows),
        "billMicros": providers.bill_picos // PICOS_PER_MICRO,
        "ledgerMicros": sum(row[2] for row in rows) * _PICOS_PER_NANO // PICOS_PER_MICRO,
        "fullestCapPercent": max(
            (bill * 10_000 // (cap.micros * PICOS_PER_MICRO) / 100 for cap, bill in bills.items()), default=0
        ),
        "capsReached": collections.Counter(f"{cap.kind}, {cap.period}" for cap in bills if cap.refusals),
    }
    return figures, {promise: cases for promise, cases in broken.items() if cases}


def _bills(fleet, arrived, rows):
    """Each cap's bill. It only grows, so its end tells all but what a raise has hidden."""
    bills = {cap: cap.bill_picos for sent in arrived.values() for cap in sent.caps}
    if fleet.postgres:  # A node's clock must not move a window. On SQLite that clock is the only one.
        return bills
    windowed = collections.defaultdict(list)
    for number, at, _, _ in rows:
        for cap in arrived[number].caps if number in arrived else ():
            if cap.period != "total":
                windowed[cap].append((at, arrived[number].picos))
    return bills | {cap: cap.fullest_window(calls, fleet.zone) for cap, calls in windowed.items()}
