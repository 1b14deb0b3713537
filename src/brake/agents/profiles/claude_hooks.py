"""Gives Claude Code the wrap-up hook. It runs the hooks of all its settings, so the user's own stay."""

from typing import Any

from brake.agents import notice
from brake.agents.arguments import has_flag
from brake.agents.connection import Connection
from brake.agents.layers import Layers
from brake.agents.reading import switched_on

EVENTS = ("PostToolUse", "PostToolUseFailure")
MODES_WITHOUT_HOOKS = {"--bare": "CLAUDE_CODE_SIMPLE", "--safe-mode": "CLAUDE_CODE_SAFE_MODE"}

thread_of = notice.thread_by_agent_id


def added(
    settings: dict[str, Any], args: list[str], layers: Layers, connection: Connection
) -> dict[str, Any]:
    if cause := _obstacle(args, layers):
        notice.warn_untold("Claude Code", cause)
        return settings
    group = {"hooks": [notice.hook(connection, __name__)]}
    return notice.with_hooks(settings, {event: [group] for event in EVENTS})


def _obstacle(args: list[str], layers: Layers) -> str:
    for flag, variable in MODES_WITHOUT_HOOKS.items():
        if has_flag(args, flag):
            return f"{flag} turns its hooks off"
        if switched_on((mode := layers.get("env", variable)).value):
            return f"{variable} in {mode.source} turns its hooks off"
    for name in ("disableAllHooks", "allowManagedHooksOnly"):
        if (setting := layers.get(name)).value:
            return f"{setting.source} sets {name}"
    return ""
