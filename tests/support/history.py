"""Puts past calls into a ledger, by the same settlement that live calls go through."""

from dataclasses import dataclass

from msgspec.structs import astuple

from brake.core import ids
from brake.core.charges import Charge
from brake.core.scopes import Payer, pack
from brake.ledger import batch, rules, sql, totals
from brake.ledger.settlement import Settlement
from brake.ledger.stores.sqlite import SqliteStore

CLAUDE = Payer("anthropic", "claude")


@dataclass
class Past:
    at: int
    charge: Charge
    payer: Payer = CLAUDE
    ending: str = "complete"
    cut: bool = False
    subagent: str = ""


def record(ledger_path, calls):
    store = SqliteStore(ledger_path)
    with store.write() as tx:
        for call in calls:
            call_id, payer = ids.new_call_id(), call.payer
            names = (pack(payer.scopes()), *astuple(payer))
            tx.run(
                sql.insert(
                    "holds", ("id", "at", "amount", "open_ended", "model", "owner", "scopes", *totals.PAYER)
                ),
                (call_id, call.at, call.charge.cost, 0, "", "", *names),
            )
            tx.run("UPDATE holds SET subagent = ? WHERE id = ?", (call.subagent, call_id))
            settlement = Settlement(call_id, call.ending, call.charge, 200, call.cut)
            batch.apply(tx, rules.current(tx), "", [settlement], [])
        tx.run("DELETE FROM counters")  # These holds were never admitted. Counters are rebuilt on use.
    store.close()
