"""The seam between the ledger and its database."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any, Protocol

from brake.core.errors import BrakeError

Row = tuple[Any, ...]
Query = tuple[str, Sequence[Any]]
"""A SELECT and its parameters."""
Clock = Callable[[], int]

_VALUES_PER_QUERY = 500


class Busy(Exception):
    """Another transaction has the write lock. Nothing was done."""


class LedgerLost(BrakeError):
    """The ledger was damaged, swapped or upgraded under this process, which no kill can reach any more.

    The fault lasts: every later transaction of the store raises it too, until the process is restarted.
    """

    def __init__(self, cause: str) -> None:
        # The way on is in the message, as that is all that most agents show.
        super().__init__("budget_unavailable", f"brake: {cause}")


class Unstorable(BrakeError):
    """The database works, but refuses a value of this transaction, and would refuse it again."""

    def __init__(self, cause: str) -> None:
        super().__init__("budget_unavailable", f"brake: the ledger cannot store this: {cause}.")


class Tx(Protocol):
    """One transaction. Parameters are written `?`."""

    now: int
    """The store's clock when the transaction began."""

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]: ...

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> None: ...

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    def expect(self, queries: Iterable[Query]) -> None:
        """Names queries that `rows` is about to be given, so that a remote store can send them together.

        It never changes an answer: what was fetched early is dropped at the transaction's next write.
        A local store does not even look at them, so pass a generator.
        """


class Store(Protocol):
    """Any thread may use a store. A fault of the database raises BrakeError `budget_unavailable`."""

    local: bool
    """The database is a file on this machine, so `write(wait=False)` is quick enough for an event loop."""
    format: int
    """Of the ledger when it was opened. A transaction that finds another raises LedgerLost."""

    def read(self, expected: Iterable[Query] = ()) -> AbstractContextManager[Tx]:
        """A consistent snapshot, which holds up no writer.

        `expected` is as for `Tx.expect`, and goes in the round trip that begins the transaction.
        """

    def write(self, wait: bool = True, expected: Iterable[Query] = ()) -> AbstractContextManager[Tx]:
        """The only writer across all processes. Without `wait`, it may raise Busy in place of blocking."""

    def keep_alive(self, owner: str) -> None:
        """Renews the lease on an owner's holds, and puts what is committed on disk. Called often."""

    def dead_owners(self, tx: Tx) -> list[str]:
        """The rows of `owners` whose process has gone."""

    def forget(self, owner: str) -> None:
        """Drops the lease of an owner that has no row any more."""

    def close(self) -> None: ...


def format_changed(opened: int, found: int) -> str:
    """The cause of a `LedgerLost`."""
    if found > opened:
        return f"a newer Brake has upgraded the ledger to format {found}. Upgrade this Brake, and restart it."
    return f"the ledger has gone back to format {found} while Brake was using it. Restart Brake."


def marks(count: int) -> str:
    """PostgreSQL has no empty list, and `IN (NULL)` matches nothing."""
    return ",".join("?" * count) or "NULL"


def among(sql: str, values: Iterable[str], *after: Any) -> Iterator[Query]:
    """Queries for a set of any size, whose place in `sql` is `{}`. The same set gives the same queries."""
    ordered = sorted(values)
    for start in range(0, len(ordered), _VALUES_PER_QUERY):
        some = ordered[start : start + _VALUES_PER_QUERY]
        yield _with_marks(sql, len(some)), (*some, *after)


@lru_cache(maxsize=1024)
def _with_marks(sql: str, count: int) -> str:
    return sql.format(marks(count))


def all_rows(tx: Tx, queries: Iterable[Query]) -> list[Row]:
    rows = []
    for query in queries:
        rows += tx.rows(*query)
    return rows


def scalar(tx: Tx, sql: str, parameters: Sequence[Any] = ()) -> int:
    """A count or a sum, where no rows make 0."""
    rows = tx.rows(sql, parameters)
    return int(rows[0][0] or 0) if rows else 0
