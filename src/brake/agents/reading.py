"""Reads an agent's arguments and settings, to learn where its calls would go."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from brake.core.errors import BrakeError


def unmetered(setup: str, advice: str) -> BrakeError:
    return BrakeError("failed", f"brake: cannot meter {setup}, so it was not started.", advice=advice)


def home(env: Mapping[str, str]) -> str:
    return env.get("HOME") or os.path.expanduser("~")


def folder_of(env: Mapping[str, str], variable: str, usual: str) -> str:
    """The folder that `variable` names, or else the usual one in the home folder."""
    return env.get(variable) or os.path.join(home(env), usual)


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


def dotenv(text: str) -> dict[str, str]:
    """The variables of a .env file that take one line each. A `$NAME` in a value is left as it is."""
    lines = re.findall(r"""(?m)^\s*(?:export\s+)?(\w+)[ \t]*=[ \t]*("[^"\n]*"|'[^'\n]*'|[^#\n]*)""", text)
    return {name: value.strip().strip("\"'") for name, value in lines}


def read_settings(path: str, parse: Callable[[str], Any] = lenient_json) -> dict[str, Any]:
    """A settings file, or nothing if it is missing or broken: the agent cannot use it then either."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            return table(parse(file.read()))
    except (OSError, ValueError, RecursionError):
        return {}


def table(value: object, *keys: str) -> dict[str, Any]:
    """The object under `keys`, or an empty one if the settings hold something else there."""
    if not isinstance(value, dict):
        return {}
    return table(value.get(keys[0]), *keys[1:]) if keys else value


def take_option(args: list[str], *names: str) -> tuple[list[str], list[str]]:
    """The values of an option, as `--name X`, `--name=X` or `-nX`, and the arguments without it."""
    values, rest = [], []
    words = iter(args)
    for word in words:
        name, equals, value = word.partition("=")
        if word == "--":
            rest += [word, *words]
        elif word in names:
            values.append(next(words, ""))
        elif equals and name in names:
            values.append(value)
        elif word[:2] in names:
            values.append(word[2:])
        else:
            rest.append(word)
    return values, rest


def refuse_remote_work(agent: str, args: list[str], flags: Iterable[str], commands: Iterable[str]) -> None:
    """Refuses the flags and subcommands that hand the work to a process outside the session."""
    options = args[: args.index("--")] if "--" in args else args
    used = [word.partition("=")[0] for word in options]
    found = [flag for flag in flags if flag in used] + [name for name in commands if args[:1] == [name]]
    if found:
        raise unmetered(f"`{agent} {found[0]}`", "Its calls would be made outside this session.")
