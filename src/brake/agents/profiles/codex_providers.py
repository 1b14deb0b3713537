"""The overrides that send each kind of Codex's model providers through the session."""

import json
import os
import re

from brake.agents import interception
from brake.agents.connection import KEY_HEADER, Connection
from brake.agents.layers import Layer, Layers, Setting, is_own_key
from brake.agents.profile import THE_ENVIRONMENT, Environment
from brake.agents.profiles import codex_settings
from brake.agents.reading import (
    managed_address,
    read_settings,
    table,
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


def on_openai(config: Layers, variables: Environment, connection: Connection) -> list[str]:
    """In place of the built-in provider, which would first try a WebSocket."""
    url, borrows = connection.base_urls["openai"], "openai" in connection.lendable
    if (gateway := config.get("openai_base_url")).value:
        # A gateway gets the key that Codex alone would send, and it never reads OPENAI_API_KEY.
        saved = read_settings(os.path.join(codex_settings.own_folder(variables), "auth.json"))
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


def on_own_provider(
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


def on_bedrock(chosen: Setting, config: Layers, variables: Environment, connection: Connection) -> list[str]:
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


def local_server(chosen: Setting, env: Environment, connection: Connection) -> str:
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


def is_managed(config: Layers, chosen: Setting, connection: Connection) -> bool:
    """Whether settings that nothing overrides say where it calls. Raises unless that is metered anyway."""
    managed = read_settings(
        path := f"{codex_settings.SYSTEM_FOLDER}/managed_config.toml", codex_settings.parse_toml
    )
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
