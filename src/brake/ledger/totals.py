"""Sums of the call rows by the quarter hour. They outlive pruned rows, and reports read only these.

`totals` has few rows for each slot however busy it was. `payer_totals` adds sessions and keys.
"""

from operator import add

from brake.core.charges import Charge
from brake.core.scopes import Payer, sql_filter
from brake.core.windows import SLOT
from brake.ledger.store import Tx, marks, scalar

SUMS = (
    "requests",
    "cost",
    "saved",
    "input_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "output_tokens",
)
KEYS = {
    "totals": ("slot", "model", "provider", "agent"),
    "payer_totals": ("slot", "model", "provider", "agent", "session", "key_id", "parent_id"),
}
_UPSERTS = {
    table: f"INSERT INTO {table} VALUES ({marks(len(key) + len(SUMS))}) ON CONFLICT ({', '.join(key)}) "
    f"DO UPDATE SET {', '.join(f'{name} = {table}.{name} + excluded.{name}' for name in SUMS)}"
    for table, key in KEYS.items()
}


def usage(charge: Charge) -> tuple[int, ...]:
    """In the order of the usage columns."""
    return (
        charge.cost,
        charge.saved,
        charge.input_tokens,
        charge.cache_read_tokens,
        charge.cache_write_tokens,
        charge.output_tokens,
    )


class Additions:
    """What one transaction adds to the totals."""

    def __init__(self) -> None:
        self._sums: dict[tuple[int, str, Payer], tuple[int, ...]] = {}

    def add(self, at: int, model: str, payer: Payer, sums: tuple[int, ...]) -> None:
        key = (at - at % SLOT, model, payer)
        earlier = self._sums.get(key)
        self._sums[key] = sums if earlier is None else tuple(map(add, earlier, sums))

    def write(self, tx: Tx) -> None:
        coarse, fine = [], []
        for (slot, model, payer), sums in self._sums.items():
            key = (slot, model, payer.provider, payer.agent)
            coarse.append((*key, *sums))
            fine.append((*key, payer.session, payer.key_id, payer.parent_id, *sums))
        tx.many(_UPSERTS["totals"], coarse)
        tx.many(_UPSERTS["payer_totals"], fine)


def has_calls(tx: Tx, scope: str) -> bool:
    condition, names = sql_filter(scope)
    return any(
        tx.rows(f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1", names)
        for table in ("holds", table_for(scope))
    )


def table_for(scope: str) -> str:
    return "payer_totals" if scope.startswith(("sess:", "key:")) else "totals"


def spent(tx: Tx, scope: str, start: int, end: int) -> int:
    table = table_for(scope)
    condition, names = sql_filter(scope)
    # The unary plus keeps the planner on a scope's own index, rather than on a span of slots.
    slot = "+slot" if table == "payer_totals" else "slot"
    query = f"SELECT SUM(cost) FROM {table} WHERE {condition} AND {slot} >= ? AND {slot} < ?"
    return scalar(tx, query, (*names, start, end))


def of_session(tx: Tx, session: str) -> tuple[int, int]:
    """What a session has spent in all, and its number of calls."""
    query = "SELECT SUM(cost), SUM(requests) FROM payer_totals WHERE session = ?"
    cost, calls = tx.rows(query, (session,))[0]
    return int(cost or 0), int(calls or 0)
