"""Codex. It ignores OPENAI_BASE_URL, so its model provider is pointed at Brake on the command line."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from brake.agents import interception
from brake.agents.connection import KEY_HEADER, Connection
from brake.agents.layers import Layer, Layers, Setting, is_own_key
from brake.agents.profile import THE_ENVIRONMENT, Endpoint, Environment, Files, Profile, Refusals
from brake.agents.profiles import codex_children, codex_hooks, codex_resuming, codex_waiting
from brake.agents.reading import (
    files_in,
    folder_of,
    is_moved_into_project,
    managed_address,
    read_dotenv,
    read_settings,
    refuse_remote_work,
    table,
    take_option,
    top_of_repository,
    unmetered,
)

# Not "brake": Codex would merge ours with a provider of that name which points at a standing proxy.
PROVIDER = "brake-session"
LOCAL_SERVERS = ("ollama", "lmstudio")
LM_STUDIO_PORT = "1234"
BEDROCK = {
    "amazon-bedrock": "bedrock-mantle.{}.api.aws",
    "amazon-bedrock-runtime": "bedrock-runtime.{}.amazonaws.com",
}
BEDROCK_KEY = "AWS_BEARER_TOKEN_BEDROCK"
SYSTEM_FOLDER = "/etc/codex"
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
        elif chosen in BEDROCK:
            yield Endpoint("model_provider", path, cloud="Amazon Bedrock")
        elif chosen not in ("openai", *LOCAL_SERVERS):
            yield Endpoint("model_provider", path, service="another provider")
        elif url := config.get("openai_base_url"):
            yield Endpoint("openai_base_url", path, str(url))


def saved_variables(env: Environment) -> dict[str, dict[str, str]]:
    path = os.path.join(_folder(env), ".env")
    return {path: read_dotenv(path)}


def connect(args: list[str], env: dict[str, str], connection: Connection) -> list[str]:
    refuse_remote_work("codex", args, REMOTE_FLAGS, REMOTE_COMMANDS)
    overrides, args = take_option(args, "-c", "--config")
    config = _layers(args, overrides, env)
    _refuse_http_proxy(env, connection)
    env["BRAKE_KEY"] = connection.key

    chosen = config.get("model_provider")
    if "--oss" in args[: args.index("--") if "--" in args else None]:
        local = take_option(args, "--local-provider")[0] or [config.get("oss_provider").value or "ollama"]
        chosen = Setting(local[-1], "--oss")
    # Codex reads these from its .env file in preference to its environment.
    ((env_file, saved),) = saved_variables(env).items()
    variables = dict(env) | saved
    # What would be metered if Codex were left alone. That file can take it past the proxy port.
    fallback = (
        connection._replace(metered_hosts=()) if interception.diverting(connection, saved) else connection
    )
    url = config.get("model_providers", chosen.value, "base_url").value.rstrip("/")
    on_standing_proxy = chosen.value == "brake" and (not url or url.endswith("/openai/v1"))
    if _is_managed(config, chosen, fallback):
        ours = []
    elif chosen.value in ("", "openai", PROVIDER) or on_standing_proxy:
        ours = _on_openai(config, variables, connection)
    elif chosen.value in LOCAL_SERVERS:
        ours, env["CODEX_OSS_BASE_URL"] = [], _local_server(chosen, env, connection)
    elif chosen.value in BEDROCK:
        ours = _on_bedrock(chosen, config, variables, fallback)
    else:
        ours = _on_own_provider(chosen, config, variables, connection)
    # In case anything, such as a subagent's role, still selects the built-in provider.
    if not any(each.startswith("openai_base_url=") for each in ours):
        ours.append(f"openai_base_url={json.dumps(connection.base_urls['openai'])}")
    if connection.intercepted:
        interception.warn_of_diversion(connection, codex_children.COMMANDS, saved, env_file)
        project = os.path.join(top_of_repository() or os.getcwd(), ".codex/config.toml")
        is_own = any(layer.source == project for layer in config)
        settings = {} if is_own else read_settings(project, _toml)
        ours += codex_children.overrides(config, Layer(project, settings), connection)
    if connection.wraps_up:
        required = Layers([_file(f"{SYSTEM_FOLDER}/requirements.toml", env)])
        ours += codex_hooks.overrides(args, config, required, connection)
    # The last override wins, so all of them go in one place, with ours at the end.
    return [*(word for override in (*overrides, *ours) for word in ("-c", override)), *args]


def _on_openai(config: Layers, variables: Environment, connection: Connection) -> list[str]:
    """In place of the built-in provider, which would first try a WebSocket."""
    url, borrows = connection.base_urls["openai"], "openai" in connection.lendable
    if (gateway := config.get("openai_base_url")).value:
        # A gateway gets the key that Codex alone would send, and it never reads OPENAI_API_KEY.
        saved = read_settings(os.path.join(_folder(variables), "auth.json"))
        key = variables.get("CODEX_API_KEY") or str(saved.get("OPENAI_API_KEY") or saved.get("tokens") or "")
        borrows = borrows and not is_own_key(key)
        url = gateway.through(connection, "openai", "OPENAI_API_KEY" if borrows else "")
    login = 'env_key="BRAKE_KEY"' if borrows else "requires_openai_auth=true"
    provider = (
        f'name="Brake",base_url={json.dumps(url)},wire_api="responses",{login},'
        f'env_http_headers={{"{KEY_HEADER}"="BRAKE_KEY"}}'
    )
    return [
        f'model_provider="{PROVIDER}"',
        f"model_providers.{PROVIDER}={{{provider}}}",
        f"openai_base_url={json.dumps(url)}",
    ]


def _on_own_provider(
    chosen: Setting, config: Layers, variables: Environment, connection: Connection
) -> list[str]:
    """Only its address changes, so its key, headers and query stay, and so do its conversations."""
    place = ("model_providers", chosen.value)
    gateway = config.get(*place, "base_url")
    setup = f"Codex on the model provider {chosen.value!r}, which {chosen.source} chooses"
    if not gateway.value:
        raise unmetered(setup, "Give that provider a base_url, or add `-c model_provider=openai`.")
    if not re.fullmatch(r"[\w -]+", chosen.value):
        raise unmetered(setup, "Name it with only letters, digits, - and _, so that `-c` can change it.")
    names = [
        config.get(*place, "env_key").value,
        *map(str, config.merged(*place, "env_http_headers").values()),
    ]
    borrowed = [name for name in names if name != "BRAKE_KEY" and variables.get(name) == connection.key]
    if config.get(*place, "requires_openai_auth").value and variables.get("CODEX_API_KEY") == connection.key:
        borrowed.append("OPENAI_API_KEY")
    # Codex itself tells Azure by the provider's name, since a company's front for it may have any address.
    on_azure = "azure" in (chosen.value.lower(), config.get(*place, "name").value.lower())
    url = gateway.through(connection, "azure" if on_azure else "openai", next(iter(borrowed), ""))
    changes = (
        f"base_url={json.dumps(url)}",
        f'env_http_headers.{KEY_HEADER}="BRAKE_KEY"',
        "supports_websockets=false",
    )
    return [f"model_providers.{chosen.value}.{change}" for change in changes]


def _on_bedrock(chosen: Setting, config: Layers, variables: Environment, connection: Connection) -> list[str]:
    """These built-in providers take no header from the environment, and a key must not be an argument."""
    place = ("model_providers", chosen.value)
    borrows = variables.get(BEDROCK_KEY) == connection.key
    if connection.on_server and not borrows:
        if _is_caught(config, chosen.value, connection):
            return []
        advice = (
            f"Have the server hold {BEDROCK_KEY}, or unset BRAKE_URL and BRAKE_KEY to run the session here."
        )
        raise unmetered(f"Codex on Bedrock with its own login on a server, as {chosen.source} has it", advice)
    if (gateway := config.get(*place, "base_url")).value:
        url = gateway.through(connection, "bedrock", BEDROCK_KEY if borrows else "")
    else:
        region = config.get(*place, "aws", "region").value or variables.get("AWS_REGION", "")
        url = "/".join(filter(None, [connection.url, "bedrock", region, "openai/v1"]))
    return [f"model_providers.{chosen.value}.base_url={json.dumps(url)}"]


def _local_server(chosen: Setting, env: Environment, connection: Connection) -> str:
    if connection.on_server:
        advice = (
            "It can send no Brake key. Unset BRAKE_URL and BRAKE_KEY, to run the session on this machine."
        )
        raise unmetered(f"Codex on {chosen.value} through a server, as {chosen.source} has it", advice)
    url, port = env.get("CODEX_OSS_BASE_URL", "").strip(), env.get("CODEX_OSS_PORT", "").strip()
    if chosen.value == "ollama" and not (url or port):
        return f"{connection.url}/ollama/v1"
    url = url or f"http://localhost:{port or LM_STUDIO_PORT}/v1"
    return Setting(url, THE_ENVIRONMENT).through(connection, "ollama")


def _layers(args: list[str], overrides: list[str], env: Environment) -> Layers:
    """A project's own file is not among them: Codex lets it choose no provider and no address."""
    paths = [f"{SYSTEM_FOLDER}/config.toml", os.path.join(_folder(env), "config.toml")]
    if "--ignore-user-config" in args:
        paths.pop()
    layers = Layers(_file(path, env) for path in paths)
    for profile in take_option(args, "-p", "--profile")[0][-1:] or filter(
        None, [layers.get("profile").value]
    ):
        path = os.path.join(_folder(env), f"{profile}.config.toml")
        # Older versions keep their profiles in config.toml.
        layers += [
            layers[-1]._replace(settings=layers.merged("profiles", profile)),
            _file(path, env),
        ]
    layers += (Layer("-c", _override(each)) for each in overrides)
    return layers


