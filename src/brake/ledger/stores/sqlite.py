"""The SQLite store: one file in WAL mode, shared by all of a user's Brake processes.

A commit reaches the operating system at once, so it survives `kill -9`; `keep_alive` takes it to the disk.
An owner's lease is a lock on a file of its own. The kernel drops it when the process dies, and never
because the process is slow or the laptop slept.

apsw brings its own SQLite. Never import `sqlite3` too: two copies in a process break each other's locks.
"""

import fcntl
import os
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import apsw

from brake.core import paths, suspension
from brake.core.errors import BrakeError, unavailable
from brake.core.windows import now_ms
from brake.ledger import upgrade
from brake.ledger.store import Busy, Clock, LedgerLost, Query, Row, Tx, Unstorable, format_changed
from brake.ledger.stores.sqlite_files import FileWatch, give_new_id, processes_using

LOCK_WAIT_SECONDS = 4.0
_PEEK_SECONDS = 0.1

# A transaction's first statements. The query takes its snapshot.
_READ = "BEGIN; SELECT version FROM meta"
_WRITE = "BEGIN IMMEDIATE; SELECT version FROM meta"
_READ_ANY_FORMAT = "BEGIN; SELECT 1 FROM sqlite_master LIMIT 1"
# `keep_alive` does the slow part of checkpoints; the automatic one only restarts the log.
_SETTINGS = "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 16000"
_REFUSED_VALUES = (apsw.ConstraintError, apsw.MismatchError, apsw.TooBigError)


class _Tx:
    def __init__(self, cursor: apsw.Cursor, now: int) -> None:
        self._cursor = cursor
        self.now = now

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return self._cursor.execute(sql, parameters).fetchall()

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        self._cursor.execute(sql, parameters).fetchall()

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._cursor.executemany(sql, list(rows)).fetchall()

    def expect(self, queries: Iterable[Query]) -> None:
        """There is no round trip to save."""


