"""The tools with which Codex waits for a command, a script or a subagent."""

import re

from brake.agents.waiting import WaitingTool

_FAILURE = (
    r"(?i)unknown (process|session) id|write_stdin failed|cell \S+ not found|Script failed|failed to parse"
)


def _writes_nothing(arguments: str) -> bool:
    """For JSON and for a script alike: `chars` is absent, or is an empty string."""
    return not re.search(r"""\bchars\b(?!["']?\s*:\s*(""|''|``|null)\s*[,}])""", arguments)


def _only_polls(script: str) -> bool:
    return set(re.findall(r"\btools\b\.?(\w*)", script)) == {"write_stdin"} and _writes_nothing(script)


WAITING_TOOLS = {
    "write_stdin": WaitingTool(_FAILURE, _writes_nothing),
    "exec": WaitingTool(_FAILURE, _only_polls),  # Newer models call every other tool from a script.
    **dict.fromkeys(("wait", "wait_agent", "sleep"), WaitingTool(_FAILURE)),
}
