"""Holds the ledger and the caps against the provider's bill. The bill only grows, so its end tells all."""

import collections
import json

_PICOS_PER_MICRO, _PICOS_PER_NANO = 10**6, 10**3


def audit(fleet, provider, accounts):
    """Figures about the run, and the broken promises, each with its cases."""
    with fleet.store() as store, store.read() as tx:
        rows = tx.rows("SELECT session, cost, ending FROM calls")
        held = tx.rows("SELECT id FROM holds")
        held += tx.rows("SELECT scope FROM counters WHERE held <> 0 OR calls <> 0")
    row_counts = collections.Counter(name for name, _, _ in rows)
    charged = {name: cost * _PICOS_PER_NANO for name, cost, _ in rows}
    endings = {name: ending for name, _, ending in rows}
    bills, caps = collections.Counter(), {}
    for account in accounts:
        for scope, cap in ((account.key_id, account.cap_micros), (account.agent, account.agent_cap_micros)):
            bills[scope] += provider.bill_by_key[account.provider_key]
            caps[scope] = cap * _PICOS_PER_MICRO
    verified = fleet.brake.run("verify", "--json")
    broken = {
        "bill above a cap": [
            (scope, bill, caps[scope]) for scope, bill in bills.items() if bill > caps[scope]
        ],
        "forwarded twice": [name for name, times in provider.received.items() if times > 1],
        "not exactly one row": [name for name in provider.received if row_counts[name] != 1],
        "ledger below the bill": [
            (name, endings.get(name), charged.get(name), bill)
            for name, bill in provider.picos.items()
            if charged.get(name, 0) < bill
        ],
        "still held": held,
        "verify": json.loads(verified.stdout)["problems"] if verified.stdout else [verified.stderr],
        "node crashed": [node.crashes for node in fleet.nodes if node.crashes],
        "node logged a bug": [line for node in fleet.nodes for line in node.errors],
    }
    figures = {
        "forwarded": len(provider.received),
        "rows": len(rows),
        "endings": dict(collections.Counter(endings.values())),
        "billMicros": provider.bill_micros,
        "ledgerMicros": sum(charged.values()) // _PICOS_PER_MICRO,
        "capsOver90Percent": sum(bill * 10 > caps[scope] * 9 for scope, bill in bills.items()),
        "fullestCapPercent": max(bill * 10_000 // caps[scope] for scope, bill in bills.items()) / 100,
    }
    return figures, {promise: cases for promise, cases in broken.items() if cases}
