"""Keeps the commands and MCP servers that Gemini CLI starts behind the session's proxy port.

It hides from an MCP server each address that has a password, and each variable with CERT in its name.
"""

from typing import Any

from brake.agents.connection import Connection
from brake.agents.interception import server_title, warn_of_escape, warn_of_servers
from brake.agents.layers import Layer, Layers
from brake.agents.profile import Environment
from brake.agents.reading import table

SERVERS = "mcpServers"
REDACTION = ("security", "environmentVariableRedaction", "enabled")
PASSED_ON = '"env": {"HTTPS_PROXY": "$HTTPS_PROXY", "NODE_EXTRA_CA_CERTS": "$NODE_EXTRA_CA_CERTS"}'


def with_proxy(settings: dict[str, Any], connection: Connection) -> dict[str, Any]:
    """The user's own settings, in which each MCP server is given the session's variables."""
    ours = connection.proxy_env
    changed = {name: each | {"env": table(each, "env") | ours} for name, each in _programs(settings).items()}
    return settings | {SERVERS: settings[SERVERS] | changed} if ours and changed else settings


def warn(settings: Layers, others: list[Layer], env: Environment, connection: Connection) -> None:
    """`others` are the files that define servers, and of which Brake can put no copy in place."""
    for layer in others:
        warn_of_servers(connection, _programs(layer.settings), "env", layer.source)
        for name, server in _programs(layer.settings).items():
            if "HTTPS_PROXY" not in table(server, "env"):
                cause = "Gemini CLI hides Brake's proxy from it"
                warn_of_escape(
                    connection, server_title(name), cause, f"Give it {PASSED_ON} in {layer.source}"
                )
    who = "the commands that Gemini CLI runs"
    if env.get("GITHUB_SHA") or env.get("SURFACE") == "Github":
        cause = "it hides Brake's proxy from them on GitHub Actions"
        warn_of_escape(connection, who, cause, "Only --lock-network meters them there")
    elif (redaction := settings.get(*REDACTION)).value:
        cause = f"{'.'.join(REDACTION)} in {redaction.source} hides Brake's proxy from them"
        warn_of_escape(connection, who, cause, "Remove that setting")


def _programs(settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Gemini CLI itself calls a server that has a URL."""
    return {name: each for name, each in table(settings, SERVERS).items() if table(each).get("command")}
