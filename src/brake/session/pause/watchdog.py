"""A process that continues the stopped processes if Brake dies, which it learns from a pipe's end.

It is a shell in a session of its own, so that what ends Brake by its name or by its group misses it.
"""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from brake.admin.client import Remote
from brake.admin.sessions import Ending, end_session
from brake.core.errors import BrakeError
from brake.core.trust_roots import CA_FILE_VARIABLES, CA_FOLDERS_VARIABLE
from brake.session import shims
from brake.session.hosts import Host

_SCRIPT = """
trap '' HUP INT TERM
while read -r pid; do [ "$pid" = done ] && exit; pids="$pid $pids"; done
for pid in $pids; do kill -CONT "$pid"; done
exec "$@"
"""
_TRUST = (*CA_FILE_VARIABLES, CA_FOLDERS_VARIABLE)


class Act(NamedTuple):
    """A command that the watchdog runs once it has continued the processes."""

    argv: list[str]
    env: dict[str, str]


def last_act(host: Host) -> Act | None:
    """A ledger ends the session of a process that died, but a server would show it as paused."""
    if not host.on_server:
        return None
    env = {name: os.environ[name] for name in _TRUST if name in os.environ}
    argv = [*shims.python_calling(__name__, "end_on_server"), host.api_url, host.session.key_id]
    return Act(argv, env | {"BRAKE_KEY": host.session.token})


def end_on_server() -> None:
    api_url, key_id = sys.argv[1:]
    with suppress(BrakeError):
        Remote(api_url, [os.environ["BRAKE_KEY"]]).call(end_session, Ending(key_id))


class Watchdog:
    def __init__(self, act: Act | None) -> None:
        argv, env = act or ([], {})
        reading, self._pipe = os.pipe()
        files: list[tuple[object, ...]] = [
            (os.POSIX_SPAWN_DUP2, reading, 0),
            *((os.POSIX_SPAWN_OPEN, output, os.devnull, os.O_WRONLY, 0) for output in (1, 2)),
        ]
        try:
            self.pid = os.posix_spawn(
                "/bin/sh", ["sh", "-c", _SCRIPT, "sh", *argv], env, file_actions=files, setsid=True
            )
        except OSError:
            os.close(self._pipe)
            raise
        finally:
            os.close(reading)

    def guard(self, pids: Iterable[int]) -> None:
        """Call before they are stopped."""
        self._tell("".join(f"{pid}\n" for pid in pids))

    def dismiss(self) -> None:
        self._tell("done\n")
        os.close(self._pipe)
        with suppress(ChildProcessError):  # `Child.wait` may have reaped it.
            os.waitpid(self.pid, 0)

    def _tell(self, lines: str) -> None:
        with suppress(BrokenPipeError):
            os.write(self._pipe, lines.encode())
