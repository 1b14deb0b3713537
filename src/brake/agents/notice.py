"""The wrap-up notice: the session writes it to a file, and a hook gives it to each thread once.

Until the file exists, a hook is two lines of shell. Only then does it start Python, and come here.
"""

import json
import os
import shlex
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from brake.agents.connection import Connection
from brake.agents.reading import table, tell

NOTICE = "wrap-up.txt"
HOOK = "wrap-up"
TOLD = "told"
"""A folder with a file for each thread that has had the notice."""
ALWAYS = "always"

ThreadOf = Callable[[Mapping[str, Any], str], str | None]
"""From a hook's input and the session's folder, the thread that will read its answer, if any will."""


def hook(connection: Connection, module: str, always: bool = False) -> dict[str, Any]:
    """A hook as agents' settings have it. `module` has the agent's `thread_of`."""
    words = [os.path.join(connection.folder, HOOK), module, *[ALWAYS] * always]
    return {"type": "command", "command": shlex.join(words)}


def with_hooks(settings: dict[str, Any], groups: Mapping[str, list[Any]]) -> dict[str, Any]:
    """The settings with these groups of hooks, by event, after the user's own."""
    hooks = dict(table(settings, "hooks"))
    for event, ours in groups.items():
        own = hooks[event] if isinstance(hooks.get(event), list) else []
        hooks[event] = [*own, *(group for group in ours if group not in own)]
    return settings | {"hooks": hooks}


def warn_untold(agent: str, cause: str) -> None:
    tell(f"brake: warning: {agent} cannot be told to wrap up, since {cause}.")


def thread_by_agent_id(event: Mapping[str, Any], folder: str) -> str:
    """For an agent whose hooks name the subagent that they run for."""
    return f"{event.get('session_id')} {event.get('agent_id') or ''}"


def digest(text: str) -> str:
    from hashlib import sha256  # A shim loads this module, and seldom needs that.

    return sha256(text.encode(errors="replace")).hexdigest()


def answer_hook() -> None:
    """A hook's main. Claude Code, Codex and Gemini CLI all take this form of answer."""
    folder, module = sys.argv[1:3]
    thread_of: ThreadOf = import_module(module).thread_of
    try:
        event = table(json.loads(sys.stdin.buffer.read()))
        if (thread := thread_of(event, folder)) is None:
            return
        with open(os.path.join(folder, NOTICE), encoding="utf-8") as file:
            text = file.read()
        with open(os.path.join(folder, TOLD, digest(thread)), "x"):  # Tools may end side by side.
            answer = {"hookEventName": event.get("hook_event_name"), "additionalContext": text}
    except (OSError, ValueError):
        return  # It has been told, or there is nothing to tell.
    print(json.dumps({"hookSpecificOutput": answer}))
