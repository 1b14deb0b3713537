"""Notices when a SQLite ledger's files are deleted, replaced or overwritten under a process.

SQLite does not: it goes on with the files that it has open and the pages that it has cached, so the process
would enforce a ledger of its own, which no kill reaches.

A deleted or replaced file shows in its inode. An overwritten one shows in two numbers of the header: a random
id (`application_id`) that tells ledgers and their backups apart, and a count of writes (`user_version`) that
is lower in an earlier copy of the same file.
"""

import os
import struct
import time
from pathlib import Path

import apsw

_HEADER = struct.Struct(">16s44xi4xi")
_MAGIC = b"SQLite format 3\0"
_COUNT_EVERY_SECONDS = 0.1
_COUNT_WRAPS_AT = 2**31


class FileWatch:
    def __init__(self, path: Path, connection: apsw.Connection) -> None:
        """While `connection` or a later one stays open, SQLite itself removes none of the files."""
        names = (path, f"{connection.filename}-wal", f"{connection.filename}-shm")
        self._inodes = [(os.fsencode(name), os.stat(name).st_ino) for name in names]
        _, self._id, self._count = _header(connection)
        self._count_due = 0.0

    def moved(self) -> str:
        """Which file is no longer in its place, if any."""
        for name, inode in self._inodes:
            try:
                if os.stat(name).st_ino == inode:
                    continue
            except (FileNotFoundError, NotADirectoryError):
                pass
            except OSError as error:
                return f"{os.fsdecode(name)} became unreadable ({error.strerror})"
            return f"{os.fsdecode(name)} was deleted, moved or replaced"
        return ""

    def overwritten(self, connection: apsw.Connection) -> bool:
        seen = self._count  # Before the header, as another thread may see a later count meanwhile.
        magic, ledger_id, count = _header(connection)
        went_back = (count - seen) % _COUNT_WRAPS_AT > _COUNT_WRAPS_AT // 2
        if magic != _MAGIC or ledger_id != self._id or went_back:
            return True
        self._count = count
        return False

    def count_write(self, cursor: apsw.Cursor) -> None:
        """Call it before a commit. Counting costs a page, so a busy process counts only some."""
        if (now := time.monotonic()) >= self._count_due:
            self._count_due = now + _COUNT_EVERY_SECONDS
            count = cursor.execute("PRAGMA user_version").get
            cursor.execute(f"PRAGMA user_version = {(count + 1) % _COUNT_WRAPS_AT}", can_cache=False)


def give_new_id(connection: apsw.Connection) -> None:
    connection.pragma("application_id", int.from_bytes(os.urandom(4), signed=True))


def processes_using(path: Path) -> list[str]:
    """The other processes that have a file open, as far as this user may see them."""
    import psutil

    real = os.path.realpath(path)
    return [
        f"pid {process.pid}, {process.info['name']}"
        for process in psutil.process_iter(["name", "open_files"])
        if process.pid != os.getpid() and any(file.path == real for file in process.info["open_files"] or ())
    ]


def _header(connection: apsw.Connection) -> tuple[bytes, int, int]:
    # Through SQLite's own descriptor: to close another would drop every lock of this process on the file.
    magic, count, ledger_id = _HEADER.unpack(
        connection.read("main", 0, 0, _HEADER.size)[1].ljust(_HEADER.size)
    )
    return magic, ledger_id, count
