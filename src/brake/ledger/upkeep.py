"""Owners, which are the processes that make holds, and the clearing of what has expired."""

from collections.abc import Collection

import msgspec
from msgspec import Struct

from brake.ledger import batch, rules, stops
from brake.ledger.settlement import Settlement
from brake.ledger.store import Store, Tx
from brake.windows import DAY, SECOND

_HOLDS_PER_BATCH = 500
_ALERTS_KEPT = 40 * DAY  # Longer than any window, as an old alert's row stops it from firing again.


class OwnerInfo(Struct, frozen=True):
    api_url: str = ""
    """Where a standing server's admin API listens. Empty for a session."""
    daily_override: int | None = None
    terms: dict[str, str] = {}
    """On a shared ledger: what decides this node's holds and is not in the ledger."""


def register(tx: Tx, owner: str, info: OwnerInfo) -> None:
    body = msgspec.json.encode(info).decode()
    tx.run("INSERT INTO owners VALUES (?, ?, ?) ON CONFLICT (id) DO NOTHING", (owner, tx.now, body))


def owners(tx: Tx) -> dict[str, OwnerInfo]:
    rows = tx.rows("SELECT id, info FROM owners")
    return {owner: msgspec.json.decode(info, type=OwnerInfo) for owner, info in rows}


def disagreements(nodes: Collection[OwnerInfo]) -> list[str]:
    found = []
    for name in sorted({name for node in nodes for name in node.terms}):
        values = sorted({node.terms[name] for node in nodes if name in node.terms})
        if len(values) > 1:
            found.append(f"The nodes of this ledger disagree about `{name}`: {' and '.join(values)}.")
    return found


def retire(tx: Tx, owner: str) -> None:
    """Charges in full what a process still held, as its calls may have been sent, and ends its session."""
    query = "SELECT id FROM holds WHERE owner = ? LIMIT ?"
    while held := tx.rows(query, (owner, _HOLDS_PER_BATCH)):
        batch.apply(tx, rules.current(tx), "", [Settlement(call_id, "lost") for (call_id,) in held], [])
    tx.run("UPDATE keys SET revoked = 1 WHERE revoked = 0 AND owner = ?", (owner,))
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
    tx.run("DELETE FROM streaks WHERE at < ?", (tx.now - DAY - 5 * window,))


def clear_history(tx: Tx) -> None:
    tx.run("DELETE FROM counters WHERE ends < ? AND calls = 0", (tx.now - DAY,))
    for table in ("alerts", "deliveries", "used_links"):
        tx.run(f"DELETE FROM {table} WHERE at < ?", (tx.now - _ALERTS_KEPT,))
    stops.prune(tx)
