"""Gives Gemini CLI the wrap-up hook, in the session's copy of the user's settings.

A hook's input is the same for a subagent's tool as for the main thread's. So further hooks keep a file for
each subagent that is running, and while there is one, the notice is not counted as the main thread's.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from brake.agents import notice
from brake.agents.connection import Connection
from brake.agents.layers import Layers
from brake.agents.reading import files_in

DELEGATION = "invoke_agent"


def added(
    own: dict[str, Any], settings: Layers, trusted: bool | None, connection: Connection
) -> dict[str, Any]:
    if settings.merged("hooksConfig").get("enabled") is False:
        source = settings.get("hooksConfig", "enabled").source
        notice.warn_untold("Gemini CLI", f"hooksConfig.enabled in {source} turns its hooks off")
        return own
    if not trusted:
        notice.warn_untold("Gemini CLI", "it runs no hooks until you trust this folder")
    usual = [notice.hook(connection, __name__) | {"name": "brake-wrap-up"}]
    tracking = [notice.hook(connection, __name__, always=True) | {"name": "brake-subagents"}]
    delegating = {"matcher": f"^{DELEGATION}$", "hooks": tracking}
    groups: dict[str, list[Any]] = {
        "BeforeAgent": [{"hooks": tracking}],
        "BeforeTool": [delegating],
        "AfterTool": [delegating, {"matcher": f"^(?!{DELEGATION}$)", "hooks": usual}],
    }
    return notice.with_hooks(own, groups)


def thread_of(event: Mapping[str, Any], folder: str) -> str | None:
    main, moment = str(event.get("session_id")), event.get("hook_event_name")
    prefix = f"subagent-{notice.digest(main)}-"
    running = files_in(folder, "", prefix)
    if moment == "BeforeAgent":  # A new prompt. A subagent that was cancelled has left its file.
        for path in running:
            os.remove(path)
        return None
    if event.get("tool_name") != DELEGATION:
        return " ".join([main, *running[:1]])
    path = os.path.join(folder, prefix + notice.digest(json.dumps(event.get("tool_input"), sort_keys=True)))
    if moment == "BeforeTool":
        with open(path, "w"):
            return None
    with suppress(FileNotFoundError):
        os.remove(path)
    return main
