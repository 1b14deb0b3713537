"""What the person is told while the command runs, each at most once.

That it goes on calling after a STOP, as a shell loop does for ever, and that waiting for held money slows it.
"""

import termios
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tty import LFLAG

from brake.admin.me import me
from brake.admin.operation import Nothing
from brake.admin.session_state import SessionState
from brake.core.errors import BrakeError
from brake.session import closing, report
from brake.session.hosts import Host

_SECONDS_BETWEEN_LOOKS = 2
_SECONDS_BETWEEN_LOOKS_ON_A_SERVER = 10


@contextmanager
def watched(host: Host) -> Iterator[None]:
    """It asks the ledger, since calls to a server's base URL never pass through this process."""
    done = threading.Event()
    thread = threading.Thread(target=_watch, args=(host, done), name="notices", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(1)  # A server that hangs must not keep the session from ending.


def _watch(host: Host, done: threading.Event) -> None:
    untold = [_slowness] if host.pauser else [_slowness, _storm]
    seconds = _SECONDS_BETWEEN_LOOKS_ON_A_SERVER if host.on_server else _SECONDS_BETWEEN_LOOKS
    while untold and not done.wait(seconds):
        with suppress(BrakeError):
            if (session := host.own.call(me, Nothing()).session) is None:
                return  # An older server does not tell.
            for notice in list(untold):
                if (lines := notice(session)) and not _is_drawn_on():
                    report.say(lines)
                    untold.remove(notice)


def _storm(session: SessionState) -> list[str]:
    if not session.stop or session.refused < closing.REPEATED_REFUSALS:
        return []
    waits = f"brake: this session waits for {session.stop.waits_for}. {session.stop.advice}"
    return [waits.rstrip(), closing.other_modes(session.refused)]


def _slowness(session: SessionState) -> list[str]:
    is_notable = session.waited_seconds >= closing.NOTABLE_WAIT_SECONDS
    return [closing.waiting(session.waited_seconds)] if is_notable else []


def _is_drawn_on() -> bool:
    """Whether a program, such as an agent that a script has started, has the terminal in raw mode."""
    try:
        return not termios.tcgetattr(2)[LFLAG] & termios.ICANON
    except termios.error:
        return False
