"""Keeps the secrets in this process from the child, which runs as the same user."""

import ctypes
import os
import sys
from collections.abc import Collection

PR_SET_DUMPABLE = 4
ENV_START_FIELD = 50  # Of /proc/PID/stat. The end of the environment is the next one.


def conceal(variables: Collection[str]) -> None:
    """On Linux, closes this process's memory to its user, and blanks `variables` in /proc for root too."""
    if sys.platform != "linux":
        return
    with open("/proc/self/stat", "rb") as file:
        fields = file.read().rpartition(b")")[2].split()  # From the third on: the second is free text.
    start, end = map(int, fields[ENV_START_FIELD - 3 : ENV_START_FIELD - 1])
    for entry in ctypes.string_at(start, end - start).split(b"\0"):
        name = os.fsdecode(entry.partition(b"=")[0])
        if name in variables:
            os.unsetenv(name)  # `os.environ` keeps its copy.
            ctypes.memset(start, 0, len(entry))
        start += len(entry) + 1
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
