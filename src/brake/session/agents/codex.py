"""Codex. It ignores OPENAI_BASE_URL, so it is given a model provider of its own on the command line."""

import json
import os
import tomllib
from collections.abc import Mapping
from typing import Any

from brake.session.agents.reading import (
    home,
    read_settings,
    refuse_remote_work,
    table,
    take_option,
    unmetered,
)
from brake.session.route import KEY_HEADER, Route

# Not "brake": Codex would merge ours with a provider of that name which points at a standing proxy.
PROVIDER = "brake-session"
REPLACEABLE = ("openai", "brake", PROVIDER)
REMOTE_FLAGS = ("--cloud", "--remote")
REMOTE_COMMANDS = ("cloud", "queue", "remote-control")


def upstream(env: Mapping[str, str]) -> dict[str, str]:
    url = _config(env, "config.toml").get("openai_base_url")
    return {"OPENAI_BASE_URL": str(url)} if url and not env.get("OPENAI_BASE_URL") else {}


def connect(args: list[str], env: dict[str, str], route: Route) -> list[str]:
    refuse_remote_work("codex", args, REMOTE_FLAGS, REMOTE_COMMANDS)
    overrides, args = take_option(args, "-c", "--config")
    chosen = _chosen_provider(args, overrides, env)
    if chosen not in REPLACEABLE:
        advice = "Add `-c model_provider=openai` to use OpenAI's API."
        raise unmetered(f"Codex on the model provider {chosen!r}", advice)

    env["BRAKE_KEY"] = route.key
    login = 'env_key="BRAKE_KEY"' if "openai" in route.held else "requires_openai_auth=true"
    provider = (
        f'name="Brake",base_url={json.dumps(route.base_url("openai"))},wire_api="responses",{login},'
        f'env_http_headers={{"{KEY_HEADER}"="BRAKE_KEY"}}'
    )
    # The last override wins, so all of them go in one place, with ours at the end.
    overrides += [f'model_provider="{PROVIDER}"', f"model_providers.{PROVIDER}={{{provider}}}"]
    # In case anything, such as a subagent's role, still selects the built-in provider.
    overrides.append(f"openai_base_url={json.dumps(route.base_url('openai'))}")
    return [*(word for override in overrides for word in ("-c", override)), *args]


def _config(env: Mapping[str, str], name: str) -> dict[str, Any]:
    folder = env.get("CODEX_HOME") or os.path.join(home(env), ".codex")
    return read_settings(os.path.join(folder, name), tomllib.loads)


def _chosen_provider(args: list[str], overrides: list[str], env: Mapping[str, str]) -> object:
    if "--oss" in args:
        return "oss"
    for override in reversed(overrides):
        name, _, value = override.partition("=")
        if name.strip() == "model_provider":
            return value.strip().strip("\"'")
    config = _config(env, "config.toml")
    for profile in take_option(args, "-p", "--profile")[0][-1:] or [str(config.get("profile"))]:
        config = config | table(config, "profiles", profile) | _config(env, f"{profile}.config.toml")
    return config.get("model_provider", "openai")
