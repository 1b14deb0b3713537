"""Tells the person when a command goes on calling after a STOP, as a shell loop does for ever."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from brake.admin.operation import Nothing
from brake.admin.status import me
from brake.core.errors import BrakeError
from brake.session import report
from brake.session.hosts import Host

_SECONDS_BETWEEN_LOOKS = 2
_SECONDS_BETWEEN_LOOKS_ON_A_SERVER = 10


@contextmanager
def watched(host: Host) -> Iterator[None]:
    """It asks the ledger, since calls to a server's base URL never pass through this process."""
    done = threading.Event()
    thread = threading.Thread(target=_watch, args=(host, done), name="refusals", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(1)  # A server that hangs must not keep the session from ending.


def _watch(host: Host, done: threading.Event) -> None:
    while not done.wait(_SECONDS_BETWEEN_LOOKS_ON_A_SERVER if host.on_server else _SECONDS_BETWEEN_LOOKS):
        with suppress(BrakeError):
            if (session := host.own.call(me, Nothing()).session) is None:
                return  # An older server does not tell.
            if session.stop and session.refused >= report.REPEATED_REFUSALS:
                waits = f"brake: this session waits for {session.stop.waits_for}. {session.stop.advice}"
                report.say([waits.rstrip(), report.other_modes(session.refused)])
                return
