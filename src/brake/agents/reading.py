"""Finds and reads an agent's settings, to learn where its calls would go."""

import codecs
import io
import json
import os
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

from brake.core.errors import BrakeError
from brake.core.text import printable

MAX_DOTENV_BYTES = 1024 * 1024


def tell(line: str) -> None:
    """Prints a line for the person. It may quote a project's files, so it can hold no escape sequence."""
    print(printable(line, 5000), file=sys.stderr)


def unmetered(setup: str, advice: str) -> BrakeError:
    return BrakeError("failed", f"brake: cannot meter {setup}, so it was not started.", advice=advice)


def managed_address(agent: str, cause: str) -> BrakeError:
    advice = f"{cause}, which nothing overrides. Its owner can point it at a Brake server."
    return unmetered(f"{agent} at a managed address", advice)


def home(env: Mapping[str, str]) -> str:
    return env.get("HOME") or os.path.expanduser("~")


def folder_of(env: Mapping[str, str], variable: str, usual: str) -> str:
    """The folder that `variable` names, or else the usual one in the home folder."""
    return env.get(variable) or os.path.join(home(env), usual)


def upwards(folder: str = ".") -> list[str]:
    """A folder and each one above it."""
    folders = [os.path.realpath(folder)]
    while folders[-1] != "/":
        folders.append(os.path.dirname(folders[-1]))
    return folders


def top_of_repository(folder: str = ".") -> str:
    """Empty outside a repository."""
    return next((each for each in upwards(folder) if os.path.exists(os.path.join(each, ".git"))), "")


def is_in_project(path: str, env: Mapping[str, str]) -> bool:
    """For a file that a flag or a variable names. A folder that holds the user's home is no project."""
    top = top_of_repository() or os.getcwd()
    return top not in upwards(home(env)) and top in upwards(os.path.dirname(path) or ".")


def is_moved_into_project(path: str, env: Mapping[str, str], *variables: str) -> bool:
    """Whether one of the variables that move an agent's own files has put this one in the project."""
    return any(map(env.get, variables)) and is_in_project(path, env)


def files_in(folder: str, ending: str, beginning: str = "") -> list[str]:
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return []
    return [f"{folder}/{name}" for name in names if name.startswith(beginning) and name.endswith(ending)]


def switched_on(value: object) -> bool:
    return str(value or "").strip().lower() not in ("", "0", "false", "no", "off")


def lenient_json(text: str) -> Any:
    """JSON that may have comments and trailing commas."""
    try:
        return json.loads(text)
    except ValueError:
        import json5  # Slow to load and to parse with, and most files don't need it.

        return json5.loads(text)


def read_dotenv(path: str, routing: str = "") -> dict[str, str]:
    """The variables of a .env file. A `$NAME` in a value is left as it is. `routing` is as for settings."""
    if routing and os.path.isfile(path) and os.path.getsize(path) > MAX_DOTENV_BYTES:
        raise unmetered(f"the set-up in {path}", "That file is over the limit of 1 MB for a .env file.")
    if not (text := _text_of(path)):
        return {}
    from dotenv.parser import parse_stream  # Most shims find no such file.

    variables = {}
    for entry in parse_stream(io.StringIO(text)):
        if entry.key and entry.value is not None:
            variables[entry.key] = entry.value.strip()
        elif entry.error and routing and (named := re.search(routing, entry.original.string)):
            line = entry.original.line + entry.original.string.count("\n", 0, named.start())
            raise _unreadable(path, named[0], f"line {line} is not of the form NAME=value")
    return variables


def read_settings(path: str, parse: Callable[[str], Any] = lenient_json, routing: str = "") -> dict[str, Any]:
    """A settings file, or nothing if it is missing or broken: the agent cannot use it then either.

    But a broken one in which the pattern `routing` is found was meant to send calls somewhere, and carrying
    on without it would send them to another company. That one raises.
    """
    if not (text := _text_of(path)):
        return {}
    try:
        return table(parse(text))
    except (ValueError, RecursionError) as problem:
        if routing and (named := re.search(routing, text)):
            raise _unreadable(path, named[0], str(problem)) from None
        return {}


def _text_of(path: str) -> str:
    """Agents read past a byte that is not UTF-8, and PowerShell's `>` writes UTF-16."""
    if not os.path.isfile(path):  # To read a pipe would take what the agent is about to read.
        return ""
    try:
        with open(path, "rb") as file:
            data = file.read()
    except OSError:
        return ""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return io.StringIO(data.decode("utf-16" if is_wide else "utf-8-sig", "replace"), newline=None).read()


def _unreadable(path: str, setting: str, problem: str) -> BrakeError:
    return unmetered(f"the set-up in {path}", f"It sets {setting}, but cannot be read: {problem}.")


def table(value: object, *keys: str) -> dict[str, Any]:
    """The object under `keys`, or an empty one if the settings hold something else there."""
    if not isinstance(value, dict):
        return {}
    return table(value.get(keys[0]), *keys[1:]) if keys else value
