"""Lists that go newest first, a page at a time."""

from collections.abc import Sequence
from typing import Any, Protocol

from msgspec import Struct

from brake.ledger.store import Row, Tx

Condition = tuple[str, Sequence[Any]]
"""SQL, with its parameters."""


class Page(Protocol):
    @property
    def limit(self) -> int: ...

    @property
    def cursor(self) -> str | None: ...


class Batch(Struct):
    """A page that Brake itself asks for."""

    limit: int
    cursor: str | None = None


def all_of(conditions: Sequence[Condition]) -> Condition:
    where = " AND ".join(f"({condition})" for condition, _ in conditions) or "1 = 1"
    return where, [value for _, values in conditions for value in values]


def page(
    tx: Tx, columns: str, table: str, time: str, conditions: Sequence[Condition], asked: Page, key: str = "id"
) -> tuple[list[Row], str | None]:
    """The rows that meet every condition, and the cursor of the next page if there is one."""
    if asked.cursor:
        at, _, last = asked.cursor.partition(".")
        conditions = [*conditions, (f"{time} <= ? AND ({time} < ? OR {key} < ?)", (int(at), int(at), last))]
    where, parameters = all_of(conditions)
    order = f"ORDER BY {time} DESC, {key} DESC LIMIT ?"
    query = f"SELECT {time}, {key}, {columns} FROM {table} WHERE {where} {order}"
    rows = tx.rows(query, (*parameters, asked.limit + 1))
    cursor = "{}.{}".format(*rows[asked.limit - 1]) if len(rows) > asked.limit else None
    return [row[2:] for row in rows[: asked.limit]], cursor
