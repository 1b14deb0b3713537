"""Claude Code. Its settings files beat its environment, and `--settings` beats all but the managed ones."""

import json
import os
from collections.abc import Iterator

from brake.agents import interception
from brake.agents.arguments import refuse_remote_work, take_option
from brake.agents.connection import NO_PROXY_VARIABLES, Connection
from brake.agents.interception import PRELOADS
from brake.agents.layers import Layers, is_own_key
from brake.agents.profile import THE_ENVIRONMENT, Endpoint, Environment, Headers, Profile, Refusals
from brake.agents.profiles import claude_clouds, claude_hooks, claude_resuming, claude_settings
from brake.agents.profiles.claude_clouds import (
    API_KEY,
    AUTH_TOKEN,
    BASE_URL,
    CLOUDS,
    FOUNDRY_RESOURCE,
    KEY_VARIABLES,
)
from brake.agents.reading import managed_address, switched_on, table, unmetered
from brake.agents.waiting import WaitingTool
from brake.core.errors import BrakeError

# Each of these makes Claude Code ignore ANTHROPIC_BASE_URL, and call a service that Brake cannot meter.
DETOURS = {
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": "Claude Platform on AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": "Claude Platform on Google Cloud",
    "CLAUDE_CODE_USE_GATEWAY": "a Claude gateway",
    "ANTHROPIC_UNIX_SOCKET": "a Unix socket",
}
URL_VARIABLES = (BASE_URL, *(cloud.url_variable for cloud in CLOUDS.values()))
PROVIDER_SETTINGS = ("ANTHROPIC_", "AWS_", "CLOUD_ML_", "CLAUDE_CODE_SKIP_")
REMOTE_FLAGS = ("--cloud", "--environment", "--desktop", "--bg", "--background")
REMOTE_COMMANDS = ("ultrareview", "attach", "respawn")
PROBE_TIMEOUT = "8"
# Newer versions have none of these: they end the turn, and are woken when the work is done.
WAITING_TOOLS = dict.fromkeys(
    ("TaskOutput", "BashOutput"), WaitingTool("<tool_use_error>|No \\w+ found with ID")
)


def endpoints(env: Environment) -> Iterator[Endpoint]:
    saved = claude_settings.saved_variables(env)
    for path, variables in saved.items():
        for name in URL_VARIABLES:
            if url := variables.get(name):
                yield Endpoint(name, path, str(url))
    for source, layer in ((THE_ENVIRONMENT, env), *saved.items()):
        for name, service in DETOURS.items():
            if switched_on(layer.get(name)):
                yield Endpoint(name, source, service=service)
        for name, cloud in CLOUDS.items():
            has_url = any(each.get(cloud.url_variable) for each in (env, *saved.values()))
            if switched_on(layer.get(name)) and not has_url:
                yield Endpoint(name, source, cloud=cloud.title)


def network(env: Environment) -> dict[str, str]:
    """A project's files are left out: whoever chooses Brake's proxy and its roots can read the real keys."""
    try:
        layers = Layers(layer for layer in claude_settings.load([], env) if not layer.in_project)
    except BrakeError:
        return {}  # `connect` says why.
    found = {
        name: value for name in interception.NETWORK_VARIABLES if (value := layers.get("env", name).value)
    }
    # A proxy in the shell under its other spelling must not outrank this one.
    others = {name.swapcase(): value for name, value in found.items() if name.upper().endswith("_PROXY")}
    return {name: value for name, value in others.items() if name in env} | found


def connect(args: list[str], env: dict[str, str], connection: Connection) -> list[str]:
    refuse_remote_work("claude", args, REMOTE_FLAGS, REMOTE_COMMANDS)
    layers = claude_settings.load(args, env)
    for name, service in DETOURS.items():
        if switched_on((switch := layers.get("env", name)).value):
            raise unmetered(f"Claude Code on {service}", f"Remove {name} from {switch.source}.")

    clouds = claude_clouds.in_use(layers)
    pinned = (
        claude_clouds.pinned_variables(clouds, layers, connection)
        if clouds
        else _on_messages_api(layers, connection)
    )
    _refuse_managed(layers, pinned, connection)
    # An edit to a settings file in mid-session would otherwise move the very next call.
    pinned |= {name: "1" if CLOUDS.get(name) in clouds else "" for name in (*CLOUDS, *DETOURS)}
    headers = layers.get("env", "ANTHROPIC_CUSTOM_HEADERS").value
    pinned["ANTHROPIC_CUSTOM_HEADERS"] = connection.with_key_header(headers)
    pinned |= _behind_the_proxy_port(layers, env, connection)
    _warn_of_escapes(args, layers, connection)

    given, args = take_option(args, claude_settings.FLAG)
    settings = claude_settings.given(given[-1]) if given else {}
    for name in KEY_VARIABLES:
        if env.get(name) == connection.key:
            del env[name]  # ANTHROPIC_API_KEY opens a dialog whose default is to refuse the key.
    env.update(pinned)
    for name in [name for name, value in pinned.items() if not value]:
        del env[name]
    if given:
        _outrank_files(layers, env, given[-1], bool(clouds), connection)
    settings["env"] = table(settings, "env") | pinned
    if connection.wraps_up:
        settings = claude_hooks.added(settings, args, layers, connection)
    # A file, because every user of the machine can read a process's arguments.
    path = os.path.join(connection.folder, f"claude-{os.urandom(8).hex()}.json")
    with open(path, "x", encoding="utf-8") as file:
        json.dump(settings, file)
    return [claude_settings.FLAG, path, *args]


