"""opencode. OPENCODE_CONFIG_CONTENT beats its files. It knows many providers: only ours are left on."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from brake.agents.connection import KEY_HEADER, Connection
from brake.agents.profile import (
    Endpoint,
    Environment,
    Files,
    Profile,
    Refusals,
    never_retried,
)
from brake.agents.reading import (
    folder_of,
    lenient_json,
    read_settings,
    refuse_remote_work,
    table,
    take_option,
    unmetered,
)
from brake.core.errors import invalid_input

# Its names for providers, where they differ from Brake's.
OWN_NAMES = {"gemini": "google"}
# For each format, the version that it expects at the end of a base URL, where the official SDKs add it.
VERSIONS = {"anthropic": "/v1", "gemini": "/v1beta"}
# With no model chosen it would pick one of these, whose cost no request bounds.
UNMETERED_DEFAULTS = {
    "openai": ["gpt-5.6-terra-pro"],
    "google": ["gemini-3-pro-image", "gemini-3-pro-image-preview"],
}
FILES = ("opencode.json", "opencode.jsonc")
# It retries any error whose body has one of these numbers anywhere in it.
RETRIED_NUMBER = r"4(?=29)|5(?=00|02|03|04|24)"


def files(env: Environment) -> Files:
    config = os.path.join(folder_of(env, "XDG_CONFIG_HOME", ".config"), "opencode")
    data = os.path.join(folder_of(env, "XDG_DATA_HOME", ".local/share"), "opencode")
    state = os.path.join(folder_of(env, "XDG_STATE_HOME", ".local/state"), "opencode")
    return Files(
        settings=_config_files(config, env),
        logins=[os.path.join(data, "auth.json")],
        state_folders=[config, data, state],
    )


def endpoints(env: Environment) -> Iterator[Endpoint]:
    for path in dict.fromkeys(files(env).settings):
        for name, provider in table(read_settings(path), "provider").items():
            if url := table(provider, "options").get("baseURL"):
                yield Endpoint(f"provider.{name[:60]}.options.baseURL", path, str(url))


def connect(args: list[str], env: dict[str, str], connection: Connection) -> list[str]:
    refuse_remote_work("opencode", args, ["--attach"], ["attach"])
    try:
        config = table(lenient_json(env.get("OPENCODE_CONFIG_CONTENT") or "{}"))
    except (ValueError, RecursionError) as problem:
        raise invalid_input(f"brake: cannot read OPENCODE_CONFIG_CONTENT: {problem}") from None
    layers = [*map(read_settings, files(env).settings), config]
    usable = _usable(layers, env, connection)
    saved_models = [str(layer["model"]) for layer in layers if layer.get("model")]
    for model in (saved_models + take_option(args, "-m", "--model")[0])[-1:]:
        if model.partition("/")[0] not in usable:
            known = ", ".join(OWN_NAMES.get(each, each) for each in connection.model_providers)
            advice = f"Choose a model with -m, from a provider that has an API key: {known}."
            raise unmetered(f"opencode on {model!r}", advice)

    providers = config["provider"] = table(config, "provider")
    for name, provider in usable.items():
        options = table(providers, name, "options")
        version = VERSIONS.get(connection.model_providers[provider]["format"], "")
        options["baseURL"] = connection.base_urls[provider] + version
        options["headers"] = table(options, "headers") | {KEY_HEADER: connection.key}
        if provider in connection.lendable:
            options["apiKey"] = connection.key
        providers[name] = table(providers, name) | {"options": options}
        if name in UNMETERED_DEFAULTS:
            hidden = [table(layer, "provider", name).get("blacklist") for layer in layers]
            own = next((models for models in reversed(hidden) if isinstance(models, list)), [])
            providers[name]["blacklist"] = [*own, *UNMETERED_DEFAULTS[name]]
    config["enabled_providers"] = list(usable)
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    return args


def _config_files(user: str, env: Environment) -> list[str]:
    """In the order in which they override each other."""
    folders = [os.getcwd()]
    while not os.path.exists(os.path.join(folders[0], ".git")) and folders[0] != "/":
        folders.insert(0, os.path.dirname(folders[0]))
    return [
        *(os.path.join(user, name) for name in ("config.json", *FILES)),
        *filter(None, [env.get("OPENCODE_CONFIG")]),
        *(os.path.join(folder, name) for folder in folders for name in FILES),
    ]


def _usable(layers: list[dict[str, Any]], env: Environment, connection: Connection) -> dict[str, str]:
    """By its names, the providers that have a key. Naming any other would make it a default."""
    logins = read_settings(files(env).logins[0])
    allowed = [
        layer["enabled_providers"] for layer in layers if isinstance(layer.get("enabled_providers"), list)
    ]
    usable = {}
    for provider, facts in connection.model_providers.items():
        name = OWN_NAMES.get(provider, provider)
        has_key = (
            provider in connection.lendable
            or name in logins
            or facts["key_variable"] in env
            or any(table(layer, "provider", name) for layer in layers)
        )
        # A subscription login is handled by a plugin, which may send calls wherever it likes.
        if has_key and table(logins, name).get("type") != "oauth" and (not allowed or name in allowed[-1]):
            usable[name] = provider
    return usable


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
    connect=connect,
)
