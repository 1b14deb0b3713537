"""Builds the statements that several tables share, always with named columns."""

from collections.abc import Sequence
from functools import lru_cache

from brake.ledger.bounds import CEILING
from brake.ledger.store import Row, Tx, marks

_ROWS_PER_STATEMENT = 16
_SPLIT = 2**30

FAMILY = """(WITH RECURSIVE family (session) AS (SELECT CAST(? AS TEXT) UNION ALL
    SELECT runs.session FROM runs JOIN family ON runs.parent = family.session AND runs.parent <> '')
    SELECT session FROM family)"""
"""The session that the parameter names, and its child sessions at any depth."""
MINTED = """(WITH RECURSIVE minted (id) AS (SELECT CAST(? AS TEXT) UNION ALL
    SELECT keys.id FROM keys JOIN minted ON keys.parent_id = minted.id AND keys.parent_id <> '')
    SELECT id FROM minted)"""
"""The key that the parameter names, and the keys of its sessions at any depth."""


def insert(table: str, columns: Sequence[str], rows: int = 1) -> str:
    values = ", ".join([f"({marks(len(columns))})"] * rows)
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES {values}"


def at_most_ceiling(value: str) -> str:
    return f"CASE WHEN {value} > {CEILING} THEN {CEILING} ELSE {value} END"


def money_sum(value: str) -> str:
    """A SUM that stops at CEILING. SQLite's fails past 64 bits, so high and low parts are summed apart."""
    high, low = f"SUM(({value}) / {_SPLIT})", f"SUM(({value}) % {_SPLIT})"
    return f"CASE WHEN {high} >= {CEILING // _SPLIT} THEN {CEILING} ELSE {high} * {_SPLIT} + {low} END"


def contains(column: str) -> str:
    """Whether a column holds the parameter. LIKE would take `_` for a wildcard, and ignore case on SQLite."""
    return f"REPLACE({column}, ?, '') <> {column}"


def integers(row: Row) -> list[int]:
    """A row of sums, where no rows make 0."""
    return [int(value or 0) for value in row]


class SumTable:
    """A table that rows are added into. Its sums stop at CEILING."""

    def __init__(
        self, name: str, key: Sequence[str], sums: Sequence[str], implied: Sequence[str] = ()
    ) -> None:
        """The `implied` columns follow from the key."""
        self.name = name
        self.labels = (*key, *implied)
        self.sums = tuple(sums)
        added = ", ".join(f"{each} = {at_most_ceiling(f'{name}.{each} + excluded.{each}')}" for each in sums)
        self.on_conflict = f" ON CONFLICT ({', '.join(key)}) DO UPDATE SET {added}"

    def add(self, tx: Tx, additions: dict[Row, tuple[int, ...]]) -> None:
        """`additions` has the sums to add for each row's labels."""
        rows = [labels + sums for labels, sums in additions.items()]
        for start in range(0, len(rows), _ROWS_PER_STATEMENT):
            some = rows[start : start + _ROWS_PER_STATEMENT]
            tx.run(_upsert(self, len(some)), sum(some, ()))


@lru_cache(maxsize=256)
def _upsert(table: SumTable, rows: int) -> str:
    return insert(table.name, table.labels + table.sums, rows) + table.on_conflict
