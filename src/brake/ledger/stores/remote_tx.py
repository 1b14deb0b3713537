"""A transaction on a connection where each wait costs a round trip."""

from collections.abc import Iterable, Sequence
from typing import Any

from brake.ledger.store import Query, Row
from brake.ledger.stores.pipeline import Pipeline


class RemoteTx:
    def __init__(self, pipeline: Pipeline, now: int, fetched: Iterable[tuple[Query, list[Row]]]) -> None:
        self.now = now
        self._pipeline = pipeline
        self._fetched = {_key(*query): rows for query, rows in fetched}

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        """A query that is repeated, with no write in between, is sent once."""
        if not sql.startswith("SELECT"):
            self._fetched.clear()
            return self._pipeline.rows(sql, parameters)
        self.expect([(sql, parameters)])
        return list(self._fetched[_key(sql, parameters)])

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        self._fetched.clear()
        self._pipeline.run(sql, parameters)

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        for row in rows:
            self.run(sql, row)

    def expect(self, queries: Iterable[Query]) -> None:
        # Subtracting `keys()` would walk all that was fetched, at each of a report's thousands of queries.
        if missing := list({_key(*query) for query in queries}.difference(self._fetched)):
            self._fetched.update(zip(missing, self._pipeline.answers(missing), strict=True))


def _key(sql: str, parameters: Sequence[Any]) -> tuple[str, tuple[Any, ...]]:
    return sql, tuple(parameters)
