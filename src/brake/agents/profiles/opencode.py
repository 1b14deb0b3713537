"""opencode. OPENCODE_CONFIG_CONTENT beats its files. Only the providers that go through Brake are left on."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from brake.agents import interception
from brake.agents.arguments import refuse_remote_work, subcommand, take_option
from brake.agents.connection import KEY_HEADER, Connection
from brake.agents.layers import Layer, Layers, Setting
from brake.agents.profile import Endpoint, Environment, Files, Profile, Refusals, never_retried
from brake.agents.profiles import opencode_hooks, opencode_resuming
from brake.agents.profiles.opencode_providers import Providers
from brake.agents.reading import (
    folder_of,
    home,
    is_moved_into_project,
    lenient_json,
    managed_address,
    read_settings,
    switched_on,
    table,
    top_of_repository,
    unmetered,
    upwards,
)
from brake.core.errors import BrakeError, invalid_input

# With no model chosen it would pick one of these, whose cost no request bounds.
UNMETERED_DEFAULTS = {
    "openai": ["gpt-5.6-terra-pro"],
    "google": ["gemini-3-pro-image", "gemini-3-pro-image-preview"],
}
FILES = ("opencode.json", "opencode.jsonc")
# It retries any error whose body has one of these numbers anywhere in it.
RETRIED_NUMBER = r"4(?=29)|5(?=00|02|03|04|24)"
CONTENT = "OPENCODE_CONFIG_CONTENT"
COMMANDS = (
    *("completion", "acp", "mcp", "run", "debug", "providers", "auth", "agent", "upgrade", "uninstall"),
    *("serve", "web", "models", "stats", "export", "import", "github", "pr", "session", "plugin", "db"),
)
VALUED_FLAGS = (
    "-m",
    "--model",
    "-s",
    "--session",
    "--prompt",
    "--agent",
    "--log-level",
    "--port",
    "--hostname",
)
MANAGED_FOLDERS = ("/etc/opencode", "/Library/Application Support/opencode")


def files(env: Environment) -> Files:
    data = os.path.join(folder_of(env, "XDG_DATA_HOME", ".local/share"), "opencode")
    return Files(
        settings=list(_config_files(env)),
        logins=[os.path.join(data, "auth.json")],
        state_folders=[_config_folder(env), data, _state_folder(env)],
    )


def endpoints(env: Environment) -> Iterator[Endpoint]:
    for path in files(env).settings:
        for name, provider in table(read_settings(path), "provider").items():
            if url := table(provider, "options").get("baseURL"):
                yield Endpoint(f"provider.{name[:60]}.options.baseURL", path, str(url))


def connect(args: list[str], env: dict[str, str], connection: Connection) -> list[str]:
    refuse_remote_work("opencode", args, ["--attach"], ["attach"])
    try:
        config = table(lenient_json(env.get(CONTENT) or "{}"))
    except (ValueError, RecursionError) as problem:
        raise invalid_input(f"brake: cannot read {CONTENT}: {problem}") from None
    layers = Layers(
        Layer(path, read_settings(path, lenient_json, "provider|model"), in_project)
        for path, in_project in _config_files(env, _project_folder(args)).items()
    )
    layers += [Layer(CONTENT, config), *_managed_layers(connection)]
    for layer in layers:
        interception.warn_of_servers(connection, table(layer.settings, "mcp"), "environment", layer.source)
    providers = Providers(layers, read_settings(files(env).logins[0]), env, connection)
    model = _chosen_model(args, layers, env)
    model = model._replace(value=providers.expanded(model))
    chosen = model.value.partition("/")[0]

    routed = {}
    for name in providers.enabled(chosen):
        try:
            routed[name] = providers.options(name)
        except BrakeError:
            # With no model chosen, opencode picks among the configured providers, so none may be left out.
            if name == chosen or (not chosen and name in layers.merged("provider")):
                raise
    if chosen and chosen not in routed:
        advice = "Choose a model with -m, from a provider that has an API key or a baseURL in opencode.json."
        raise unmetered(f"opencode on {model.value!r}, which {model.source} names", advice)
    if not chosen and (first := _first_own_model(layers, routed)):
        config["model"] = first

    entries = config["provider"] = table(config, "provider")
    for name, ours in routed.items():
        options = table(entries, name, "options") | ours
        options["headers"] = table(options, "headers") | {KEY_HEADER: connection.key}
        entries[name] = table(entries, name) | {"options": options}
        if name in UNMETERED_DEFAULTS:
            own = layers.merged("provider", name).get("blacklist")
            entries[name]["blacklist"] = [*(own if isinstance(own, list) else []), *UNMETERED_DEFAULTS[name]]
    config["enabled_providers"] = list(routed)
    if connection.wraps_up:
        config = opencode_hooks.added(config, args, env, connection)
    env[CONTENT] = json.dumps(config)
    return args


def _chosen_model(args: list[str], layers: Layers, env: Environment) -> Setting:
    if flags := take_option(args, "-m", "--model")[0]:
        return Setting(flags[-1], "-m")
    if (saved := layers.get("model")).value:
        return saved
    path = os.path.join(_state_folder(env), "model.json")
    recent = read_settings(path).get("recent")
    if isinstance(recent, list) and recent and (provider := table(recent[0]).get("providerID")):
        return Setting(f"{provider}/{recent[0].get('modelID')}", path)
    return Setting()


def _first_own_model(layers: Layers, routed: dict[str, Any]) -> str:
    """It prefers the providers in its settings, and would lose that preference once all are named there."""
    names = (name for name in layers.merged("provider") if name in routed)
    return next((f"{name}/{it}" for name in names for it in layers.merged("provider", name, "models")), "")


def _managed_layers(connection: Connection) -> Iterator[Layer]:
    for path in (os.path.join(folder, name) for folder in MANAGED_FOLDERS for name in FILES):
        config = read_settings(path)
        urls = (table(each, "options").get("baseURL") for each in table(config, "provider").values())
        moves = any(url and not interception.catches(connection, str(url)) for url in urls)
        if moves or "enabled_providers" in config:
            raise managed_address("opencode", f"{path} chooses its providers")
        yield Layer(path, config)


def _config_folder(env: Environment) -> str:
    return os.path.join(folder_of(env, "XDG_CONFIG_HOME", ".config"), "opencode")


def _state_folder(env: Environment) -> str:
    return os.path.join(folder_of(env, "XDG_STATE_HOME", ".local/state"), "opencode")


def _project_folder(args: list[str]) -> str:
    """It works in the folder of `run --dir`, or in one that stands in place of a subcommand."""
    if named := take_option(args, "--dir")[0]:
        return named[-1]
    first = subcommand(args, *VALUED_FLAGS)
    return first if first not in COMMANDS and os.path.isdir(first) else "."


def _config_files(env: Environment, project: str = ".") -> dict[str, bool]:
    """In the order in which they override each other, each with whether it is a project's."""
    above = upwards(project)
    folders = above[: above.index(top_of_repository(project) or "/") + 1][::-1]
    if switched_on(env.get("OPENCODE_DISABLE_PROJECT_CONFIG")):
        folders = []
    users = [os.path.join(home(env), ".opencode"), *filter(None, [env.get("OPENCODE_CONFIG_DIR")])]
    found = {os.path.join(_config_folder(env), name): False for name in ("config.json", *FILES)}
    found |= dict.fromkeys(filter(None, [env.get("OPENCODE_CONFIG")]), False)
    for folder in (*folders, *(os.path.join(each, ".opencode") for each in reversed(folders)), *users):
        found |= {os.path.join(folder, name): folder not in users for name in FILES}
    moving = ("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "XDG_CONFIG_HOME")
    return {
        path: in_project or is_moved_into_project(path, env, *moving) for path, in_project in found.items()
    }


def _without_retried_numbers(text: str) -> str:
    """Splits such numbers with a character that doesn't show, or in a command with one that a shell drops."""
    prose, cue, command = text.partition("with: brake ")
    return re.sub(RETRIED_NUMBER, "\\g<0>\u2060", prose) + cue + re.sub(RETRIED_NUMBER, "\\g<0>''", command)


PROFILE = Profile(
    name="opencode",
    title="opencode",
    package="opencode-ai",
    user_agent="opencode",
    session_header="x-opencode-session-id",
    refusals=Refusals(never_retried, _without_retried_numbers, shows_outer_message=True, omit_fields=True),
    files=files,
    endpoints=endpoints,
    parent_header="x-parent-session-id",
    resuming=opencode_resuming.RESUMING,
    connect=connect,
)
