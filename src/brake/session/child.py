"""Runs the command so that the terminal, signals and job control work as they do without Brake.

The child stays in this process's group, so the terminal reaches it directly and a pipeline stays one job.
This process blocks the signals below in every thread, and `Child.wait` takes them one at a time: it
passes on those that the child has not had too, and it stops only when the child does.
"""

import asyncio
import contextlib
import ctypes
import errno
import os
import signal
import sys
import termios
from collections.abc import Iterable, Iterator, Mapping, Sequence
from signal import Signals
from tty import LFLAG
from typing import NamedTuple, Protocol

from brake.core import suspension
from brake.session.shims import find

STOPS = {Signals.SIGTSTP, Signals.SIGTTIN, Signals.SIGTTOU}
# A terminal sends these to the whole group. On a hang-up it may send SIGHUP to the leader alone.
TO_THE_GROUP = {Signals.SIGINT, Signals.SIGQUIT, *STOPS}
PASSED_ON = {Signals.SIGHUP, Signals.SIGTERM, Signals.SIGUSR1, Signals.SIGUSR2, *TO_THE_GROUP}
WATCHED = {Signals.SIGCHLD, *PASSED_ON}
SI_KERNEL = 0x80
PR_SET_CHILD_SUBREAPER = 36
# What an agent would have sent, had it lived to tidy up.
PLAIN_SCREEN = (
    b"\x18\x1b[?2026l"  # Ends a sequence or a frame that was cut off.
    b"\x1b[<99u\x1b[?1049h\x1b[?1049l\x1b[<99u"  # The main screen. Each has its own key mode.
    b"\x1b[>4m\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l"  # Plain keys, and no mouse.
    b"\x1b[?1004l\x1b[?2004l"  # No reports of focus or of pasting.
    b"\x1b7\x1b[r\x1b8\x1b[m\x1b[?25h"  # No scroll region, no colour, and a cursor.
)


def hold_signals() -> None:
    """Call before the first thread starts, since threads inherit what is blocked."""
    signal.signal(Signals.SIGCHLD, lambda *_: None)  # An ignored SIGCHLD would be discarded.
    signal.pthread_sigmask(signal.SIG_BLOCK, WATCHED)


def adopt_orphans() -> None:
    """On Linux, keeps a process that detaches itself among our descendants, and so inside the session."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def locate(program: str, env: Mapping[str, str]) -> str:
    path = program if "/" in program else find(program, env.get("PATH", os.defpath))
    if path is None:
        raise FileNotFoundError(errno.ENOENT, "command not found")
    return path


def spawn(path: str, argv: Sequence[str], env: Mapping[str, str], blocked: Iterable[int] = ()) -> int:
    ignored_by_python = (Signals.SIGPIPE, Signals.SIGXFSZ)
    try:
        return os.posix_spawn(path, list(argv), env, setsigmask=blocked, setsigdef=ignored_by_python)
    except OSError as problem:
        if problem.errno != errno.ENOEXEC:
            raise
    return spawn("/bin/sh", ["sh", path, *argv[1:]], env, blocked)  # A script with no #! line.


class Supervisor(Protocol):
    holds_command: bool
    """It has stopped the child itself, which is no reason for this process to stop."""

    def signalled(self, number: int) -> None: ...


class Child(NamedTuple):
    pid: int
    """The process that we started."""
    command_pid: int
    """The command itself, which differs in a sandbox."""

    async def wait(self, supervisor: Supervisor | None = None) -> int:
        """The child's exit code, or 128+n after a signal."""
        # The terminal could not have sent these to a child that did not exist yet.
        for number in signal.sigpending() & TO_THE_GROUP:
            self._send(signal.sigwait({number}))
        while True:
            number, reached_child = await asyncio.to_thread(self._next_signal)
            if number != Signals.SIGCHLD:
                if not reached_child:
                    self._send(number)
                if supervisor and signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                    supervisor.signalled(number)
                    if supervisor.holds_command and number in STOPS:  # The child cannot stop again.
                        _suspend(number)
                continue
            for status in self._changes():
                if not os.WIFSTOPPED(status):
                    code = os.waitstatus_to_exitcode(status)
                    return code if code >= 0 else 128 - code
                if not (supervisor and supervisor.holds_command):
                    self._stop_too(os.WSTOPSIG(status))

    def _changes(self) -> Iterator[int]:
        """The child's new wait statuses. Orphans that have ended are reaped on the way."""
        while (changed := os.waitpid(-1, os.WNOHANG | os.WUNTRACED))[0]:
            if changed[0] == self.pid:
                yield changed[1]

    def _next_signal(self) -> tuple[int, bool]:
        """A signal, and whether it was sent to the whole group."""
        if sys.platform == "darwin":  # It doesn't tell who sent a signal.
            number = signal.sigwait(WATCHED)
            return number, number in TO_THE_GROUP and _in_foreground()
        info = signal.sigwaitinfo(WATCHED)
        from_job = info.si_code == SI_KERNEL or info.si_pid == self.command_pid
        return info.si_signo, info.si_signo in TO_THE_GROUP and from_job

    def _send(self, number: int) -> None:
        for pid in set(self) if number in STOPS or number == Signals.SIGCONT else [self.command_pid]:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, number)

    def _stop_too(self, number: int) -> None:
        if number == Signals.SIGSTOP and not _in_foreground():
            return  # Whoever paused the child will continue the child alone.
        _suspend(number)
        self._send(Signals.SIGCONT)


def _suspend(number: int) -> None:
    """Stops this process, which is the one that the shell waits for, until the shell continues it.

    It runs on the event loop, so that the process never stops in the middle of a call's transaction.
    """
    with suspension.between_writes():
        signal.raise_signal(number)
        signal.pthread_sigmask(signal.SIG_SETMASK, signal.pthread_sigmask(signal.SIG_UNBLOCK, {number}))


@contextlib.contextmanager
def terminal() -> Iterator[int]:
    descriptor = os.open("/dev/tty", os.O_RDWR | os.O_NOCTTY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _in_foreground() -> bool:
    with contextlib.suppress(OSError), terminal() as tty:
        return os.tcgetpgrp(tty) == os.getpgrp()
    return False


class TerminalModes:
    """A shell resets the terminal after a job that a signal ended, but to the shell ours only exits."""

    def __init__(self) -> None:
        self._saved = None
        if _in_foreground():
            with contextlib.suppress(OSError, termios.error), terminal() as tty:
                self._saved = termios.tcgetattr(tty)

    def restore(self) -> None:
        if self._saved and _in_foreground():
            with contextlib.suppress(OSError, termios.error), terminal() as tty:
                left_raw = self._saved[LFLAG] & ~termios.tcgetattr(tty)[LFLAG] & termios.ICANON
                if left_raw and os.environ.get("TERM", "dumb") != "dumb":
                    os.write(tty, PLAIN_SCREEN)
                termios.tcsetattr(tty, termios.TCSADRAIN, self._saved)
