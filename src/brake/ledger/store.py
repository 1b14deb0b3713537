"""The seam between the ledger and its database."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from brake.core.errors import BrakeError

Row = tuple[Any, ...]
Clock = Callable[[], int]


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


class Store(Protocol):
    """Any thread may use a store. A fault of the database raises BrakeError `budget_unavailable`."""

    local: bool
    """The database is a file on this machine, so `write(wait=False)` is quick enough for an event loop."""
    format: int
    """Of the ledger when it was opened. A transaction that finds another raises LedgerLost."""

    def read(self) -> AbstractContextManager[Tx]:
        """A consistent snapshot, which holds up no writer."""

    def write(self, wait: bool = True) -> AbstractContextManager[Tx]:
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


def scalar(tx: Tx, sql: str, parameters: Sequence[Any] = ()) -> int:
    """A count or a sum, where no rows make 0."""
    rows = tx.rows(sql, parameters)
    return int(rows[0][0] or 0) if rows else 0