def _is_managed(config: Layers, chosen: Setting, connection: Connection) -> bool:
    """Whether settings that nothing overrides say where it calls. Raises unless that is metered anyway."""
    managed = read_settings(path := f"{SYSTEM_FOLDER}/managed_config.toml", _toml)
    fixed = [name for name in ("model_provider", "openai_base_url") if name in managed]
    if not (fixed or table(managed, "model_providers", chosen.value)):
        return False
    provider = str(managed.get("model_provider") or chosen.value)
    if not _is_caught(Layers([*config, Layer(path, managed)]), provider, connection):
        raise managed_address("Codex", f"{path} sets {next(iter(fixed), 'its provider')}")
    return True


def _is_caught(config: Layers, provider: str, connection: Connection) -> bool:
    """Whether its calls to that provider are metered with no change of address."""
    url = config.get("model_providers", provider, "base_url").value
    if provider in ("", "openai"):
        url = config.get("openai_base_url").value or "https://api.openai.com"
    elif provider in BEDROCK and not url:
        region = config.get("model_providers", provider, "aws", "region").value or "us-east-1"
        url = f"https://{BEDROCK[provider].format(region)}"
    return interception.catches(connection, url)


def _file(path: str, env: Environment) -> Layer:
    settings = read_settings(path, _toml, "model_provider|base_url")
    return Layer(path, settings, is_moved_into_project(path, env, "CODEX_HOME"))


def _override(text: str) -> dict[str, Any]:
    """As Codex reads `-c a.b=value`: the value is TOML, or else plain text."""
    name, _, written = text.partition("=")
    try:
        value = _toml(f"value = {written}")["value"]
    except (ValueError, RecursionError):
        value = written.strip().strip("\"'")
    for key in reversed(name.strip().split(".")):
        value = {key: value}
    return table(value)


def _refuse_http_proxy(env: Environment, connection: Connection) -> None:
    """Its .env file beats its environment, and so can undo the session's NO_PROXY."""
    ((path, saved),) = saved_variables(env).items()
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


def _folder(env: Environment) -> str:
    return folder_of(env, "CODEX_HOME", ".codex")


def _toml(text: str) -> dict[str, Any]:
    import tomllib  # Slow to load, and every session and server loads this profile.

    return tomllib.loads(text)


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
    saved_variables=saved_variables,
    resuming=codex_resuming.RESUMING,
    waiting_tools=codex_waiting.WAITING_TOOLS,
    connect=connect,
)
