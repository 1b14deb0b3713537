"""Admin and viewer tokens, and the dashboard's tickets. Only a token's digest is stored."""

from typing import NamedTuple

from brake.core import ids
from brake.ledger.queries.paging import Page, page
from brake.ledger.store import Tx


class Token(NamedTuple):
    id: str
    name: str
    role: str
    created_at: int
    expires_at: int


_COLUMNS = ", ".join(Token._fields)


def add(tx: Tx, token: Token, secret: str) -> None:
    tx.run(f"INSERT INTO tokens ({_COLUMNS}, digest) VALUES (?, ?, ?, ?, ?, ?)", (*token, ids.digest(secret)))


def by_secret(tx: Tx, secret: str) -> Token | None:
    """None if it is unknown or has expired."""
    query = f"SELECT {_COLUMNS} FROM tokens WHERE digest = ? AND expires_at > ?"
    return next((Token(*row) for row in tx.rows(query, (ids.digest(secret), tx.now))), None)


def name_of(tx: Tx, token_id: str) -> str | None:
    return next((name for (name,) in tx.rows("SELECT name FROM tokens WHERE id = ?", (token_id,))), None)


def newest(tx: Tx, asked: Page) -> tuple[list[Token], str | None]:
    rows, cursor = page(tx, _COLUMNS, "tokens", "created_at", [], asked)
    return [Token(*row) for row in rows], cursor


def remove(tx: Tx, token_id: str) -> bool:
    """False if there was none."""
    return bool(tx.rows("DELETE FROM tokens WHERE id = ? RETURNING id", (token_id,)))


def remove_expired(tx: Tx, name: str) -> None:
    tx.run("DELETE FROM tokens WHERE name = ? AND expires_at <= ?", (name, tx.now))
