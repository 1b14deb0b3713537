"""A process that continues the stopped processes if Brake dies, which it learns from a pipe's end.

It is a shell in a session of its own, so that what ends Brake by its name or by its group misses it.
"""

import os
from collections.abc import Iterable
from contextlib import suppress

_SCRIPT = """
trap '' HUP INT TERM
while read -r pid; do [ "$pid" = done ] && exit; pids="$pid $pids"; done
for pid in $pids; do kill -CONT "$pid"; done
"""


class Watchdog:
    def __init__(self) -> None:
        reading, self._pipe = os.pipe()
        files: list[tuple[object, ...]] = [
            (os.POSIX_SPAWN_DUP2, reading, 0),
            *((os.POSIX_SPAWN_OPEN, output, os.devnull, os.O_WRONLY, 0) for output in (1, 2)),
        ]
        try:
            self.pid = os.posix_spawn("/bin/sh", ["sh", "-c", _SCRIPT], {}, file_actions=files, setsid=True)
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
