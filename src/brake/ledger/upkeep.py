"""Processes joining and leaving the ledger, and the clearing of what has expired."""

import msgspec

from brake.core.windows import DAY, SECOND
from brake.ledger import keys, quotas, rules, stops
from brake.ledger.loops import STUCK_WINDOWS
from brake.ledger.owners import OwnerInfo
from brake.ledger.store import Store, Tx

_HOLDS_PER_BATCH = 500
_ALERTS_KEPT = 40 * DAY  # Longer than any window, as an old alert's row stops it from firing again.


def register(tx: Tx, owner: str, info: OwnerInfo) -> None:
    body = msgspec.json.encode(info).decode()
    if info.daily_override is not None and not tx.rows("SELECT 1 FROM owners WHERE id = ?", (owner,)):
        rules.changed(tx)
    tx.run(
        "INSERT INTO owners (id, seen_at, info) VALUES (?, ?, ?) ON CONFLICT (id) DO NOTHING",
        (owner, tx.now, body),
    )


def retire(tx: Tx, owner: str) -> None:
    """Charges in full what a process still held, as its calls may have been sent, and ends its session."""
    # Every command loads this module, and few have a process to retire.
    from brake.ledger import batch
    from brake.ledger.settlement import Settlement

    query = "SELECT id FROM holds WHERE owner = ? LIMIT ?"
    while held := tx.rows(query, (owner, _HOLDS_PER_BATCH)):
        batch.apply(tx, rules.current(tx), "", [Settlement(call_id, "lost") for (call_id,) in held], [])
    keys.revoke_owned(tx, owner)
    tx.run("DELETE FROM owners WHERE id = ?", (owner,))
    rules.changed(tx)


def reap(store: Store) -> None:
    with store.read() as tx:
        if not store.dead_owners(tx):
            return
    with store.write() as tx:
        dead = store.dead_owners(tx)
        for owner in dead:
            retire(tx, owner)
    for owner in dead:
        store.forget(owner)


def clear_loops(tx: Tx) -> None:
    window = (rules.current(tx).policy.org.loop.window_sec or 0) * SECOND
    tx.run("DELETE FROM repeats WHERE ends <= ?", (tx.now,))
    tx.run("DELETE FROM circuits WHERE ends <= ?", (tx.now,))
    tx.run("DELETE FROM streaks WHERE at < ?", (tx.now - DAY - STUCK_WINDOWS * window,))


def clear_history(tx: Tx) -> None:
    tx.run("DELETE FROM counters WHERE ends < ? AND calls = 0", (tx.now - DAY,))
    for table in ("alerts", "deliveries", "used_links"):
        tx.run(f"DELETE FROM {table} WHERE at < ?", (tx.now - _ALERTS_KEPT,))
    stops.prune(tx)
    quotas.prune(tx)
