"""Lists of keys."""

from brake.ledger.keys import COLUMNS, Key
from brake.ledger.queries.paging import Page, page
from brake.ledger.store import Tx


def without_sessions(tx: Tx, asked: Page) -> tuple[list[Key], str | None]:
    rows, cursor = page(tx, COLUMNS, "keys", "created_at", [("session = ''", ())], asked)
    return [Key(*row) for row in rows], cursor
