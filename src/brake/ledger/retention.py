"""Prunes old call rows. Their totals stay, so caps and reports of spend forget nothing."""

import time

from brake.core.windows import DAY, SLOT
from brake.ledger.store import Store, Tx, scalar

ROWS_PER_TRANSACTION = 500
_TRANSACTIONS_PER_RUN = 50
_REST_SECONDS = 0.02  # Between transactions, so that calls get the lock.
_MARK = "pruned"


def pruned_before(tx: Tx) -> int:
    """The start of the first slot that still has all its rows."""
    return scalar(tx, "SELECT edited_at FROM documents WHERE name = ?", (_MARK,))


def prune(store: Store, days: int | None) -> None:
    """Does a bounded share of the work. None keeps every row."""
    if days is None:
        return
    for _ in range(_TRANSACTIONS_PER_RUN):
        with store.read() as tx:
            before = (tx.now - days * DAY) // SLOT * SLOT
            if not tx.rows("SELECT 1 FROM calls WHERE at < ? LIMIT 1", (before,)):
                return
        with store.write() as tx:
            # Not `policy.put`, which would make every node price its calls afresh.
            tx.run(
                "INSERT INTO documents (name, body, edited_at) VALUES (?, 'null', ?) "
                "ON CONFLICT (name) DO UPDATE SET edited_at = excluded.edited_at",
                (_MARK, max(before, pruned_before(tx))),
            )
            tx.run(
                "DELETE FROM calls WHERE id IN (SELECT id FROM calls WHERE at < ? ORDER BY at LIMIT ?)",
                (before, ROWS_PER_TRANSACTION),
            )
        time.sleep(_REST_SECONDS)
