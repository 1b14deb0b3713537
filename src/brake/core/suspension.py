"""Keeps Ctrl-Z from stopping this process while one of its threads has the ledger's write lock.

A stopped process keeps its locks, so no other could write, and `brake kill` would fail. The stores make
every write inside `writing()`, and whatever stops the process does so inside `between_writes()`.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_entry = threading.Lock()
_ended = threading.Condition(threading.Lock())
_writes: list[None] = []


@contextmanager
def writing() -> Iterator[None]:
    """Any number of threads may be inside at once."""
    with _entry:
        _writes.append(None)
    try:
        yield
    finally:
        _writes.pop()
        if _entry.locked():
            with _ended:
                _ended.notify()


@contextmanager
def between_writes() -> Iterator[None]:
    """Waits for the writes that have begun, and keeps new ones out. The calling thread must not be in one."""
    with _entry:
        with _ended:
            _ended.wait_for(lambda: not _writes)
        yield
