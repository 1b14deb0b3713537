"""Programs on the child's PATH that route an agent which a script or another agent starts."""

import json
import os
import shlex
import signal
import sys
from collections.abc import Mapping

from brake.core.errors import BrakeError
from brake.session import agents
from brake.session.route import Route

ENDED = "echo 'brake: the session that this process was started in has ended.' >&2; exit 5"


def install(route: Route, env: Mapping[str, str]) -> str:
    """Writes a shim for each agent that is installed, and returns the PATH that has them first."""
    path = env.get("PATH", os.defpath)
    with open(os.path.join(route.folder, "route.json"), "x", encoding="utf-8") as file:
        json.dump(route, file)
    installed = [name for name in agents.NAMES if find(name, path)]
    commands = {name: [*python_calling(__name__, "run_agent"), route.folder, name] for name in installed}
    if not find("brake", path):
        commands["brake"] = python_calling("brake.cli", "brake")
    live = os.path.join(route.folder, "bin")
    # These outlast the session, so that a script which does too cannot go on to the agents uncapped.
    ended = os.path.join(os.path.dirname(route.folder), "-".join(["ended", *installed]))
    for name, command in commands.items():
        _write(live, name, f'exec {shlex.join(command)} "$@"', route)
    for name in installed:
        _write(ended, name, ENDED, route)
    return os.pathsep.join([live, ended, path] if commands else [path])


def _write(folder: str, name: str, line: str, route: Route) -> None:
    os.makedirs(folder, 0o700, exist_ok=True)
    draft = os.path.join(route.folder, "draft")
    with open(draft, "xb") as script:
        script.write(os.fsencode(f"#!/bin/sh\n{line}\n"))
    os.chmod(draft, 0o700)
    os.replace(draft, os.path.join(folder, name))
    if not find(name, folder):
        cause = f"brake: programs cannot run from {folder}, so agents could not be routed."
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
    """A shim's main: becomes the real agent, routed."""
    folder, name, *args = sys.argv[1:]
    env = dict(os.environ)
    ours = os.path.realpath(os.path.dirname(folder)) + os.sep
    beyond = (entry for entry in os.get_exec_path() if not os.path.realpath(entry).startswith(ours))
    try:
        with open(os.path.join(folder, "route.json"), encoding="utf-8") as file:
            route = Route(*json.load(file))
        program = find(name, os.pathsep.join(beyond))
        if program is None:
            raise FileNotFoundError("it is no longer on PATH")
        args = agents.load(name).connect(args, env, route)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execve(program, [program, *args], env)
    except BrakeError as error:
        print(f"{error.message} {error.advice}".strip(), file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as problem:
        print(f"brake: cannot start {name}: {problem}", file=sys.stderr)
        sys.exit(127)
