"""One HTTP request to a Brake server or a provider, without aiohttp, which is slow to import."""

import re
import ssl
from collections.abc import Mapping
from email.message import Message
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

from brake.core.errors import BrakeError, invalid_input
from brake.core.outer_proxy import OuterProxy, proxy_for
from brake.core.trust_roots import explain_tls_failure, tls_context
from brake.core.urls import check_base_url

# Longer than a call may wait for held money and then for its provider.
TIMEOUT_SECONDS = 180

HEALTH = b'{"ok":true,"service":"brake"}'
DEFAULT_PORTS = {"brake": (8080, 8081), "relayplane": (4100, 4100)}
"""For each command, the proxy's and the admin API's."""

_BRAKE = "Brake"
# http.client gives the status of a refused CONNECT only in the text of an OSError.
_TUNNEL_REFUSED = re.compile(r"Tunnel connection failed: (\d+)")


class Reply(NamedTuple):
    status: int
    headers: Message
    body: bytes


def is_brake(origin: str) -> bool | None:
    """Whether the server there is a Brake, or None if nothing answers."""
    try:
        return fetch(origin, "GET", "/healthz", {}, timeout=2).body == HEALTH
    except BrakeError:
        return None


def fetch(
    base_url: str,
    method: str,
    path: str,
    headers: Mapping[str, str],
    body: bytes | None = None,
    timeout: float = TIMEOUT_SECONDS,
    server: str = _BRAKE,
    most_bytes: int | None = None,
) -> Reply:
    """`path` is already escaped. Redirects are not followed. `server` is what messages call the other end."""
    try:
        url = urlsplit(check_base_url(base_url))
    except ValueError as error:
        raise invalid_input(f"{server}'s address {error}") from None
    proxy = plain_proxy_for(url.geturl())
    connection = _connection(url, proxy, timeout)
    target, headers = url.path + path, dict(headers)
    if proxy and url.scheme == "http":
        target, headers = url.geturl() + path, headers | proxy.headers
    try:
        connection.request(method, target, body, headers)
        response = connection.getresponse()
        if proxy and response.status == 407:
            raise _unreachable(server, url, ".", proxy.explain_refusal(response.status))
        return Reply(response.status, response.headers, response.read(most_bytes))
    except (OSError, HTTPException) as error:
        if advice := explain_failure(error, proxy):
            raise _unreachable(server, url, ".", advice) from None
        cause = getattr(error, "strerror", None) or type(error).__name__
        advice = "Is `brake start` running there?" if server == _BRAKE else "Check the network."
        if proxy:
            advice += f" To go around the proxy in {proxy.variable}, add {url.hostname} to NO_PROXY."
        raise _unreachable(server, url, f": {cause}.", advice) from None
    except ValueError:
        raise invalid_input("A header or key has a character that HTTP does not allow.") from None
    finally:
        connection.close()


def plain_proxy_for(url: str) -> OuterProxy | None:
    """As `proxy_for`, for the standard library's client, which cannot speak TLS to a proxy."""
    proxy = proxy_for(url)
    if proxy and proxy.scheme == "https":
        raise BrakeError(
            "invalid_input",
            f"{proxy.variable} names an https:// proxy, which this command cannot use.",
            advice=f"Set it to an http:// proxy, or add {urlsplit(url).hostname} to NO_PROXY.",
        )
    return proxy


def explain_failure(error: object, proxy: OuterProxy | None) -> str:
    """What to set after a TLS failure or a refused CONNECT. Empty for any other error."""
    if isinstance(error, ssl.SSLError):
        return explain_tls_failure(error)
    refused = _TUNNEL_REFUSED.match(str(error))
    return proxy.explain_refusal(int(refused[1])) if proxy and refused else ""


def _connection(url: SplitResult, proxy: OuterProxy | None, timeout: float) -> HTTPConnection:
    address = proxy.address if proxy else url.netloc
    if url.scheme == "http":
        return HTTPConnection(address, timeout=timeout)
    connection = HTTPSConnection(address, timeout=timeout, context=tls_context())
    if proxy:
        connection.set_tunnel(url.netloc, headers=proxy.headers)
    return connection


def _unreachable(server: str, url: SplitResult, ending: str, advice: str) -> BrakeError:
    message = f"{server} cannot be reached at {url.scheme}://{url.netloc}{ending}"
    return BrakeError("upstream_unavailable", message, advice=advice)
