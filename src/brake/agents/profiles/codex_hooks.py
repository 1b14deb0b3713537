"""Gives Codex the wrap-up hook. It runs the hooks of all its layers, so the user's own stay.

Codex runs a hook only if its settings hold that hook's digest. Brake gives the digest of its own hook for
this run alone, so whether any other hook is trusted does not change.
"""

import json
from typing import Any

from brake.agents import notice
from brake.agents.arguments import take_option
from brake.agents.connection import Connection
from brake.agents.layers import Layers

EVENT, EVENT_KEY = "PostToolUse", "post_tool_use"
FLAGS_LAYER = "/<session-flags>/config.toml"
FEATURES = ("hooks", "codex_hooks")
TIMEOUT_SECONDS = 30

thread_of = notice.thread_by_agent_id


def overrides(args: list[str], config: Layers, required: Layers, connection: Connection) -> list[str]:
    """`required` is what an admin demands. Of two `-c` for one setting the last wins, so ours has both."""
    if cause := _obstacle(args, config, required):
        notice.warn_untold("Codex", cause)
        return []
    flags = Layers(layer for layer in config if layer.source == "-c")
    group = {"hooks": [notice.hook(connection, __name__) | {"timeout": TIMEOUT_SECONDS, "async": False}]}
    groups = notice.with_hooks({"hooks": flags.merged("hooks")}, {EVENT: [group]})["hooks"][EVENT]
    identity = json.dumps(
        {"event_name": EVENT_KEY, **group}, sort_keys=True, separators=(",", ":"), ensure_ascii=False
    )
    key = f"{FLAGS_LAYER}:{EVENT_KEY}:{groups.index(group)}:0"
    state = flags.merged("hooks", "state") | {key: {"trusted_hash": f"sha256:{notice.digest(identity)}"}}
    return [f"hooks.{EVENT}={_as_toml(groups)}", f"hooks.state={_as_toml(state)}"]


def _obstacle(args: list[str], config: Layers, required: Layers) -> str:
    if (managed := required.get("allow_managed_hooks_only")).value:
        return f"{managed.source} sets allow_managed_hooks_only"
    for name in FEATURES:
        if name in take_option(args, "--disable")[0]:
            return f"--disable {name} turns its hooks off"
        is_off = config.merged("features").get(name) is False
        if is_off and name not in take_option(args, "--enable")[0]:
            return f"features.{name} in {config.get('features', name).source} turns its hooks off"
    return ""


def _as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_as_toml(name)}={_as_toml(each)}" for name, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_as_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
