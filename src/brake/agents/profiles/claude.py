"""Claude Code. Its settings files beat its environment, and `--settings` beats all but the managed ones."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

from brake.agents.connection import NO_PROXY_VARIABLES, Connection
from brake.agents.profile import THE_ENVIRONMENT, Endpoint, Environment, Files, Headers, Profile, Refusals
from brake.agents.reading import (
    files_in,
    folder_of,
    home,
    read_settings,
    refuse_remote_work,
    switched_on,
    table,
    take_option,
    unmetered,
)
from brake.core.errors import invalid_input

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


def files(env: Environment) -> Files:
    account = os.path.join(home(env), ".claude.json")
    in_project = files_in(os.path.abspath(".claude"), ".json", beginning="settings")
    return Files(
        settings=[*_own_files(env), *_managed_files()],
        logins=[os.path.join(_folder(env), ".credentials.json")],
        others=[account, os.path.abspath(".mcp.json"), *in_project],
        state_folders=[_folder(env)],
        state_files=[account],
    )


def endpoints(env: Environment) -> Iterator[Endpoint]:
    saved = {path: _variables(path) for path in files(env).settings}
    for path, variables in saved.items():
        if url := variables.get("ANTHROPIC_BASE_URL"):
            yield Endpoint("ANTHROPIC_BASE_URL", path, str(url))
    for source, layer in ((THE_ENVIRONMENT, env), *saved.items()):
        for name, service in DETOURS.items():
            if switched_on(layer.get(name)):
                yield Endpoint(name, source, service=service)


def upstream(env: Environment) -> dict[str, str]:
    saved = _variables(_own_files(env)[0])
    if env.get("ANTHROPIC_BASE_URL") or not saved.get("ANTHROPIC_BASE_URL"):
        return {}
    keys = {name: str(saved.get(name, "")) for name in KEY_VARIABLES}
    return {"ANTHROPIC_BASE_URL": str(saved["ANTHROPIC_BASE_URL"]), **(keys if any(keys.values()) else {})}


def connect(args: list[str], env: dict[str, str], connection: Connection) -> list[str]:
    refuse_remote_work("claude", args, REMOTE_FLAGS, REMOTE_COMMANDS)
    given, args = take_option(args, "--settings")
    settings = _given_settings(given[-1]) if given else {}
    saved = {path: _variables(path) for path in _own_files(env)}
    layers = {THE_ENVIRONMENT: env, **saved, "--settings": table(settings, "env"), **_managed_layers()}
    for name, service in DETOURS.items():
        source, value = _in_force(layers, name)
        if switched_on(value):
            raise unmetered(
                f"Claude Code on {service}", f"Remove {name} from {source} to use Anthropic's API."
            )

    pinned = {
        "ANTHROPIC_BASE_URL": connection.base_urls["anthropic"],
        "ANTHROPIC_CUSTOM_HEADERS": connection.with_key_header(
            _in_force(layers, "ANTHROPIC_CUSTOM_HEADERS")[1]
        ),
        **connection.no_proxy({name: _in_force(layers, name)[1] for name in NO_PROXY_VARIABLES}),
    }
    if "anthropic" in connection.lendable and env.get("ANTHROPIC_API_KEY", connection.key) == connection.key:
        # ANTHROPIC_API_KEY opens a dialog whose default is to refuse the key.
        env.pop("ANTHROPIC_API_KEY", None)
        pinned["ANTHROPIC_AUTH_TOKEN"] = connection.key
    for name in DETOURS:
        env.pop(name, None)
    if given:
        _outrank_files(saved, env, "anthropic" in connection.lendable)
    env.update(pinned)
    settings["env"] = table(settings, "env") | dict.fromkeys(DETOURS, "") | pinned
    # A file, because every user of the machine can read a process's arguments.
    path = os.path.join(connection.folder, f"claude-{os.urandom(8).hex()}.json")
    with open(path, "x", encoding="utf-8") as file:
        json.dump(settings, file)
    return ["--settings", path, *args]


def _outrank_files(saved: Mapping[str, Mapping[str, Any]], env: dict[str, str], lendable: bool) -> None:
    """One invalid field in the user's `--settings` makes Claude Code drop the whole file, ours included."""
    for path, variables in saved.items():
        for name in ("ANTHROPIC_BASE_URL", *DETOURS):
            if not switched_on(variables.get(name)):
                continue
            if not (lendable or env.get("CLAUDE_CODE_OAUTH_TOKEN")):
                advice = f"Leave out --settings, or remove {name} from {path}."
                raise unmetered(
                    "Claude Code on a saved login with both --settings and another address", advice
                )
            # This beats the files too, but it hides a saved login, and the key from the shell tool.
            env["CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST"] = "1"


def _stopping_status(status: int, headers: Headers) -> int:
    """After a 429 or a 503 it would tell a subscriber that the provider is limiting requests for a moment."""
    return 402 if status in (429, 503) and "oauth" in headers.get("anthropic-beta", "") else status


def _folder(env: Environment) -> str:
    return folder_of(env, "CLAUDE_CONFIG_DIR", ".claude")


def _own_files(env: Environment) -> list[str]:
    """The user's settings and then the project's, in the order in which they override each other."""
    in_project = (os.path.abspath(f".claude/{name}") for name in ("settings.json", "settings.local.json"))
    return [os.path.join(_folder(env), "settings.json"), *in_project]


def _managed_files() -> Iterator[str]:
    for folder in MANAGED_FOLDERS:
        yield f"{folder}/managed-settings.json"
        yield from files_in(f"{folder}/managed-settings.d", ".json")


def _variables(path: str) -> dict[str, Any]:
    return table(read_settings(path), "env")


def _in_force(layers: Mapping[str, Mapping[str, Any]], name: str) -> tuple[str, str]:
    """The last layer that sets a variable, and its value there."""
    settings = [(source, str(layer[name] or "")) for source, layer in layers.items() if name in layer]
    return settings[-1] if settings else ("", "")


def _managed_layers() -> dict[str, dict[str, Any]]:
    layers = {path: _variables(path) for path in _managed_files()}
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


PROFILE = Profile(
    name="claude",
    title="Claude Code",
    package="@anthropic-ai/claude-code",
    provider="anthropic",
    user_agent="claude-cli",
    session_header="x-claude-code-session-id",
    thread_header="x-claude-code-agent-id",
    refusals=Refusals(_stopping_status, shows_outer_message=True),
    detours=DETOURS,
    files=files,
    endpoints=endpoints,
    upstream=upstream,
    connect=connect,
)
