"""What a session leaves to the lingering process, and how that process is started."""

import json
import subprocess
import sys
from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

from brake.core.trust_roots import CA_FILE_VARIABLES, CA_FOLDERS_VARIABLE

# It may run for weeks, so it gets what it needs to start and to connect, and none of the user's keys.
_KEPT = (*CA_FILE_VARIABLES, CA_FOLDERS_VARIABLE, "HOME", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH")


class Handover(NamedTuple):
    credential: str
    metered: list[str]
    unmetered: list[str]
    listener: int
    tunnels: list[tuple[int, int]]
    """Descriptors, as `listener` is."""
    survivors: list[int]
    folders: list[str]
    """To remove at the end."""

    def start(self, environ: Mapping[str, str]) -> None:
        """The process holds no terminal, pipe or folder of the session's, so nothing waits for it."""
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "brake.intercept.lingering"],
            env={name: value for name, value in environ.items() if _is_kept(name)},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            pass_fds=[self.listener, *chain(*self.tunnels)],
            start_new_session=True,
        )
        if process.stdin:
            with process.stdin as pipe:
                pipe.write(json.dumps(self._asdict()).encode())


def _is_kept(name: str) -> bool:
    return name in _KEPT or name.lower() in ("https_proxy", "http_proxy", "all_proxy", "no_proxy")
