"""opencode. OPENCODE_CONFIG_CONTENT beats its files. It knows many providers: only ours are left on."""

import json
import os
from collections.abc import Mapping
from typing import Any

from brake.core.errors import invalid_input
from brake.session.agents.reading import (
    home,
    lenient_json,
    read_settings,
    refuse_remote_work,
    table,
    take_option,
    unmetered,
)
from brake.session.route import KEY_HEADER, Route

# Its name for a provider: ours, and what it needs after the usual base URL.
PROVIDERS = {
    "anthropic": ("anthropic", "/v1"),
    "openai": ("openai", ""),
    "google": ("gemini", "/v1beta"),
    "openrouter": ("openrouter", ""),
    "deepseek": ("deepseek", ""),
}
# With no model chosen it would pick one of these, whose cost no request bounds.
UNMETERED_DEFAULTS = {
    "openai": ["gpt-5.6-terra-pro"],
    "google": ["gemini-3-pro-image", "gemini-3-pro-image-preview"],
}
FILES = ("opencode.json", "opencode.jsonc")


def upstream(env: Mapping[str, str]) -> dict[str, str]:
    return {}


def connect(args: list[str], env: dict[str, str], route: Route) -> list[str]:
    refuse_remote_work("opencode", args, ["--attach"], ["attach"])
    try:
        config = table(lenient_json(env.get("OPENCODE_CONFIG_CONTENT") or "{}"))
    except (ValueError, RecursionError) as problem:
        raise invalid_input(f"brake: cannot read OPENCODE_CONFIG_CONTENT: {problem}") from None
    layers = [*map(read_settings, _config_files(env)), config]
    usable = _usable(layers, env, route)
    saved_models = [str(layer["model"]) for layer in layers if layer.get("model")]
    for model in (saved_models + take_option(args, "-m", "--model")[0])[-1:]:
        if model.partition("/")[0] not in usable:
            advice = f"Choose a model with -m, from a provider that has an API key: {', '.join(PROVIDERS)}."
            raise unmetered(f"opencode on {model!r}", advice)

    providers = config["provider"] = table(config, "provider")
    for name, (provider, suffix) in usable.items():
        options = table(providers, name, "options")
        options["baseURL"] = route.base_url(provider) + suffix
        options["headers"] = table(options, "headers") | {KEY_HEADER: route.key}
        if provider in route.held:
            options["apiKey"] = route.key
        providers[name] = table(providers, name) | {"options": options}
        if name in UNMETERED_DEFAULTS:
            hidden = [table(layer, "provider", name).get("blacklist") for layer in layers]
            own = next((models for models in reversed(hidden) if isinstance(models, list)), [])
            providers[name]["blacklist"] = [*own, *UNMETERED_DEFAULTS[name]]
    config["enabled_providers"] = list(usable)
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    return args


def _config_files(env: Mapping[str, str]) -> list[str]:
    """In the order in which they override each other."""
    user = os.path.join(env.get("XDG_CONFIG_HOME") or os.path.join(home(env), ".config"), "opencode")
    folders = [os.getcwd()]
    while not os.path.exists(os.path.join(folders[0], ".git")) and folders[0] != "/":
        folders.insert(0, os.path.dirname(folders[0]))
    return [
        *(os.path.join(user, name) for name in ("config.json", *FILES)),
        env.get("OPENCODE_CONFIG", ""),
        *(os.path.join(folder, name) for folder in folders for name in FILES),
    ]


def _usable(layers: list[dict[str, Any]], env: Mapping[str, str], route: Route) -> dict[str, tuple[str, str]]:
    """The providers that can be metered and have a key. Naming any other would make it a default."""
    data = env.get("XDG_DATA_HOME") or os.path.join(home(env), ".local/share")
    logins = read_settings(os.path.join(data, "opencode/auth.json"))
    allowed = [
        layer["enabled_providers"] for layer in layers if isinstance(layer.get("enabled_providers"), list)
    ]
    usable = {}
    for name, (provider, suffix) in (PROVIDERS | {name: (name, "") for name in route.compatible}).items():
        has_key = (
            provider in route.held
            or name in logins
            or f"{provider.upper()}_API_KEY" in env
            or any(table(layer, "provider", name) for layer in layers)
        )
        # A subscription login is handled by a plugin, which may send calls wherever it likes.
        if has_key and table(logins, name).get("type") != "oauth" and (not allowed or name in allowed[-1]):
            usable[name] = (provider, suffix)
    return usable
