"""The limit on open files. Each call needs two, and macOS starts a process with 256."""

import resource
from contextlib import suppress

# The most that Linux allows by default, and the most that macOS does, whose hard limit reads as unlimited.
_WANTED = (1_048_576, 10_240)


def raise_limit() -> None:
    """Takes as many as the system gives. Processes that are started afterwards inherit the new limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _WANTED:
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if soft == resource.RLIM_INFINITY or soft >= allowed:
            return
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
            return
