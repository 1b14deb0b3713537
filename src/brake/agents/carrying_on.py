"""The command that carries on an agent's conversation. It never holds a prompt or a secret of the user's."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from brake.agents.arguments import before_dashes

PROMPT = "Carry on where you left off."
CONVERSATION_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,127}")

_FLAG = re.compile(r"--[a-zA-Z][\w-]{0,60}|-[a-zA-Z]")


class Flags(NamedTuple):
    """Names of an agent's flags, by how many values they take, with spaces between them."""

    switches: str = ""
    single: str = ""
    lists: str = ""

    def __contains__(self, name: object) -> bool:
        return any(name in names.split() for names in self)


class Resuming(NamedTuple):
    """How an agent is told to go back to a conversation."""

    arguments: Callable[[list[str], str, bool], list[str]]
    """From the flags to keep, the conversation's id (empty if unknown), and whether to run headless."""
    is_headless: Callable[[Sequence[str]], bool]
    kept: Flags
    """Those that say how it works, such as its model and its permissions. Only these are repeated."""
    spent: Flags
    """Those that belong to the first run alone, such as its prompt."""
    may_show: Callable[[str, str], bool] = lambda flag, value: True
    """Whether a kept flag's value is sure to hold no secret."""
    unsaved: Sequence[str] = ()
    """The flags with which it keeps no conversation."""
    find: Callable[[Mapping[str, str], float], str] = lambda env, since: ""
    """For an agent whose calls name no conversation: the one that its files show, since that time."""


class Sorted(NamedTuple):
    kept: list[str]
    left_out: list[str]
    """The names of the flags that the user may want to add again."""


def sort_flags(resuming: Resuming, args: Sequence[str]) -> Sorted:
    found = Sorted([], [])
    for name, values in _flags(resuming, args):
        if name in resuming.kept and all(resuming.may_show(name, value) for value in values):
            is_joined = len(values) == 1 and name.startswith("--")  # So that a list takes in nothing more.
            found.kept.extend([f"{name}={values[0]}"] if is_joined else [name, *values])
        elif name not in resuming.spent and name not in found.left_out:
            found.left_out.append(name)
    return found


def _flags(resuming: Resuming, args: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each flag, with its values if it is a kept one. Any other word may be a prompt, and is passed over."""
    words, kept = before_dashes(args), resuming.kept
    while words:
        name, equals, value = words.pop(0).partition("=")
        if not _FLAG.fullmatch(name):
            continue
        values = [value] if equals else []
        if not equals and words and name in (*kept.single.split(), *resuming.spent.single.split()):
            values.append(words.pop(0))
        while not equals and words and name in kept.lists.split() and not words[0].startswith("-"):
            values.append(words.pop(0))
        yield name, values
