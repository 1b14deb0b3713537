"""The command and all that it started: this process's descendants, since it adopts their orphans.

Parents are stopped before their children and continued after them, so that no shell sees a job stop. A
stopped process cannot fork, so the tree is whole once a look finds nothing that still runs.
"""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM

import psutil

from brake.session.pause.watchdog import Act, Watchdog

STOP_SECONDS = 1.0
"""A process in an uninterruptible wait stops only when that ends, and then before it runs again."""
TERM_SECONDS = 5.0

_GONE = (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
_STILL = (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP, *_GONE)


class Tree:
    """Its methods block, and any thread may call them."""

    def __init__(self, last_act: Act | None = None) -> None:
        self._last_act = last_act
        self._lock = threading.RLock()
        self._stopped: dict[psutil.Process, None] = {}  # In order. One that was found stopped is not here.
        self._watchdog: Watchdog | None = None

    def members(self) -> list[psutil.Process]:
        watchdog = self._watchdog.pid if self._watchdog else 0
        found = psutil.Process().children(recursive=True)
        return [each for each in found if each.pid != watchdog and _status(each) not in _GONE]

    def has_stirred(self) -> bool:
        """Something else has continued a process, as a shell's `fg` does."""
        with self._lock:
            return any(_status(each) not in _STILL for each in self._stopped)

    def activity(self) -> dict[int, object]:
        """Differs from an earlier result if any process has run since, even if it has stopped again."""
        counts = ["num_ctx_switches", "cpu_times"]
        found: dict[int, object] = {}
        for each in self.members():
            with suppress(psutil.Error):
                found[each.pid] = each.as_dict(counts)
        return found

    def stop(self) -> None:
        """May be called again, to stop what has stirred."""
        with self._lock:
            watchdog = self._watchdog = self._watchdog or Watchdog(self._last_act)
            told: set[psutil.Process] = set()
            while running := {p for p in self.members() if p not in told and _status(p) not in _STILL}:
                pids = {each.pid for each in running}
                eldest = [each for each in running if _parent(each) not in pids] or list(running)
                watchdog.guard(each.pid for each in eldest if each not in self._stopped)
                told.update(eldest)
                reached = _send(SIGSTOP, eldest)
                self._stopped |= dict.fromkeys(reached)
                _wait_for(reached, _STILL, STOP_SECONDS)

    def resume(self) -> None:
        with self._lock:
            _send(SIGCONT, reversed(self._stopped))
            self._stopped.clear()
            if self._watchdog:
                self._watchdog.dismiss()
                self._watchdog = None

    def end(self) -> None:
        """SIGTERM, and SIGKILL for what is left after a while."""
        with self._lock:
            for number in (SIGTERM, SIGKILL):
                with suppress(OSError):  # With no room for a watchdog, they are signalled as they run.
                    self.stop()
                reached = _send(number, self.members())
                self.resume()
                _send(SIGCONT, reached)
                _wait_for(reached, _GONE, TERM_SECONDS)


def _send(number: int, processes: Iterable[psutil.Process]) -> list[psutil.Process]:
    """Returns those that got it. psutil makes sure that a pid has not passed to another process."""
    reached = []
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)
            reached.append(process)
    return reached


def _wait_for(processes: list[psutil.Process], statuses: tuple[str, ...], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(_status(each) not in statuses for each in processes) and time.monotonic() < deadline:
        time.sleep(0.005)


def _status(process: psutil.Process) -> str:
    try:
        return process.status()
    except psutil.Error:
        return psutil.STATUS_DEAD


def _parent(process: psutil.Process) -> int:
    try:
        return process.ppid()
    except psutil.Error:
        return 0
