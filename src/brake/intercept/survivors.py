"""Finds the processes that still depend on a session's proxy port."""

import os
import sys
from contextlib import suppress

import psutil


def find(credential: str) -> list[int]:
    """This process's descendants, and whatever has the credential in its variables.

    Neither is enough alone. Some servers write their title over their variables, and a process manager that
    was already running starts programs that are not descendants.
    """
    found = {child.pid for child in psutil.Process().children(recursive=True) if is_alive(child)}
    found.update(pid for pid in psutil.pids() if _holds(pid, credential))
    return sorted(found - {os.getpid()})


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _holds(pid: int, credential: str) -> bool:
    with suppress(OSError, psutil.Error):
        # Every session's end waits for this, and psutil would parse each variable.
        if sys.platform == "linux":
            with open(f"/proc/{pid}/environ", "rb", buffering=0) as variables:
                return credential.encode() in variables.read()
        return any(credential in value for value in psutil.Process(pid).environ().values())
    return False
