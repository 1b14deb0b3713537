"""Lists that go newest first, a page at a time."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta

from brake.admin.operation import Input, PageSize
from brake.ledger.store import Row, Tx

Cursor = Annotated[str, Meta(pattern=r"^[0-9]{1,15}\.[A-Za-z0-9_]{1,40}$(?!\n)")]


class Paged(Input):
    limit: PageSize = 100
    cursor: Cursor | None = None
    """The `nextCursor` of the page before."""


def page(
    tx: Tx, columns: str, table: str, time: str, conditions: Sequence[tuple[str, Sequence[Any]]], asked: Paged
) -> tuple[list[Row], str | None]:
    """The rows that meet every condition, and the cursor of the next page if there is one."""
    if asked.cursor:
        at, _, row_id = asked.cursor.partition(".")
        conditions = [*conditions, (f"{time} <= ? AND ({time} < ? OR id < ?)", (int(at), int(at), row_id))]
    where = " AND ".join(f"({condition})" for condition, _ in conditions) or "1 = 1"
    parameters = [value for _, values in conditions for value in values]
    query = f"SELECT {time}, id, {columns} FROM {table} WHERE {where} ORDER BY {time} DESC, id DESC LIMIT ?"
    rows = tx.rows(query, (*parameters, asked.limit + 1))
    cursor = "{}.{}".format(*rows[asked.limit - 1]) if len(rows) > asked.limit else None
    return [row[2:] for row in rows[: asked.limit]], cursor
