"""Tells whether this process runs inside a `brake session`, where an agent must not loosen its own caps.

An agent can clear its environment, so the process's ancestors count too: a session leaves a mark named
after its process id. This stops an agent that tries the CLI, not one that edits Brake's files.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from brake import paths


def _marks() -> Path:
    return paths.data_dir() / "sessions"


@contextmanager
def mark() -> Iterator[None]:
    """Marks this process as a session's while its child runs."""
    import psutil

    paths.make_private_dir(paths.data_dir())
    path = _marks() / str(os.getpid())
    paths.write_private(path, _identity(psutil.Process().create_time()))
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def in_session() -> bool:
    if os.environ.get("BRAKE_SESSION"):
        return True
    marked = {path.name: path for path in _marks().glob("[0-9]*")}
    if not marked:
        return False
    import psutil

    for ancestor in psutil.Process().parents():
        with suppress(KeyError, FileNotFoundError, psutil.NoSuchProcess):
            if marked[str(ancestor.pid)].read_text() == _identity(ancestor.create_time()):
                return True
    return False


def _identity(created: float) -> str:
    """Tells a process from a later one with its id. On Linux, start times move when the clock is set."""
    import psutil

    return f"{created - psutil.boot_time() if psutil.LINUX else created:.2f}"
