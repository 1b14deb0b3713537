"""Whether an agent's plain command would start a session, and if not, why."""

import os
from collections.abc import Mapping

from brake.session.always_on import detours, lookup, startup_files, wrappers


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
    if alias := detour(name, env):
        return alias
    if not found.enabled:
        return (
            f"{found.program} comes before Brake's wrapper on PATH, so a script starts it with no cap. "
            "Run `brake enable` again, and open a new shell."
        )
    return ""


def detour(name: str, env: Mapping[str, str]) -> str:
    """Describes an alias or a function of the user's that passes the wrapper by."""
    return detours.find(name, [*startup_files.usual(env), *wrappers.recorded_files()], env)


def is_installed(name: str, env: Mapping[str, str]) -> bool:
    """On PATH, or only behind an alias, as Claude Code's local installation is."""
    return bool(lookup.find(name, env).program or detour(name, env))
