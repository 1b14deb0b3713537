"""Keeps the commands and MCP servers that Codex starts behind the session's proxy port."""

import json
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from brake.agents.connection import Connection
from brake.agents.interception import (
    PRELOADS,
    server_title,
    warn_of_diversion,
    warn_of_escape,
    warn_of_servers,
)
from brake.agents.layers import Layer, Layers
from brake.agents.reading import table, top_of_repository

POLICY = "shell_environment_policy"
COMMANDS = "the commands that Codex runs"


def overrides(config: Layers, project: Layer, connection: Connection) -> Iterator[str]:
    """An MCP server gets only the variables that its `env_vars` names. `project` is the project's file."""
    folders = (os.getcwd(), top_of_repository())
    is_trusted = any(config.get("projects", each, "trust_level").value == "trusted" for each in folders)
    flags = [layer for layer in config if layer.source == "-c"]
    loaded = Layers([*config, project, *flags]) if is_trusted else config
    every = Layers([project, *loaded])
    needed = [*connection.proxy_env, PRELOADS]
    _warn_of_policy(every, connection)
    for layer in (*config, project):
        warn_of_servers(connection, table(layer.settings, "mcp_servers"), "env", layer.source)
    for name in every.merged("mcp_servers"):
        if not (command := every.get("mcp_servers", name, "command")).value:
            continue  # Codex itself calls one that has a URL.
        own = every.merged("mcp_servers", name).get("env_vars", [])
        is_plain = isinstance(own, list) and all(isinstance(each, str) for each in own)
        # To change a server that Codex has not loaded would define half of one, which stops it.
        if is_plain and name in loaded.merged("mcp_servers") and re.fullmatch(r"[\w -]+", name):
            names = list(dict.fromkeys([*own, *needed]))
            yield f"mcp_servers.{name}.env_vars={json.dumps(names, ensure_ascii=False)}"
        elif "HTTPS_PROXY" not in str(own):
            advice = f"Add {', '.join(needed)} to its env_vars in {command.source}"
            warn_of_escape(connection, server_title(name), "Codex hides Brake's proxy from it", advice)


def _warn_of_policy(config: Layers, connection: Connection) -> None:
    policy = config.merged(POLICY)

    filters = config.merged(POLICY, "filters")
    kept, dropped = ([each for each in filters if filters[each] == how] for how in ("include", "exclude"))
    hides = {
        "inherit": policy.get("inherit", "all") != "all",
        "exclude": _hides(policy.get("exclude"), None),
        "include_only": _hides(None, policy.get("include_only")),
        "filters": _hides(dropped, kept),
    }
    if field := next(filter(hides.get, hides), ""):
        cause = f"{POLICY}.{field} in {config.get(POLICY, field).source} hides Brake's proxy from them"
        warn_of_escape(connection, COMMANDS, cause, "Remove that setting")
    warn_of_diversion(connection, COMMANDS, table(policy, "set"), config.get(POLICY, "set").source)


def _hides(dropped: object, kept: object) -> bool:
    """Whether these lists of patterns take the proxy away. With none to keep, all the rest are kept."""

    def matches(patterns: object) -> bool:
        listed = patterns if isinstance(patterns, list) else []
        return any(fnmatchcase("HTTPS_PROXY", str(each).upper()) for each in listed)

    return matches(dropped) or (bool(kept) and not matches(kept))
