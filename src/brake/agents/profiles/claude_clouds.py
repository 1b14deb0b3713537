"""Claude Code on Bedrock, Vertex AI and Foundry: the variables that choose each, and their values here."""

import re
from typing import NamedTuple

from brake.agents.connection import Connection
from brake.agents.layers import Layers, Setting, is_own_key
from brake.agents.profile import THE_ENVIRONMENT, Environment
from brake.agents.profiles import claude_settings
from brake.agents.reading import (
    switched_on,
    unmetered,
)
from brake.core.errors import BrakeError


class Cloud(NamedTuple):
    title: str
    provider: str
    url_variable: str
    path: str
    """What Claude Code needs in that variable after the provider's prefix."""
    skip_variable: str
    """Switches off its own login, for a gateway that does the signing in."""
    key_variables: tuple[str, ...] = ()


BEDROCK_KEY = "AWS_BEARER_TOKEN_BEDROCK"
_FOUNDRY_KEYS = ("ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN")
# By the variable that switches each on. Claude Code then ignores ANTHROPIC_BASE_URL.
CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": Cloud(
        "Amazon Bedrock",
        "bedrock",
        "ANTHROPIC_BEDROCK_BASE_URL",
        "",
        "CLAUDE_CODE_SKIP_BEDROCK_AUTH",
        (BEDROCK_KEY,),
    ),
    "CLAUDE_CODE_USE_MANTLE": Cloud(
        "Amazon Bedrock",
        "bedrock",
        "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
        "",
        "CLAUDE_CODE_SKIP_MANTLE_AUTH",
        (BEDROCK_KEY,),
    ),
    "CLAUDE_CODE_USE_VERTEX": Cloud(
        "Google Vertex AI", "vertex", "ANTHROPIC_VERTEX_BASE_URL", "/v1", "CLAUDE_CODE_SKIP_VERTEX_AUTH"
    ),
    "CLAUDE_CODE_USE_FOUNDRY": Cloud(
        "Microsoft Foundry",
        "azure",
        "ANTHROPIC_FOUNDRY_BASE_URL",
        "/anthropic",
        "CLAUDE_CODE_SKIP_FOUNDRY_AUTH",
        _FOUNDRY_KEYS,
    ),
}
BASE_URL = "ANTHROPIC_BASE_URL"
FOUNDRY_RESOURCE = "ANTHROPIC_FOUNDRY_RESOURCE"
API_KEY, AUTH_TOKEN = KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
AWS_LOGIN = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE")


def upstream(env: Environment) -> dict[str, str]:
    """What the proxy needs to give a call to a cloud the credential that Claude Code would have given it."""
    try:
        layers = claude_settings.load([], env)
    except BrakeError:
        return {}  # `connect` says why.
    on_bedrock = [cloud for cloud in in_use(layers) if cloud.provider == "bedrock"]
    if not on_bedrock:
        return {}
    login = {name: layers.get("env", name).value for name in AWS_LOGIN}
    found = {name: value for name, value in login.items() if value != env.get(name, "")}
    # With its own login off it sends this token to Bedrock's gateway, so it is no key of Anthropic's.
    skips = any(switched_on(layers.get("env", cloud.skip_variable).value) for cloud in on_bedrock)
    if skips and env.get(AUTH_TOKEN) and not env.get(BEDROCK_KEY):
        found[BEDROCK_KEY] = env[AUTH_TOKEN]
    return found


def in_use(layers: Layers) -> list[Cloud]:
    return [cloud for name, cloud in CLOUDS.items() if switched_on(layers.get("env", name).value)]


def pinned_variables(clouds: list[Cloud], layers: Layers, connection: Connection) -> dict[str, str]:
    pinned = {BASE_URL: connection.base_urls["anthropic"], FOUNDRY_RESOURCE: ""}
    for cloud in clouds:
        gateway, resource = layers.get("env", cloud.url_variable), layers.get("env", FOUNDRY_RESOURCE)
        if cloud.provider == "azure" and resource.value and gateway.source in ("", THE_ENVIRONMENT):
            gateway = foundry_address(resource)
        if gateway.value and not gateway.value.startswith(f"{connection.url}/"):
            url = gateway.through(connection, cloud.provider, _borrowed(cloud, layers, connection))
        else:
            url = f"{connection.url}/{cloud.provider}{cloud.path}"
            if cloud.provider == "bedrock":
                url += _key_and_region(layers, connection)
        pinned[cloud.url_variable] = url
    return pinned


def foundry_address(resource: Setting) -> Setting:
    if not re.fullmatch(r"[\w-]+", resource.value):
        advice = f"{FOUNDRY_RESOURCE} in {resource.source} must be a resource's name alone."
        raise unmetered("Claude Code on Microsoft Foundry", advice)
    return resource._replace(value=f"https://{resource.value}.services.ai.azure.com/anthropic")


def _borrowed(cloud: Cloud, layers: Layers, connection: Connection) -> str:
    """The variable from which a call to a cloud would take a key that only Brake has now."""
    skips = switched_on(layers.get("env", cloud.skip_variable).value)
    keys = {name: layers.get("env", name).value for name in (*cloud.key_variables, *[AUTH_TOKEN] * skips)}
    if any(map(is_own_key, keys.values())):
        return ""
    return next((name for name, key in keys.items() if key == connection.key), "")


def _key_and_region(layers: Layers, connection: Connection) -> str:
    """Its first call to Bedrock has no custom headers, and a bearer key names no region."""
    region = layers.get("env", "AWS_REGION").value or layers.get("env", "AWS_DEFAULT_REGION").value
    return f"/{connection.key}" + (f"/{region.strip()}" if region.strip() else "")
