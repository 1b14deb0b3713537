"""Codex. It ignores OPENAI_BASE_URL, so its model provider is pointed at Brake on the command line."""

import json
import os
from collections.abc import Iterator

from brake.agents import interception
from brake.agents.arguments import has_flag, refuse_remote_work, take_option
from brake.agents.connection import Connection
from brake.agents.layers import Layer, Layers, Setting
from brake.agents.profile import Endpoint, Environment, Profile, Refusals
from brake.agents.profiles import (
    codex_children,
    codex_hooks,
    codex_providers,
    codex_resuming,
    codex_settings,
    codex_waiting,
)
from brake.agents.profiles.codex_providers import BEDROCK, LOCAL_SERVERS, PROVIDER
from brake.agents.reading import read_settings, table, top_of_repository, unmetered

REMOTE_FLAGS = ("--cloud", "--remote")
REMOTE_COMMANDS = ("cloud", "queue", "remote-control")


def endpoints(env: Environment) -> Iterator[Endpoint]:
    configs = {
        path: read_settings(path, codex_settings.parse_toml) for path in codex_settings.files(env).settings
    }
    defined = {
        name: each for config in configs.values() for name, each in table(config, "model_providers").items()
    }
    for path, config in configs.items():
        config = config | table(config, "profiles", str(config.get("profile")))
        chosen = str(config.get("model_provider", "openai"))
        if url := table(defined, chosen).get("base_url"):
            yield Endpoint("model_provider", path, str(url))
        elif chosen in BEDROCK:
            yield Endpoint("model_provider", path, cloud="Amazon Bedrock")
        elif chosen not in ("openai", *LOCAL_SERVERS):
            yield Endpoint("model_provider", path, service="another provider")
        elif url := config.get("openai_base_url"):
            yield Endpoint("openai_base_url", path, str(url))


def connect(args: list[str], env: dict[str, str], connection: Connection) -> list[str]:
    refuse_remote_work("codex", args, REMOTE_FLAGS, REMOTE_COMMANDS)
    overrides, args = take_option(args, "-c", "--config")
    config = codex_settings.load(args, overrides, env)
    _refuse_http_proxy(env, connection)
    env["BRAKE_KEY"] = connection.key

    chosen = config.get("model_provider")
    if has_flag(args, "--oss"):
        local = take_option(args, "--local-provider")[0] or [config.get("oss_provider").value or "ollama"]
        chosen = Setting(local[-1], "--oss")
    # Codex reads these from its .env file in preference to its environment.
    ((env_file, saved),) = codex_settings.saved_variables(env).items()
    variables = dict(env) | saved
    # What would be metered if Codex were left alone. That file can take it past the proxy port.
    fallback = (
        connection._replace(metered_hosts=()) if interception.diverting(connection, saved) else connection
    )
    url = config.get("model_providers", chosen.value, "base_url").value.rstrip("/")
    on_standing_proxy = chosen.value == "brake" and (not url or url.endswith("/openai/v1"))
    if codex_providers.is_managed(config, chosen, fallback):
        ours = []
    elif chosen.value in ("", "openai", PROVIDER) or on_standing_proxy:
        ours = codex_providers.on_openai(config, variables, connection)
    elif chosen.value in LOCAL_SERVERS:
        ours, env["CODEX_OSS_BASE_URL"] = [], codex_providers.local_server(chosen, env, connection)
    elif chosen.value in BEDROCK:
        ours = codex_providers.on_bedrock(chosen, config, variables, fallback)
    else:
        ours = codex_providers.on_own_provider(chosen, config, variables, connection)
    # In case anything, such as a subagent's role, still selects the built-in provider.
    if not any(each.startswith("openai_base_url=") for each in ours):
        ours.append(f"openai_base_url={json.dumps(connection.base_urls['openai'])}")
    if connection.intercepted:
        interception.warn_of_diversion(connection, codex_children.COMMANDS, saved, env_file)
        project = os.path.join(top_of_repository() or os.getcwd(), ".codex/config.toml")
        is_own = any(layer.source == project for layer in config)
        settings = {} if is_own else read_settings(project, codex_settings.parse_toml)
        ours += codex_children.overrides(config, Layer(project, settings), connection)
    if connection.wraps_up:
        required = Layers(
            [codex_settings.file_layer(f"{codex_settings.SYSTEM_FOLDER}/requirements.toml", env)]
        )
        ours += codex_hooks.overrides(args, config, required, connection)
    # The last override wins, so all of them go in one place, with ours at the end.
    return [*(word for override in (*overrides, *ours) for word in ("-c", override)), *args]


def _refuse_http_proxy(env: Environment, connection: Connection) -> None:
    """Its .env file beats its environment, and so can undo the session's NO_PROXY."""
    ((path, saved),) = codex_settings.saved_variables(env).items()
    if "NO_PROXY" not in saved:
        return
    from urllib.parse import urlsplit  # Like `ipaddress`, too slow to load for a case as rare as this.

    parts = urlsplit(connection.url)
    names = (f"{parts.scheme}_proxy", "all_proxy")
    proxies = {value for name, value in {**env, **saved}.items() if name.lower() in names}
    proxied = proxies - {"", connection.proxy_env.get("HTTPS_PROXY")}  # The session's own leads to Brake.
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
    files=codex_settings.files,
    endpoints=endpoints,
    saved_variables=codex_settings.saved_variables,
    resuming=codex_resuming.RESUMING,
    waiting_tools=codex_waiting.WAITING_TOOLS,
    connect=connect,
)