class SqliteStore:
    local = True
    has_meta = "SELECT 1 FROM sqlite_master WHERE name = 'meta'"
    keyed = " WITHOUT ROWID"

    def __init__(self, path: Path, clock: Clock = now_ms, migrate: bool = True) -> None:
        """Without `migrate`, the ledger stays in the format that it has."""
        self.path = path
        self._clock = clock
        self._cursors: dict[int, apsw.Cursor] = {}  # Each thread has a connection of its own.
        self._leases: dict[str, int] = {}
        self._watch: FileWatch | None = None  # There is none until the ledger is open.
        self._lost = ""
        try:
            paths.make_private_dir(path.parent)
            if not path.exists():
                path.touch(mode=0o600)
            self.format = upgrade.open_format(self, migrate)
            # A ledger that was restored from a dump is not in WAL mode yet. The query opens the log.
            cursor = self._cursor()
            _when_free(cursor, f"PRAGMA journal_mode = WAL; {self.has_meta}", LOCK_WAIT_SECONDS)
            self._watch = FileWatch(path, cursor.connection)
        except (OSError, apsw.Error) as error:
            raise self._fault(error) from None
        finally:
            if self._watch is None:
                self.close()

    def read(self, expected: Iterable[Query] = ()) -> AbstractContextManager[Tx]:
        return self._transaction(_READ if self._watch else _READ_ANY_FORMAT, LOCK_WAIT_SECONDS)

    def write(self, wait: bool = True, expected: Iterable[Query] = ()) -> AbstractContextManager[Tx]:
        return self._transaction(_WRITE, LOCK_WAIT_SECONDS if wait else 0)

    def keep_alive(self, owner: str) -> None:
        try:
            if owner not in self._leases:
                paths.make_private_dir(self._lease_file(owner).parent)
                self._leases[owner] = os.open(self._lease_file(owner), os.O_CREAT | os.O_RDWR, 0o600)
                fcntl.flock(self._leases[owner], fcntl.LOCK_EX)
            # It is busy while another process makes the same checkpoint.
            with suspension.writing(), suppress(apsw.BusyError):
                self._cursor().connection.wal_checkpoint("main")
            self._cursor()  # The watch learns the header that the checkpoint wrote.
        except (OSError, apsw.Error) as error:
            raise self._fault(error) from None

    def dead_owners(self, tx: Tx) -> list[str]:
        return [owner for (owner,) in tx.rows("SELECT id FROM owners") if not self._alive(owner)]

    def forget(self, owner: str) -> None:
        self._lease_file(owner).unlink(missing_ok=True)
        if owner in self._leases:
            os.close(self._leases.pop(owner))

    def close(self) -> None:
        if self._watch and self._cursors:
            with suppress(LedgerLost, apsw.Error):  # A lost ledger is closed without a checkpoint.
                self._cursor()
        self._disconnect()
        while self._leases:
            os.close(self._leases.popitem()[1])

    def backup(self, destination: Path) -> None:
        """Copies a snapshot of the ledger into a file that exists and is empty."""
        with self.read(), closing(apsw.Connection(str(destination))) as copy:
            with copy.backup("main", self._cursor().connection, "main") as copying:
                copying.step()
            give_new_id(copy)

    def peek(self) -> AbstractContextManager[Tx]:
        return self._transaction(_READ_ANY_FORMAT, _PEEK_SECONDS)

    @contextmanager
    def upgrade_turn(self) -> Iterator[None]:
        self._disconnect()  # A connection of a process that waits would block the one whose turn it is.
        with open(os.open(self.path.with_name("upgrade.lock"), os.O_CREAT | os.O_RDWR, 0o600)) as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Busy from None
            yield

    @contextmanager
    def migration(self) -> Iterator[Tx]:
        """Every connection has a shared lock on the file, so an exclusive lock shows that none is left."""
        self._disconnect()
        with closing(self._sole_connection()) as connection:
            cursor = connection.cursor()
            yield _Tx(cursor, self._clock())
            give_new_id(connection)
            cursor.execute("COMMIT")

    def whereabouts(self, tx: Tx, owner: str) -> str:
        return " or ".join(processes_using(self._lease_file(owner))) or "pid unknown"

    def _sole_connection(self) -> apsw.Connection:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while time.monotonic() < deadline:
            connection = self._connect()
            try:
                opening = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; BEGIN EXCLUSIVE"
                connection.execute(opening).fetchall()
                return connection
            except apsw.BusyError:
                connection.close()
                time.sleep(0.01)
        users = [f"a program that has it open ({process})" for process in processes_using(self.path)]
        raise upgrade.UpgradeBlocked(users or [f"a program that has {self.path} open"])

    @contextmanager
    def _transaction(self, opening: str, patience: float) -> Iterator[Tx]:
        try:
            cursor = self._cursor(patience)
            connection, watch = cursor.connection, self._watch
            with suspension.writing() if opening is _WRITE else nullcontext():
                try:
                    found = _when_free(cursor, opening, patience)
                    if watch and found != [(self.format,)]:
                        raise self._lose(format_changed(self.format, found[0][0] if found else 0))
                    changes = connection.total_changes()
                    yield _Tx(cursor, self._clock())
                    if watch and connection.total_changes() != changes:
                        watch.count_write(cursor)
                    cursor.execute("COMMIT")
                finally:
                    if connection.in_transaction:
                        cursor.execute("ROLLBACK")
        except apsw.Error as error:
            if isinstance(error, apsw.BusyError) and patience < LOCK_WAIT_SECONDS:
                raise Busy from None
            raise self._fault(error) from None

    def _cursor(self, patience: float = LOCK_WAIT_SECONDS) -> apsw.Cursor:
        """This thread's, once the files are seen to be the ones that were opened."""
        if self._lost:
            raise LedgerLost(self._lost)
        if self._watch and (change := self._watch.moved()):
            raise self._swapped(change)
        thread = threading.get_ident()
        known = self._cursors.get(thread)
        cursor = known or self._connect().cursor()
        if self._watch and self._watch.overwritten(cursor.connection):
            raise self._swapped(f"{self.path} was overwritten")
        if known is None:
            try:
                _when_free(cursor, _SETTINGS, patience)
            except apsw.Error:
                cursor.connection.close()
                raise
            self._cursors[thread] = cursor
        return cursor

    def _connect(self) -> apsw.Connection:
        return apsw.Connection(str(self.path), apsw.SQLITE_OPEN_READWRITE, statementcachesize=256)

    def _disconnect(self) -> None:
        while self._cursors:
            self._cursors.popitem()[1].connection.close()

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
        if isinstance(error, apsw.CorruptError | apsw.NotADBError):
            return self._lose(
                f"the ledger {self.path} cannot be used: it is damaged ({error}). Stop every Brake process, "
                "then restore a backup, or move the file away to start an empty ledger."
            )
        if isinstance(error, _REFUSED_VALUES) or str(error) == "integer overflow":
            return Unstorable(str(error))
        cause = error.strerror if isinstance(error, OSError) else error
        return unavailable(f"the ledger {self.path} cannot be used: {cause}.")

    def _swapped(self, change: str) -> LedgerLost:
        return self._lose(
            f"the ledger's file {change} while Brake was using it. "
            "Stop every Brake process, run `brake verify`, and restart Brake."
        )

    def _lose(self, cause: str) -> LedgerLost:
        self._lost = self._lost or cause
        # To close a connection would copy this process's log into whatever file is there now.
        for cursor in list(self._cursors.values()):
            with suppress(apsw.Error):
                cursor.connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        return LedgerLost(self._lost)


def _when_free(cursor: apsw.Cursor, statements: str, patience: float) -> list[Row]:
    """SQLite's own wait backs off to 100 ms, and so can starve behind a busy proxy."""
    deadline = time.monotonic() + patience
    while True:
        try:
            return cursor.execute(statements).fetchall()
        except apsw.BusyError:
            if cursor.connection.in_transaction:
                cursor.execute("ROLLBACK")
            if time.monotonic() >= deadline:
                raise
        time.sleep(0.001)
