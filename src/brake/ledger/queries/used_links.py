"""The alert links that have been used, and what each did."""

from typing import NamedTuple

from brake.ledger import bounds
from brake.ledger.store import Tx


class Use(NamedTuple):
    at: int
    outcome: str
    """Empty for a use in the ledger's first format."""


def find(tx: Tx, link_id: str) -> Use | None:
    rows = tx.rows("SELECT at, outcome FROM used_links WHERE id = ?", (link_id,))
    return Use(*rows[0]) if rows else None


def add(tx: Tx, link_id: str, outcome: str) -> None:
    row = (link_id, tx.now, bounds.text(outcome, bounds.SENTENCE_BYTES))
    tx.run("INSERT INTO used_links (id, at, outcome) VALUES (?, ?, ?)", row)
