"""Where Claude Code finds its settings, and which of them wins."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from brake.agents.arguments import take_option
from brake.agents.layers import Layer, Layers
from brake.agents.profile import THE_ENVIRONMENT, Environment, Files
from brake.agents.reading import (
    files_in,
    folder_of,
    home,
    is_in_project,
    is_moved_into_project,
    read_settings,
    table,
    top_of_repository,
)
from brake.core.errors import BrakeError, invalid_input

MANAGED_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
FLAG = "--settings"
MCP_FLAG = "--mcp-config"

_ROUTING_VARIABLE = r"ANTHROPIC_\w*BASE_URL|CLAUDE_CODE_USE_(?:BEDROCK|MANTLE|VERTEX|FOUNDRY)"


def files(env: Environment) -> Files:
    account = os.path.join(home(env), ".claude.json")
    in_project = files_in(os.path.abspath(".claude"), ".json", beginning="settings")
    return Files(
        settings=[*_own_files(env), *managed_files()],
        logins=[os.path.join(_folder(env), ".credentials.json")],
        others=[account, os.path.abspath(".mcp.json"), *in_project],
        state_folders=[_folder(env)],
        state_files=[account],
    )


def load(args: list[str], env: Environment) -> Layers:
    """The environment, the settings files that Claude Code would read, and its `--settings`."""
    account = os.path.join(env.get("CLAUDE_CONFIG_DIR") or home(env), ".claude.json")
    # The session has replaced the user's own base URLs, so any other in the environment is a script's.
    layers = Layers([Layer(THE_ENVIRONMENT, {"env": dict(env)}, True)])
    moved = is_moved_into_project(account, env, "CLAUDE_CONFIG_DIR")
    layers.append(Layer(account, _saved(account), moved))
    sources = take_option(args, "--setting-sources")[0]
    for path, kind in _own_files(env).items():
        if not sources or kind in map(str.strip, sources[-1].split(",")):
            layers.append(Layer(path, _saved(path), in_project=moved or kind != "user"))
    for value in take_option(args, FLAG)[0][-1:]:
        source = FLAG if is_inline(value) else value
        layers.append(Layer(source, given(value), source != FLAG and is_in_project(value, env)))
    layers += (Layer(path, _saved(path)) for path in managed_files())
    return layers


def given(value: str) -> dict[str, Any]:
    """The user's own `--settings`: JSON, or the name of a file."""
    try:
        if is_inline(value):
            return table(json.loads(value))
        with open(value, "rb") as file:
            return table(json.load(file))
    except (OSError, ValueError, RecursionError) as problem:
        raise invalid_input(f"brake: cannot read claude's --settings: {problem}") from None


def saved_variables(env: Environment) -> dict[str, dict[str, Any]]:
    return {path: table(read_settings(path, json.loads), "env") for path in files(env).settings}


def mcp_servers(args: list[str], layers: Layers) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each file or flag that defines some, with them."""
    named = take_option(args, MCP_FLAG)[0]
    paths = [os.path.abspath(".mcp.json"), *(each for each in named if not is_inline(each))]
    places = [*layers, *(Layer(path, read_settings(path, json.loads)) for path in paths)]
    for value in filter(is_inline, named):
        with suppress(BrakeError):  # Claude Code says what is wrong with it.
            places.append(Layer(MCP_FLAG, given(value)))
    for source, settings, _ in places:
        here = table(settings, "projects", top_of_repository() or os.getcwd())
        yield source, table(settings, "mcpServers") | table(here, "mcpServers")


def managed_files() -> Iterator[str]:
    for folder in MANAGED_FOLDERS:
        yield f"{folder}/managed-settings.json"
        yield from files_in(f"{folder}/managed-settings.d", ".json")


def is_inline(value: str) -> bool:
    return value.lstrip().startswith("{")


def _folder(env: Environment) -> str:
    return folder_of(env, "CLAUDE_CONFIG_DIR", ".claude")


def _own_files(env: Environment) -> dict[str, str]:
    """Each with its name in `--setting-sources`. It reads the repository's local file from any folder."""
    found = {os.path.join(_folder(env), "settings.json"): "user"}
    found.setdefault(os.path.abspath(".claude/settings.json"), "project")
    for folder in (os.getcwd(), top_of_repository() or os.getcwd()):
        found[os.path.join(folder, ".claude/settings.local.json")] = "local"
    return found


def _saved(path: str) -> dict[str, Any]:
    """Claude Code skips a file that is not strict JSON."""
    return read_settings(path, json.loads, _ROUTING_VARIABLE)
