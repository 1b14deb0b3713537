"""Whether an agent's plain command would start a session, and if not, why."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from brake.session.always_on import lookup, startup_files, wrappers


def why_not_enabled(name: str, env: Mapping[str, str]) -> str:
    """The cause and the way on, or nothing if `name` starts in a session from the shell that has `env`."""
    found = lookup.find(name, env)
    if found.wrapper is None:
        if name in wrappers.installed():
            return (
                "This shell has not read the block that `brake enable` added. Open a new one, "
                "and check that its startup file does not end before the block."
            )
        return "Run `brake enable` to start it in a session every time."
    if not os.access(wrappers.python_of(found.wrapper), os.X_OK):
        return "Its wrapper refuses to start it, because Brake has moved. Run `brake enable` again."
    if alias := detour(name, [*startup_files.usual(env), *wrappers.recorded_files()]):
        return alias
    if not found.enabled:
        return (
            f"{found.program} comes before Brake's wrapper on PATH, so a script starts it with no cap. "
            "Run `brake enable` again, and open a new shell."
        )
    return ""


def detour(name: str, files: Iterable[Path]) -> str:
    """Describes an alias that starts the agent by its path or its package, and so passes the wrapper by."""
    alias = re.compile(rf"""\s*alias\s+{name}[=\s]++["']*+(?:\w+=\S*\s+)*+(\S*/\S*|npx|bunx|pnpx)""")
    for path in [*files, Path.home() / ".bash_aliases"]:
        with suppress(OSError):
            for number, line in enumerate(path.read_text("utf-8-sig", "replace").split("\n"), 1):
                if alias.match(line):
                    return (
                        f"The alias on line {number} of {path} starts {name} past Brake. "
                        f"Remove it, and put the folder that has {name} on PATH."
                    )
    return ""
