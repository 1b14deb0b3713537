"""Reads the record of who changed what."""

from typing import NamedTuple

from brake.ledger.queries.paging import Page, page
from brake.ledger.store import Tx


class Entry(NamedTuple):
    id: str
    at: int
    actor: str
    action: str
    target: str
    detail: str
    """JSON."""


def newest(tx: Tx, asked: Page) -> tuple[list[Entry], str | None]:
    rows, cursor = page(tx, ", ".join(Entry._fields), "audit", "at", [], asked)
    return [Entry(*row) for row in rows], cursor
