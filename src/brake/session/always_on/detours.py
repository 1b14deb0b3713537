"""Finds an alias or a function that starts an agent by its path or its package, past the wrapper.

A child process cannot see its shell's aliases and functions, so this reads the files that usually hold them.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

from brake.agents.registry import started_by
from brake.session.always_on import startup_files

_IN_HOME = (".bash_aliases", ".aliases", ".zsh_aliases", ".zshenv", ".zprofile")
# Words that may come before a command's program.
_LEADING = re.compile(r"\w+=.*|-.*|(\S*/)?env|exec|command|nohup|time|caffeinate|then|else|do|and|or")


def find(name: str, files: Iterable[Path], env: Mapping[str, str]) -> str:
    """Describes the first one, and the way on. Nothing if there is none."""
    fish = startup_files.fish_file(env).parent
    others = [*(Path.home() / each for each in _IN_HOME), fish / f"functions/{name}.fish"]
    for path in [*files, *others, *sorted(fish.glob("conf.d/*.fish"))]:
        with suppress(OSError):
            text = path.read_text("utf-8-sig", "replace")
            for kind, definition in _definitions(name, text):
                if any(_passes_by(name, command) for command in _commands(definition["body"])):
                    line = text.count("\n", 0, definition.start()) + 1
                    return (
                        f"The {kind} on line {line} of {path} starts {name} past Brake. "
                        f"Have it call plain `{name}`, or remove it, and put {name}'s folder on PATH."
                    )
    return ""


def _definitions(name: str, text: str) -> Iterator[tuple[str, re.Match[str]]]:
    alias = rf"^(?:[^#\n]*[ \t;&])?(?:alias|abbr)[ \t]+(?:-\S*[ \t]+)*{name}[= \t](?P<body>.*)"
    # The body is the rest of the line if that closes it, or else all up to the closing line.
    function = (
        rf"^(?P<indent>[ \t]*)(?:function[ \t]+{name}(?![\w-])|{name}[ \t]*\(\))"
        r"(?P<body>.*(?:\}|;[ \t]*end)[ \t]*$|(?s:.*?)^(?P=indent)(?:\}|end\b))"
    )
    for kind, pattern in (("alias", alias), ("function", function)):
        for definition in re.finditer(pattern, text, re.M):
            yield kind, definition


def _commands(body: str) -> Iterator[list[str]]:
    """Roughly: quotes are dropped, since an alias has its whole command inside them."""
    plain = re.sub(r"""(?:^|\s)#.*|["']|(?<=\$)\{(\w+)\}""", r"\1", body, flags=re.M)
    for command in re.split(r"[;&|(){}\n]", plain):
        if words := list(dropwhile(_LEADING.fullmatch, command.split())):
            yield words


def _passes_by(name: str, command: list[str]) -> bool:
    agent = started_by(command)
    is_wrapper = os.path.dirname(command[0]).endswith("enabled/bin")
    return agent is not None and agent.profile.name == name and command[0] != name and not is_wrapper
