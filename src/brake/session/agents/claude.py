"""Claude Code. Its settings files beat its environment, and `--settings` beats all but the managed ones."""

import json
import os
from collections.abc import Mapping
from typing import Any

from brake.core.errors import invalid_input
from brake.session.agents.reading import (
    home,
    read_settings,
    refuse_remote_work,
    switched_on,
    table,
    take_option,
    unmetered,
)
from brake.session.route import Route

# Each makes it ignore ANTHROPIC_BASE_URL.
DETOURS = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_MANTLE": "Amazon Bedrock",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": "AWS",
    "CLAUDE_CODE_USE_VERTEX": "Google Vertex AI",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": "Google Cloud",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
    "CLAUDE_CODE_USE_GATEWAY": "a Claude gateway",
    "ANTHROPIC_UNIX_SOCKET": "a Unix socket",
}
MANAGED_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
REMOTE_FLAGS = ("--cloud", "--environment", "--desktop", "--bg", "--background")
REMOTE_COMMANDS = ("ultrareview", "attach", "respawn")
KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")


def upstream(env: Mapping[str, str]) -> dict[str, str]:
    saved = _variables(_user_file(env))
    if env.get("ANTHROPIC_BASE_URL") or not saved.get("ANTHROPIC_BASE_URL"):
        return {}
    keys = {name: str(saved.get(name, "")) for name in KEY_VARIABLES}
    return {"ANTHROPIC_BASE_URL": str(saved["ANTHROPIC_BASE_URL"]), **(keys if any(keys.values()) else {})}


def connect(args: list[str], env: dict[str, str], route: Route) -> list[str]:
    refuse_remote_work("claude", args, REMOTE_FLAGS, REMOTE_COMMANDS)
    given, args = take_option(args, "--settings")
    settings = _given_settings(given[-1]) if given else {}
    files = (_user_file(env), ".claude/settings.json", ".claude/settings.local.json")
    layers: dict[str, Mapping[str, Any]] = {
        "the environment": env,
        **{path: _variables(path) for path in files},
        "--settings": table(settings, "env"),
        **_managed_layers(),
    }
    for name, service in DETOURS.items():
        source, value = _in_force(layers, name)
        if switched_on(value):
            raise unmetered(
                f"Claude Code on {service}", f"Remove {name} from {source} to use Anthropic's API."
            )

    pinned = {
        "ANTHROPIC_BASE_URL": route.base_url("anthropic"),
        "ANTHROPIC_CUSTOM_HEADERS": route.with_key_header(_in_force(layers, "ANTHROPIC_CUSTOM_HEADERS")[1]),
    }
    if "anthropic" in route.held and env.get("ANTHROPIC_API_KEY", route.key) == route.key:
        # ANTHROPIC_API_KEY opens a dialog whose default is to refuse the key.
        env.pop("ANTHROPIC_API_KEY", None)
        pinned["ANTHROPIC_AUTH_TOKEN"] = route.key
    for name in DETOURS:
        env.pop(name, None)
    if given:
        _outrank_files({path: layers[path] for path in files}, env, "anthropic" in route.held)
    env.update(pinned)
    settings["env"] = table(settings, "env") | dict.fromkeys(DETOURS, "") | pinned
    # A file, because every user of the machine can read a process's arguments.
    path = os.path.join(route.folder, f"claude-{os.urandom(8).hex()}.json")
    with open(path, "x", encoding="utf-8") as file:
        json.dump(settings, file)
    return ["--settings", path, *args]


def _outrank_files(files: Mapping[str, Mapping[str, Any]], env: dict[str, str], held: bool) -> None:
    """One invalid field in the user's `--settings` makes Claude Code drop the whole file, ours included."""
    for path, variables in files.items():
        for name in ("ANTHROPIC_BASE_URL", *DETOURS):
            if not switched_on(variables.get(name)):
                continue
            if not (held or env.get("CLAUDE_CODE_OAUTH_TOKEN")):
                advice = f"Leave out --settings, or remove {name} from {path}."
                raise unmetered(
                    "Claude Code on a saved login with both --settings and another address", advice
                )
            # This beats the files too, but it hides a saved login, and the key from the shell tool.
            env["CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST"] = "1"


def _user_file(env: Mapping[str, str]) -> str:
    return os.path.join(env.get("CLAUDE_CONFIG_DIR") or os.path.join(home(env), ".claude"), "settings.json")


def _variables(path: str) -> dict[str, Any]:
    return table(read_settings(path), "env")


def _in_force(layers: Mapping[str, Mapping[str, Any]], name: str) -> tuple[str, str]:
    """The last layer that sets a variable, and its value there."""
    settings = [(source, str(layer[name] or "")) for source, layer in layers.items() if name in layer]
    return settings[-1] if settings else ("", "")


def _managed_layers() -> dict[str, dict[str, Any]]:
    paths = []
    for folder in MANAGED_FOLDERS:
        paths.append(f"{folder}/managed-settings.json")
        if os.path.isdir(parts := f"{folder}/managed-settings.d"):
            paths += sorted(f"{parts}/{name}" for name in os.listdir(parts) if name.endswith(".json"))
    layers = {path: _variables(path) for path in paths}
    for path, variables in layers.items():
        if "ANTHROPIC_BASE_URL" in variables:
            raise unmetered("Claude Code at a managed address", f"{path} sets ANTHROPIC_BASE_URL.")
    return layers


def _given_settings(value: str) -> dict[str, Any]:
    """The user's own `--settings`, which ours would otherwise replace whole."""
    try:
        if not value.lstrip().startswith("{"):
            with open(value, encoding="utf-8-sig") as file:
                value = file.read()
        return table(json.loads(value))
    except (OSError, ValueError, RecursionError) as problem:
        raise invalid_input(f"brake: cannot read claude's --settings: {problem}") from None
