"""Lists of keys."""

from collections.abc import Iterable
from typing import NamedTuple

from brake.core.scopes import KEY, SESSION, Scope
from brake.ledger.keys import COLUMNS, Key
from brake.ledger.queries.paging import Page, page
from brake.ledger.store import Tx, all_rows, among

DEAD = "revoked = 1 OR expires_at <= ?"
"""A condition on a key, which takes the time."""


class Names(NamedTuple):
    key: str | None = None
    user: str | None = None


def names_key(scope: str, kind: str, condition: str = "1 = 1") -> str:
    """SQL for whether the column `scope` is of this kind, and names a key that meets the condition."""
    prefix, column = Scope(kind).text, {KEY: "id", SESSION: "session"}[kind]
    named = f"{scope} LIKE '{prefix}%' AND {column} = SUBSTR({scope}, {len(prefix) + 1})"
    return f"EXISTS (SELECT 1 FROM keys WHERE {named} AND ({condition}))"


def without_sessions(tx: Tx, asked: Page) -> tuple[list[Key], str | None]:
    rows, cursor = page(tx, COLUMNS, "keys", "created_at", [("session = ''", ())], asked)
    return [Key(*row) for row in rows], cursor


def names(tx: Tx, key_ids: Iterable[str]) -> dict[str, Names]:
    """What each of these keys is called, and whose it is."""
    rows = all_rows(tx, among("SELECT id, name, user_name FROM keys WHERE id IN ({})", set(key_ids) - {""}))
    return {key_id: Names(name, user or None) for key_id, name, user in rows}


def of_others(tx: Tx, key: Key) -> list[Key]:
    """The live keys besides this one and its user's, without those of sessions."""
    query = (
        f"SELECT {COLUMNS} FROM keys WHERE session = '' AND revoked = 0 AND expires_at > ? AND id <> ? "
        "AND (user_name = '' OR user_name <> ?)"
    )
    return [Key(*row) for row in tx.rows(query, (tx.now, key.id, key.user_name))]