def _on_messages_api(layers: Layers, connection: Connection) -> dict[str, str]:
    """The variables for Anthropic's API, or for a gateway that speaks it."""
    own = {name: key for name in KEY_VARIABLES if is_own_key(key := layers.get("env", name).value)}
    borrows = "anthropic" in connection.lendable and not own and not layers.get("apiKeyHelper").value
    url, gateway = connection.base_urls["anthropic"], layers.get("env", BASE_URL)
    if gateway.value:
        url = gateway.through(connection, "anthropic", API_KEY if borrows else "")
    # The key is pinned with its address, or another would go there if Claude Code dropped the file.
    return {BASE_URL: url, **({AUTH_TOKEN: connection.key} if borrows else own)}


def _behind_the_proxy_port(layers: Layers, env: Environment, connection: Connection) -> dict[str, str]:
    """Its commands and MCP servers get the variables of its settings too, so the session's must win."""
    exempt = {name: layers.get("env", name).value for name in NO_PROXY_VARIABLES}
    ours = interception.restored(connection, exempt)
    options = layers.get("env", PRELOADS)
    if connection.intercepted and options.source not in ("", THE_ENVIRONMENT):
        ours[PRELOADS] = f"{env.get(PRELOADS, '')} {options.value}".strip()
    return ours


def _warn_of_escapes(args: list[str], layers: Layers, connection: Connection) -> None:
    if not connection.intercepted:
        return
    for layer in _managed(layers):
        if name := interception.diverting(connection, table(layer.settings, "env")):
            who, cause = "the commands and MCP servers that Claude Code runs", f"{layer.source} sets {name}"
            interception.warn_of_escape(connection, who, cause, "Only --lock-network holds them")
    for source, servers in claude_settings.mcp_servers(args, layers):
        interception.warn_of_servers(connection, servers, "env", source)


def _managed(layers: Layers) -> Layers:
    paths = list(claude_settings.managed_files())
    return Layers(layer for layer in layers if layer.source in paths)


def _is_caught(name: str, layers: Layers, connection: Connection) -> bool:
    """Whether calls are metered even if they go where that variable says, with all of `layers` in force."""
    setting = layers.get("env", name)
    url = (
        claude_clouds.foundry_address(setting) if name == FOUNDRY_RESOURCE and setting.value else setting
    ).value
    is_diverted = interception.diverting(connection, layers.merged("env"))
    return not is_diverted and interception.catches(connection, url)


def _refuse_managed(layers: Layers, pinned: dict[str, str], connection: Connection) -> None:
    managed = _managed(layers)
    for name in (*URL_VARIABLES, FOUNDRY_RESOURCE):
        source = managed.get("env", name).source
        if name in pinned and source and not _is_caught(name, managed, connection):
            raise managed_address("Claude Code", f"{source} sets {name}")


def _outrank_files(
    layers: Layers, env: dict[str, str], given: str, on_cloud: bool, connection: Connection
) -> None:
    """One invalid field in the user's `--settings` makes Claude Code drop the whole file, ours included."""
    saved = Layers(
        each for each in layers if each.source not in (THE_ENVIRONMENT, claude_settings.FLAG, given)
    )
    rivals = [
        (name, layer.source)
        for layer in saved
        for name in (*URL_VARIABLES, *(switch for switch in (*CLOUDS, *DETOURS) if switch not in env))
        if switched_on(table(layer.settings, "env").get(name))
    ]
    if not rivals:
        return
    if not (on_cloud or any(env.get(key) for key in (*KEY_VARIABLES, "CLAUDE_CODE_OAUTH_TOKEN"))):
        if all(_is_caught(name, saved, connection) for name, _ in rivals):
            return
        advice = "Leave out --settings, or remove {} from {}.".format(*rivals[0])
        raise unmetered("Claude Code on a saved login with both --settings and another address", advice)
    # This beats the files too, but it hides a saved login, and the key from the shell tool.
    env["CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST"] = "1"
    # It also hides their choice of model and of cloud login, which therefore moves to the environment.
    for name, value in layers.merged("env").items():
        if value and name.startswith(PROVIDER_SETTINGS) and name not in (*KEY_VARIABLES, FOUNDRY_RESOURCE):
            env.setdefault(name, str(value))


def _stopping_status(status: int, headers: Headers) -> int:
    if headers.get("x-stainless-timeout") == PROBE_TIMEOUT:
        # On a cloud it first asks which models it may use. Any other refusal makes it try every older one.
        return 429
    # After a 429 or a 503 it would tell a subscriber that the provider is limiting requests for a moment.
    return 402 if status in (429, 503) and "oauth" in headers.get("anthropic-beta", "") else status


PROFILE = Profile(
    name="claude",
    title="Claude Code",
    package="@anthropic-ai/claude-code",
    provider="anthropic",
    url_variable=BASE_URL,
    user_agent="claude-cli",
    session_header="x-claude-code-session-id",
    thread_header="x-claude-code-agent-id",
    refusals=Refusals(_stopping_status, shows_outer_message=True),
    detours=DETOURS,
    files=claude_settings.files,
    endpoints=endpoints,
    upstream=claude_clouds.upstream,
    network=network,
    saved_variables=claude_settings.saved_variables,
    resuming=claude_resuming.RESUMING,
    waiting_tools=WAITING_TOOLS,
    connect=connect,
)
