"""Programs on the child's PATH that connect an agent which a script or another agent starts."""

import json
import os
import shlex
import signal
import sys
from collections.abc import Iterable, Mapping
from importlib import import_module

from brake.agents.connection import Connection
from brake.agents.interception import restored
from brake.agents.profile import Profile
from brake.agents.reading import tell
from brake.core.errors import BrakeError

ENDED = "echo 'brake: the session that this process was started in has ended.' >&2; exit 5"


def install(profiles: Iterable[Profile], connection: Connection, env: Mapping[str, str]) -> str:
    """Writes a shim for each agent that is installed, and returns the PATH that has them first."""
    path = env.get("PATH", os.defpath)
    with open(os.path.join(connection.folder, "connection.json"), "x", encoding="utf-8") as file:
        json.dump(connection, file)
    # A shim is told its profile's module, so that it need not load the others.
    installed = {each.name: each.connect.__module__ for each in profiles if find(each.name, path)}
    shim = [*python_calling(__name__, "run_agent"), connection.folder]
    commands = {name: [*shim, module] for name, module in installed.items()}
    if not find("brake", path):
        commands["brake"] = python_calling("brake.cli", "brake")
    live = os.path.join(connection.folder, "bin")
    # These outlast the session, so that a script which does too cannot go on to the agents uncapped.
    ended = os.path.join(os.path.dirname(connection.folder), "-".join(["ended", *installed]))
    for name, command in commands.items():
        _write(live, name, f'exec {shlex.join(command)} "$@"', connection)
    for name in installed:
        _write(ended, name, ENDED, connection)
    return os.pathsep.join([live, ended, path] if commands else [path])


def _write(folder: str, name: str, line: str, connection: Connection) -> None:
    os.makedirs(folder, 0o700, exist_ok=True)
    draft = os.path.join(connection.folder, "draft")
    with open(draft, "xb") as script:
        script.write(os.fsencode(f"#!/bin/sh\n{line}\n"))
    os.chmod(draft, 0o700)
    os.replace(draft, os.path.join(folder, name))
    if not find(name, folder):
        cause = f"brake: programs cannot run from {folder}, so agents could not be connected."
        raise BrakeError(
            "failed", cause, advice="Use a BRAKE_HOME with no colon, that is not mounted noexec."
        )


def python_calling(module: str, function: str) -> list[str]:
    """A command that calls into this copy of Brake, whatever the folder and environment that it runs in."""
    search_path = [os.path.abspath(entry) for entry in sys.path if entry]
    code = f"import sys; sys.path[:] = {search_path!a}; from {module} import {function}; {function}()"
    return [sys.executable, "-I", "-S", "-c", code]


def find(name: str, path: str) -> str | None:
    """As `shutil.which`, which takes a shim longer to import than all its other work."""
    for folder in path.split(os.pathsep):
        program = os.path.join(folder or ".", name)
        if os.path.isfile(program) and os.access(program, os.X_OK):
            return program
    return None


def run_agent() -> None:
    """A shim's main: becomes the real agent, connected to the session."""
    folder, module, *args = sys.argv[1:]
    profile: Profile = import_module(module).PROFILE
    env = dict(os.environ)
    ours = os.path.realpath(os.path.dirname(folder)) + os.sep
    beyond = (entry for entry in os.get_exec_path() if not os.path.realpath(entry).startswith(ours))
    try:
        with open(os.path.join(folder, "connection.json"), encoding="utf-8") as file:
            connection = Connection(*json.load(file))
        program = find(profile.name, os.pathsep.join(beyond))
        if program is None:
            raise FileNotFoundError("it is no longer on PATH")
        env |= restored(connection, env)
        args = profile.connect(args, env, connection)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execve(program, [program, *args], env)
    except BrakeError as error:
        tell(f"{error.message} {error.advice}".strip())
        sys.exit(error.exit_code)
    except OSError as problem:
        tell(f"brake: cannot start {profile.name}: {problem}")
        sys.exit(127)
