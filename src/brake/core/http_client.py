"""One HTTP request from a command to a Brake server, without aiohttp, which is slow to import."""

from collections.abc import Mapping
from email.message import Message
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import NamedTuple
from urllib.parse import urlsplit

from brake.core.errors import BrakeError, invalid_input
from brake.core.urls import check_base_url

# Longer than a call may wait for held money and then for its provider.
TIMEOUT_SECONDS = 180

HEALTH = b'{"ok":true,"service":"brake"}'
DEFAULT_PORTS = {"brake": (8080, 8081), "relayplane": (4100, 4100)}
"""For each command, the proxy's and the admin API's."""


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
) -> Reply:
    """`path` is already escaped. Redirects are not followed."""
    try:
        url = urlsplit(check_base_url(base_url))
    except ValueError as error:
        raise invalid_input(f"Brake's address {error}") from None
    connection = (HTTPSConnection if url.scheme == "https" else HTTPConnection)(url.netloc, timeout=timeout)
    try:
        connection.request(method, url.path + path, body, dict(headers))
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    except (OSError, HTTPException) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        message = f"Brake cannot be reached at {url.scheme}://{url.netloc}: {cause}."
        raise BrakeError("upstream_unavailable", message, advice="Is `brake start` running there?") from None
    except ValueError:
        raise invalid_input("A header or key has a character that HTTP does not allow.") from None
    finally:
        connection.close()
