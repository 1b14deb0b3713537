"""Lets Ctrl-C and Ctrl-Z reach Brake while the command is stopped.

The command may have the terminal in raw mode, where those keys are only bytes that nobody reads. A shell
may also have given the terminal to a process group of its own.
"""

import os
import termios
from collections.abc import Collection
from contextlib import suppress
from tty import LFLAG, OFLAG
from typing import Any

from brake.session.child import terminal


class Keyboard:
    def __init__(self) -> None:
        self._group = 0
        self._modes: list[Any] = []

    def borrow(self, pids: Collection[int]) -> None:
        """Does nothing unless this job, or one of `pids`, is in the foreground. It may be called again."""
        with suppress(OSError, termios.error), terminal() as tty:
            group = os.tcgetpgrp(tty)
            if group != os.getpgrp():
                if group not in _groups(pids):
                    return
                os.tcsetpgrp(tty, os.getpgrp())
                self._group = group
            modes = termios.tcgetattr(tty)
            self._modes = self._modes or list(modes)
            modes[LFLAG] |= termios.ISIG
            modes[OFLAG] |= termios.OPOST | termios.ONLCR  # For Brake's own lines.
            termios.tcsetattr(tty, termios.TCSANOW, modes)

    def give_back(self) -> None:
        with suppress(OSError, termios.error), terminal() as tty:
            if self._modes and os.tcgetpgrp(tty) == os.getpgrp():
                termios.tcsetattr(tty, termios.TCSANOW, self._modes)
                if self._group:
                    os.tcsetpgrp(tty, self._group)
        self._group, self._modes = 0, []


def _groups(pids: Collection[int]) -> set[int]:
    groups = set()
    for pid in pids:
        with suppress(OSError):
            groups.add(os.getpgid(pid))
    return groups
