"""A gateway of the user's own, which an agent's settings or a .env file names, and its address on Brake.

The address carries the gateway in its first segment, signed with the session key. So a shim can make one
in any folder at any time without asking the session, and a file that merely holds text cannot.
"""

import hmac
import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from brake.agents.connection import Connection, Gateway
from brake.agents.reading import tell, unmetered
from brake.core.errors import invalid_input
from brake.core.http_client import DEFAULT_PORTS, is_brake
from brake.core.loopback import is_loopback
from brake.core.urls import check_base_url
from brake.providers import gateways
from brake.providers.builtin import BUILT_IN
from brake.providers.descriptor import Descriptor
from brake.providers.in_force import from_variable

VIA = "via-"


class Ticket(NamedTuple):
    """What an address tells the session."""

    url: str
    format: str
    key_variable: str
    """The variable whose real value is lent, or empty if nothing may be."""


def address(connection: Connection, gateway: Gateway) -> str:
    """What to give the client in place of the gateway's URL. Raises if its calls could not be metered.

    The client adds to it what it would have added to the URL, and its own key and headers go through.
    """
    try:
        url = check_base_url(gateway.url)
    except ValueError as error:
        raise unmetered(f"the address in {gateway.source}", f"It {error}.") from None
    if f"{url}/".startswith(f"{connection.url}/"):
        return url
    host, format = gateways.host_of(url), gateway.format
    wanted = gateway.key_variable if gateways.owner(gateway.key_variable) in connection.lendable else ""
    if leads_to_brake(url):  # Such as a standing proxy, for which the session stands in.
        return _same_route(connection, url, format)
    known = connection.upstreams.get(gateways.digest(url))
    if connection.on_server:
        return _on_server(connection, gateway, url, known)
    # Ollama speaks several formats, at whatever address the user has given it.
    if known == "ollama" and not wanted:
        format = known
    if format == "ollama" or (host and is_loopback(urlsplit(url).hostname or "")):
        wanted = ""
    is_moved = format in connection.moved and gateways.owner(wanted) == format
    if is_moved and not (known or host):
        known = format  # Brake's own settings say where that key goes.
        tell(outranked(url, gateway.source, format))
    if known and (wanted or known not in gateways.BY_PREFIX):
        return _served_at(connection, known, url)
    if wanted and (gateway.in_project or connection.isolated) and not gateways.is_own_address(url, wanted):
        raise _not_lent(gateway, url)
    ticket = _encoded(json.dumps(Ticket(url, format, wanted)).encode())
    prefix = f"{VIA}{ticket}.{_signature(ticket, connection.key)}"
    return f"{connection.url}/{prefix}{gateways.client_path(url, format)}"


def read(prefix: str, session_key: str) -> Ticket | None:
    """What a path's first segment says, if this session made it."""
    ticket, _, signature = prefix.removeprefix(VIA).partition(".")
    if not (prefix.isascii() and hmac.compare_digest(signature, _signature(ticket, session_key))):
        return None
    return Ticket(*json.loads(urlsafe_b64decode(ticket + "==")))


def in_environment(environ: Mapping[str, str]) -> Iterator[tuple[Descriptor, str, str]]:
    """Each provider for which a variable names an address, with that variable and the address."""
    for provider in BUILT_IN:
        if name := next((name for name in provider.base_url_variables if environ.get(name, "").strip()), ""):
            try:
                yield provider, name, check_base_url(from_variable(provider, environ[name]))
            except ValueError as error:
                raise invalid_input(f"{name} {error}") from None


def format_of(provider: Descriptor) -> str:
    """The `Gateway.format` of an address in one of its variables."""
    return provider.prefix if provider.prefix in (*gateways.MAKERS, *gateways.WHOLE_PATHS) else "openai"


def leads_to_brake(url: str) -> bool:
    """Sending through a Brake on this machine would charge the ledger twice for every call."""
    parts = urlsplit(url)
    if not is_loopback(parts.hostname or ""):
        return False
    if (answer := is_brake(origin(url))) is not None:
        return answer
    # llama.cpp, LocalAI and others listen on 8080 too, and may be about to start.
    is_ours = any(each.prefix == f"{parts.path}/".split("/")[1].partition(".")[0] for each in BUILT_IN)
    return parts.port == DEFAULT_PORTS["relayplane"][0] or (
        parts.port == DEFAULT_PORTS["brake"][0] and is_ours
    )


def outranked(url: str, source: str, prefix: str) -> str:
    return (
        f"brake: warning: calls do not go to {origin(url)}, which {source} names, "
        f"since providers.{prefix}.baseUrl in Brake's settings outranks it."
    )


def origin(url: str) -> str:
    """All of an address that may be shown, as its path may hold a secret."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def _served_at(connection: Connection, prefix: str, url: str) -> str:
    return f"{connection.url}/{prefix}{gateways.client_path(url, prefix) or gateways.version_of(url)}"


def _same_route(connection: Connection, url: str, format: str) -> str:
    path = urlsplit(url).path
    if path.split("/")[1:2] and path.split("/")[1] in connection.base_urls:
        return connection.url + path
    return f"{connection.url}/{format}{gateways.version_of(url)}"


def _on_server(connection: Connection, gateway: Gateway, url: str, known: str | None) -> str:
    """A server forwards only to its built-in providers and to the upstreams in its own settings."""
    if known:
        return _served_at(connection, known, url)
    if path := gateways.built_in_path(url):
        return connection.url + path
    setting = {"baseUrl": origin(url) + ("/..." if url != origin(url) else "")}
    if gateway.format in gateways.MAKERS:
        entry = json.dumps({"gateway": {"format": gateway.format, **setting}})
    else:
        entry = json.dumps({gateway.format: setting})
    if connection.is_child:
        raise unmetered(
            f"{origin(url)}, which {gateway.source} names and the parent session does not know",
            f'The user can add it to the settings of the parent\'s Brake, as "providers": {entry}.',
        )
    raise unmetered(
        f"{origin(url)}, which {gateway.source} names and the Brake server does not know",
        f'An admin can add it to the server\'s settings, as "providers": {entry}. '
        "Or unset BRAKE_URL and BRAKE_KEY, to run the session on this machine.",
    )


def _not_lent(gateway: Gateway, url: str) -> Exception:
    reason = "a project's file names" if gateway.in_project else "an agent under --isolate could have written"
    return unmetered(
        f"{origin(url)}, which {gateway.source} names without a key of its own",
        f"Brake never lends {gateway.key_variable} to an address that {reason}. If the address is yours, "
        f"put its key beside it, or give it as providers.{gateway.format}.baseUrl in Brake's settings.",
    )


def _signature(ticket: str, session_key: str) -> str:
    return _encoded(hmac.digest(session_key.encode(), ticket.encode(), "sha256")[:15])


def _encoded(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")
