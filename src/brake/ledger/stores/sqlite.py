"""The SQLite store: one file in WAL mode, shared by all of a user's Brake processes.

A commit reaches the operating system at once, so it survives `kill -9`; `keep_alive` takes it to the disk.
An owner's lease is a lock on a file of its own. The kernel drops it when the process dies, and never
because the process is slow or the laptop slept.
"""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

from brake.core import paths
from brake.core.errors import BrakeError, unavailable
from brake.core.windows import now_ms
from brake.ledger import migrations
from brake.ledger.store import Busy, Clock, Row, Tx

LOCK_WAIT_SECONDS = 4.0
_HAS_META = "SELECT 1 FROM sqlite_master WHERE name = 'meta'"


class _Tx:
    def __init__(self, connection: sqlite3.Connection, now: int) -> None:
        self._connection = connection
        self.now = now

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return self._connection.execute(sql, parameters).fetchall()

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        self._connection.execute(sql, parameters)

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._connection.executemany(sql, rows)


class SqliteStore:
    local = True

    def __init__(self, path: Path, clock: Clock = now_ms) -> None:
        self.path = path
        self._clock = clock
        self._connections: dict[int, sqlite3.Connection] = {}
        self._leases: dict[str, int] = {}
        try:
            paths.make_private_dir(path.parent)
            if not path.exists():
                path.touch(mode=0o600)
            self._inode = path.stat().st_ino
        except OSError as error:
            raise self._fault(error) from None
        with self.read() as tx:
            found = migrations.version(tx, _HAS_META)
        if found < migrations.LATEST:
            self._execute_when_free("PRAGMA journal_mode = WAL", LOCK_WAIT_SECONDS)
            with self.write() as tx:
                migrations.apply(tx, _HAS_META, " WITHOUT ROWID")

    def read(self) -> AbstractContextManager[Tx]:
        return self._transaction(("BEGIN", "SELECT 1 FROM sqlite_master LIMIT 1"), LOCK_WAIT_SECONDS)

    def write(self, wait: bool = True) -> AbstractContextManager[Tx]:
        return self._transaction(("BEGIN IMMEDIATE",), LOCK_WAIT_SECONDS if wait else 0)

    def keep_alive(self, owner: str) -> None:
        try:
            if owner not in self._leases:
                paths.make_private_dir(self._lease_file(owner).parent)
                self._leases[owner] = os.open(self._lease_file(owner), os.O_CREAT | os.O_RDWR, 0o600)
                fcntl.flock(self._leases[owner], fcntl.LOCK_EX)
            self._connection().execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        except (OSError, sqlite3.Error) as error:
            raise self._fault(error) from None

    def dead_owners(self, tx: Tx) -> list[str]:
        # Were the file replaced, this process would go on enforcing one that `brake kill` cannot reach.
        if not self.path.exists() or self.path.stat().st_ino != self._inode:
            self._inode = -1
            raise self._replaced()
        return [owner for (owner,) in tx.rows("SELECT id FROM owners") if not self._alive(owner)]

    def forget(self, owner: str) -> None:
        self._lease_file(owner).unlink(missing_ok=True)
        if owner in self._leases:
            os.close(self._leases.pop(owner))

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()
        while self._leases:
            os.close(self._leases.popitem()[1])

    def backup(self, destination: Path) -> None:
        """Copies a snapshot of the ledger into a file that exists and is empty."""
        with self.read(), closing(sqlite3.connect(destination)) as copy:
            self._connection().backup(copy)

    @contextmanager
    def _transaction(self, opening: tuple[str, ...], patience: float) -> Iterator[Tx]:
        if self._inode < 0:
            raise self._replaced()
        connection = self._connection()
        try:
            for statement in opening:
                self._execute_when_free(statement, patience)
            yield _Tx(connection, self._clock())
            connection.execute("COMMIT")
        except sqlite3.Error as error:
            raise self._fault(error) from None
        finally:
            if connection.in_transaction:
                connection.rollback()

    def _execute_when_free(self, statement: str, patience: float) -> None:
        """SQLite's own wait backs off to 100 ms, and so can starve behind a busy proxy."""
        deadline = time.monotonic() + patience
        while True:
            try:
                self._connection().execute(statement).fetchall()
                return
            except sqlite3.Error as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                    raise self._fault(error) from None
                if not patience:
                    raise Busy from None
                if time.monotonic() > deadline:
                    raise self._fault(error) from None
            time.sleep(0.001)

    def _connection(self) -> sqlite3.Connection:
        thread = threading.get_ident()
        if thread not in self._connections:
            try:
                connection = sqlite3.connect(
                    self.path, LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
                )
                # `keep_alive` does the slow part of checkpoints; the automatic one only restarts the log.
                connection.executescript(
                    "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 16000; PRAGMA busy_timeout = 0"
                )
            except sqlite3.Error as error:
                raise self._fault(error) from None
            self._connections[thread] = connection
        return self._connections[thread]

    def _lease_file(self, owner: str) -> Path:
        return self.path.parent / "leases" / owner

    def _alive(self, owner: str) -> bool:
        try:
            with self._lease_file(owner).open() as lease:
                fcntl.flock(lease, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return owner in self._leases
        except OSError:
            return True
        return False

    def _fault(self, error: Exception) -> BrakeError:
        cause = error.strerror if isinstance(error, OSError) else error
        return unavailable(f"the ledger {self.path} cannot be used: {cause}.")

    def _replaced(self) -> BrakeError:
        return unavailable("the ledger's file was moved or deleted; restart Brake.")
