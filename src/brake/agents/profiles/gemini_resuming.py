"""How Gemini CLI goes back to a conversation. Its calls name none, so the id comes from its own files."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from brake.agents.arguments import has_flag
from brake.agents.carrying_on import PROMPT, Flags, Resuming
from brake.agents.profile import Environment
from brake.agents.profiles.gemini_settings import own_home
from brake.agents.reading import files_in, table

_LONGEST_LINE = 4096


def _arguments(kept: list[str], conversation: str, headless: bool) -> list[str]:
    return [*kept, "--resume", conversation or "latest", *(["-p", PROMPT] if headless else [])]


def _find(env: Environment, since: float) -> str:
    """Empty if several went on in this folder, as nothing shows which of them was the session's."""
    found = set()
    for path in _chats(env):
        with suppress(OSError, ValueError):
            if (
                os.path.getmtime(path) >= since
                and table(head := json.loads(_first_line(path))).get("kind") == "main"
            ):
                found.add(str(head.get("sessionId")))
    return found.pop() if len(found) == 1 else ""


def _chats(env: Environment) -> Iterator[str]:
    for project in files_in(os.path.join(own_home(env), ".gemini/tmp"), ""):
        with suppress(OSError, ValueError):
            if _first_line(f"{project}/.project_root") == os.getcwd():
                yield from files_in(f"{project}/chats", ".jsonl")


def _first_line(path: str) -> str:
    if not os.path.isfile(path):  # To open a pipe would wait for ever.
        return ""
    with open(path, encoding="utf-8") as file:
        return file.readline(_LONGEST_LINE).strip()


RESUMING = Resuming(
    _arguments,
    is_headless=lambda args: has_flag(args, "-p", "--prompt"),
    kept=Flags(
        "-y --yolo -s --sandbox --skip-trust --screen-reader -d --debug",
        # Its lists take one value each time, or the prompt would be taken for another.
        "-m --model --approval-mode -o --output-format --policy --admin-policy --allowed-tools "
        "-e --extensions --allowed-mcp-server-names --include-directories",
    ),
    spent=Flags("-r --resume", "-p --prompt -i --prompt-interactive --session-id --session-file"),
    find=_find,
)
