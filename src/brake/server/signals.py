"""What signals do to a standing server."""

import asyncio
import signal
from collections.abc import Callable

from brake.core import suspension


def drain_on_signals(abort: Callable[[], None]) -> asyncio.Event:
    """The event is set when the server should drain. A SIGTERM or SIGINT after that calls `abort`."""
    stopping = asyncio.Event()
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, lambda: abort() if stopping.is_set() else stopping.set())
    # A terminal that closes may send SIGHUP twice, from the kernel and from the shell, so it never aborts.
    _handle_unless_ignored(signal.SIGHUP, stopping.set)
    return stopping


def suspend_between_writes() -> None:
    """Makes Ctrl-Z wait until this process does not have the ledger's write lock."""
    # Under `stty tostop`, a line of a background server's log would stop it at any moment.
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    _handle_unless_ignored(signal.SIGTSTP, _suspend)


def _suspend() -> None:
    loop = asyncio.get_running_loop()
    with suspension.between_writes():
        loop.remove_signal_handler(signal.SIGTSTP)
        signal.raise_signal(signal.SIGTSTP)  # Returns when the process is continued.
        loop.add_signal_handler(signal.SIGTSTP, _suspend)


def _handle_unless_ignored(number: int, handler: Callable[[], None]) -> None:
    """`nohup` starts a process with SIGHUP ignored, and it must stay so."""
    if signal.getsignal(number) != signal.SIG_IGN:
        asyncio.get_running_loop().add_signal_handler(number, handler)
