"""The alert links that have been used."""

from brake.ledger.store import Tx


def has(tx: Tx, link_id: str) -> bool:
    return bool(tx.rows("SELECT 1 FROM used_links WHERE id = ?", (link_id,)))


def add(tx: Tx, link_id: str) -> bool:
    """False if it was already used."""
    query = "INSERT INTO used_links (id, at) VALUES (?, ?) ON CONFLICT (id) DO NOTHING RETURNING id"
    return bool(tx.rows(query, (link_id, tx.now)))
