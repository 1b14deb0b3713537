"""What a profile needs in order to keep its agent, and what that starts, behind the session's proxy port."""

import re
from collections.abc import Mapping
from typing import Any

from brake.agents.connection import NO_PROXY_VARIABLES, Connection
from brake.agents.reading import table, tell

NETWORK_VARIABLES = (
    *("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", *NO_PROXY_VARIABLES),
    *("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"),
)
"""Those by which a company's proxy is reached and trusted."""
PRELOADS = "NODE_OPTIONS"
"""Besides `Connection.proxy_env`, this is what puts Node.js behind the proxy port."""


def catches(connection: Connection, url: str) -> bool:
    """Whether calls to an address are metered although the agent is not pointed at Brake."""
    from urllib.parse import urlsplit  # Most shims never get here.

    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname or "", parts.port or 443
    except ValueError:
        return False
    patterns = {f"{host}:{port}", *([host, f"*.{host.partition('.')[2]}"] if port == 443 else [])}
    return parts.scheme == "https" and not patterns.isdisjoint(connection.metered_hosts)


def harmless_exemptions(connection: Connection, listed: str) -> str:
    """A NO_PROXY of the agent's own, less the entries that would exempt a metered host."""
    if not (connection.intercepted and listed):
        return listed
    from brake.core import no_proxy

    return no_proxy.without(listed, [re.sub(r":\d+$", "", each) for each in connection.metered_hosts])


def restored(connection: Connection, env: Mapping[str, str]) -> dict[str, str]:
    """The session's proxy variables, for an agent whose parent or settings may have changed them."""
    exempt = {name: env.get(name, "") for name in NO_PROXY_VARIABLES}
    for name, listed in exempt.items():
        if listed != connection.proxy_env.get(name):
            exempt[name] = harmless_exemptions(connection, listed)
    return connection.proxy_env | connection.no_proxy(exempt)


def diverting(connection: Connection, variables: Mapping[str, object]) -> str:
    """The first of these variables that would take calls to a provider past the proxy port, if any would."""
    if not connection.intercepted:
        return ""
    for name, value in variables.items():
        text = str(value or "").strip()
        if name.upper() == "HTTPS_PROXY" and not _passes_on(text, name):
            return name
        if name.upper() == "NO_PROXY":
            from brake.core import no_proxy

            if no_proxy.entries(harmless_exemptions(connection, text)) != no_proxy.entries(text):
                return name
    return ""


def warn_of_escape(connection: Connection, who: str, cause: str, advice: str) -> None:
    """For an agent whose own calls are metered, but which keeps the proxy port from what it starts."""
    if connection.intercepted and not connection.locked:
        tell(f"brake: warning: {who} can call a provider uncapped, since {cause}. {advice}.")


def warn_of_diversion(connection: Connection, who: str, variables: Mapping[str, object], source: str) -> None:
    if name := diverting(connection, variables):
        advice = "Set it in your shell instead, where Brake follows it"
        warn_of_escape(connection, who, f"{source} sets {name}", advice)


def warn_of_servers(connection: Connection, servers: Mapping[str, Any], field: str, source: str) -> None:
    """Of each MCP server that loses the proxy port to its own variables, which are under `field`."""
    for name, server in servers.items():
        variables, who = table(server, field), server_title(name)
        warn_of_diversion(connection, who, variables, source)
        if PRELOADS in variables and PRELOADS not in str(variables[PRELOADS]):
            cause = f"{source} replaces its {PRELOADS}, by which Node.js before 24 finds Brake's proxy"
            warn_of_escape(connection, who, cause, "Set it in your shell instead")


def server_title(name: str) -> str:
    return f"the MCP server {name[:60]!r}"


def _passes_on(value: str, name: str) -> bool:
    """Whether the value only refers to the variable itself, in any agent's way of writing that."""
    return value.strip("${}").removeprefix("env:").upper() == name.upper()
