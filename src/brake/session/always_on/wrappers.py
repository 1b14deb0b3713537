"""The programs that stand in for the agents. They fail closed without any help from Brake's own code."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from brake.core import paths
from brake.core.errors import BrakeError
from brake.session.always_on.lookup import MARK

_PYTHON = "brake_python="

# -E keeps a project's PYTHONPATH out of Brake. `session_guard` knows a session's process
# by the words `brake session` in its command line, so the starter is named brake.
_WRAPPER = """\
#!/bin/sh
# Written by `brake enable`, and removed by `brake disable`.
{assign_python}
{home}if [ -x "$brake_python" ] && [ -r {starter} ]; then
    exec "$brake_python" -E {starter} session -- {name} "$@"
fi
printf '%s\\n' {gone} >&2
exit 1
"""

_STARTER = """\
# Written by `brake enable`, and removed by `brake disable`.
import sys

try:
    from brake.cli.enable import wrapped

    wrapped({program!a})
except Exception as problem:
    cause = f"{{type(problem).__name__}}: {{problem}}"
    print(f"brake: Brake is broken ({{cause}}), so it cannot cap {{sys.argv[3]}}.", file=sys.stderr)
    sys.exit({way_on!a})
"""


def _root() -> Path:
    return paths.data_dir() / "enabled"


def folder() -> Path:
    return _root() / "bin"


def installed() -> list[str]:
    return sorted(path.name for path in folder().glob("*") if path.name != MARK)


def install(names: Iterable[str], program: str) -> list[Path]:
    """Returns the wrappers that were missing or out of date."""
    if os.pathsep in str(folder()) or "\n" in str(folder()):
        cause = f"{str(folder())!r} cannot be on PATH, since its name has a colon or a line break."
        raise BrakeError("failed", cause, advice="Set BRAKE_HOME to another folder.")
    paths.make_private_dir(paths.data_dir())
    record_files([])
    way_on = (
        "Install Brake again and run `brake enable`. "
        "To go on with no cap, delete the `brake enable` block from your shell's startup files "
        f"and the folder {folder()}, and open a new shell."
    )
    starter = _root() / "brake"
    has_new_starter = _write(starter, _STARTER.format(program=program, way_on=way_on))
    # An IDE lacks the shell's variables, and must still use the same ledger.
    home = ""
    if os.environ.get("BRAKE_HOME"):
        home = f'[ -n "${{BRAKE_HOME-}}" ] || export BRAKE_HOME={shlex.quote(str(paths.data_dir()))}\n'
    changed = []
    for name in names:
        text = _WRAPPER.format(
            assign_python=_PYTHON + shlex.quote(sys.executable),
            home=home,
            starter=shlex.quote(str(starter)),
            name=name,
            gone=shlex.join([f"brake: Brake is gone, so {name} was not started.", way_on]),
        )
        if _write(folder() / name, text) or has_new_starter:
            changed.append(folder() / name)
        if not os.access(folder() / name, os.X_OK):
            advice = "Set BRAKE_HOME to a folder that is not mounted noexec."
            raise BrakeError("failed", f"programs cannot run from {folder()}.", advice=advice)
    return changed


def remove() -> bool:
    """Whether there was anything to remove."""
    if not _root().exists():
        return False
    shutil.rmtree(_root())
    return True


def python_of(wrapper: str) -> str:
    """The Python that a wrapper runs Brake with."""
    for line in os.fsdecode(Path(wrapper).read_bytes()).splitlines():
        if line.startswith(_PYTHON):
            return shlex.split(line)[0].removeprefix(_PYTHON)
    return ""


def recorded_files() -> list[Path]:
    """The startup files that got a block. ZDOTDIR, for one, may have changed since."""
    try:
        return [Path(name) for name in json.loads((folder() / MARK).read_bytes())]
    except (FileNotFoundError, ValueError):
        return []


def record_files(files: Iterable[Path]) -> None:
    paths.write_private(folder() / MARK, json.dumps(sorted({*map(str, [*recorded_files(), *files])})))


def _write(path: Path, text: str) -> bool:
    if os.access(path, os.X_OK) and path.read_bytes() == text.encode():
        return False
    paths.write_private(path, text)
    path.chmod(0o700)
    return True
