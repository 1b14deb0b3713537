"""Codex. It ignores OPENAI_BASE_URL, so it is given a model provider of its own on the command line."""

import json
import os
from collections.abc import Iterator
from typing import Any

from brake.agents.connection import KEY_HEADER, Connection
from brake.agents.profile import Endpoint, Environment, Files, Profile, Refusals
from brake.agents.reading import (
    dotenv,
    files_in,
    folder_of,
    read_settings,
    refuse_remote_work,
    table,
    take_option,
    unmetered,
)

# Not "brake": Codex would merge ours with a provider of that name which points at a standing proxy.
PROVIDER = "brake-session"
REPLACEABLE = ("openai", "brake", PROVIDER)
REMOTE_FLAGS = ("--cloud", "--remote")
REMOTE_COMMANDS = ("cloud", "queue", "remote-control")


def files(env: Environment) -> Files:
    folder = _folder(env)
    return Files(
        settings=[
            f"{folder}/config.toml",
            *files_in(folder, ".config.toml"),
            os.path.abspath(".codex/config.toml"),
        ],
        logins=[f"{folder}/auth.json"],
        others=[f"{folder}/.env"],
        state_folders=[folder],
    )


def endpoints(env: Environment) -> Iterator[Endpoint]:
    configs = {path: read_settings(path, _toml) for path in files(env).settings}
    defined = {
        name: each for config in configs.values() for name, each in table(config, "model_providers").items()
    }
    for path, config in configs.items():
        config = config | table(config, "profiles", str(config.get("profile")))
        chosen = str(config.get("model_provider", "openai"))
        if url := table(defined, chosen).get("base_url"):
            yield Endpoint("model_provider", path, str(url))
        elif chosen != "openai":
            yield Endpoint("model_provider", path, service="another provider")
        elif url := config.get("openai_base_url"):
            yield Endpoint("openai_base_url", path, str(url))


def upstream(env: Environment) -> dict[str, str]:
    url = _config(env, "config.toml").get("openai_base_url")
    return {"OPENAI_BASE_URL": str(url)} if url and not env.get("OPENAI_BASE_URL") else {}


def connect(args: list[str], env: dict[str, str], connection: Connection) -> list[str]:
    refuse_remote_work("codex", args, REMOTE_FLAGS, REMOTE_COMMANDS)
    overrides, args = take_option(args, "-c", "--config")
    chosen = _chosen_provider(args, overrides, env)
    if chosen not in REPLACEABLE:
        advice = "Add `-c model_provider=openai` to use OpenAI's API."
        raise unmetered(f"Codex on the model provider {chosen!r}", advice)
    _refuse_http_proxy(env, connection.url)

    env["BRAKE_KEY"] = connection.key
    login = 'env_key="BRAKE_KEY"' if "openai" in connection.lendable else "requires_openai_auth=true"
    provider = (
        f'name="Brake",base_url={json.dumps(connection.base_urls["openai"])},wire_api="responses",{login},'
        f'env_http_headers={{"{KEY_HEADER}"="BRAKE_KEY"}}'
    )
    # The last override wins, so all of them go in one place, with ours at the end.
    overrides += [f'model_provider="{PROVIDER}"', f"model_providers.{PROVIDER}={{{provider}}}"]
    # In case anything, such as a subagent's role, still selects the built-in provider.
    overrides.append(f"openai_base_url={json.dumps(connection.base_urls['openai'])}")
    return [*(word for override in overrides for word in ("-c", override)), *args]


def _refuse_http_proxy(env: Environment, url: str) -> None:
    """Its .env file beats its environment, and so can undo the session's NO_PROXY."""
    path = os.path.join(_folder(env), ".env")
    saved = read_settings(path, dotenv)
    if "NO_PROXY" not in saved:
        return
    from urllib.parse import urlsplit  # Like `ipaddress`, too slow to load for a case as rare as this.

    parts = urlsplit(url)
    names = (f"{parts.scheme}_proxy", "all_proxy")
    proxied = any(value for name, value in {**env, **saved}.items() if name.lower() in names)
    host = parts.hostname or ""
    if proxied and not any(_exempts(entry.strip(), host) for entry in saved["NO_PROXY"].split(",")):
        advice = f"Add {host} to NO_PROXY in {path}."
        raise unmetered("Codex while it would send its calls for Brake to your HTTP proxy", advice)


def _exempts(entry: str, host: str) -> bool:
    """As Codex reads an entry of NO_PROXY: only an address or a network exempts an address."""
    from ipaddress import ip_address, ip_network

    if entry.lower() in ("$no_proxy", "${no_proxy}"):
        return True
    try:
        address = ip_address(host)
    except ValueError:
        return entry == "*" or f".{host}".endswith(f".{entry.lower().lstrip('.')}")
    try:
        return address in ip_network(entry, strict=False)
    except ValueError:
        return False


def _folder(env: Environment) -> str:
    return folder_of(env, "CODEX_HOME", ".codex")


def _config(env: Environment, name: str) -> dict[str, Any]:
    return read_settings(os.path.join(_folder(env), name), _toml)


def _toml(text: str) -> dict[str, Any]:
    import tomllib  # Slow to load, and every session and server loads this profile.

    return tomllib.loads(text)


def _chosen_provider(args: list[str], overrides: list[str], env: Environment) -> object:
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


PROFILE = Profile(
    name="codex",
    title="Codex",
    package="@openai/codex",
    provider="openai",
    user_agent="codex",
    own_header="originator",
    session_header="session-id",
    thread_header="thread-id",
    # It retries every status but 400, or hides the message.
    refusals=Refusals(lambda status, headers: 400, openai_codes={400: "invalid_prompt"}),
    files=files,
    endpoints=endpoints,
    upstream=upstream,
    connect=connect,
)
