"""Stored webhooks, and what became of the alerts for each destination."""

from typing import NamedTuple

from brake.ledger.queries.paging import Page, page
from brake.ledger.store import Tx


class Delivery(NamedTuple):
    alert_id: str
    type: str
    at: int
    due: int
    attempts: int
    tried_at: int
    ok: int
    status: int
    error: str


_DELIVERY = ", ".join(Delivery._fields)


def add(tx: Tx, webhook_id: str, created_at: int, body: str) -> None:
    tx.run("INSERT INTO webhooks (id, created_at, body) VALUES (?, ?, ?)", (webhook_id, created_at, body))


def bodies(tx: Tx) -> list[str]:
    """Newest first."""
    return [body for (body,) in tx.rows("SELECT body FROM webhooks ORDER BY created_at DESC, id")]


def remove(tx: Tx, webhook_id: str) -> None:
    """Its deliveries go too, sent or not."""
    tx.run("DELETE FROM webhooks WHERE id = ?", (webhook_id,))
    tx.run("DELETE FROM deliveries WHERE destination = ?", (webhook_id,))


def deliveries(tx: Tx, destination: str, asked: Page) -> tuple[list[Delivery], str | None]:
    rows, cursor = page(tx, _DELIVERY, "deliveries", "at", [("destination = ?", [destination])], asked)
    return [Delivery(*row) for row in rows], cursor


def last_delivery(tx: Tx, destination: str) -> Delivery | None:
    query = f"SELECT {_DELIVERY} FROM deliveries WHERE destination = ? ORDER BY at DESC, id DESC LIMIT 1"
    return next((Delivery(*row) for row in tx.rows(query, (destination,))), None)
