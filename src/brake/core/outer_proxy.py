"""The user's own proxy: which of Brake's connections go through it, by HTTPS_PROXY and its kin.

A proxy's address may hold a password, so a message names its variable and never quotes its value.
"""

import os
import sys
from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from urllib.parse import quote, unquote_to_bytes, urlsplit

from brake.core import no_proxy
from brake.core.errors import BrakeError
from brake.core.loopback import is_loopback
from brake.core.urls import bracketed

_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class OuterProxy:
    variable: str
    """Where the user named it, as they spelled it."""
    scheme: str
    address: str
    """`host:port`."""
    credentials: bytes = field(repr=False)
    """`user:password`, or empty."""

    @property
    def headers(self) -> dict[str, str]:
        """For a CONNECT, or for a plain HTTP request."""
        if not self.credentials:
            return {}
        return {"Proxy-Authorization": f"Basic {b64encode(self.credentials).decode()}"}

    @property
    def url(self) -> str:
        """With the password, for libraries that take it so."""
        user, _, password = self.credentials.partition(b":")
        login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if self.credentials else ""
        return f"{self.scheme}://{login}{self.address}"

    def explain_refusal(self, status: int) -> str:
        """Sentences for a status with which this proxy declined to connect."""
        if status != 407:
            return (
                f"The proxy in {self.variable} refused the connection with status {status}. "
                "Have the host allowed there, or add it to NO_PROXY."
            )
        cause = "refused the user and password" if self.credentials else "asks for a password"
        return f"The proxy in {self.variable} {cause}. Write it as http://USER:PASSWORD@HOST:PORT."


def proxy_for(url: str, environ: Mapping[str, str] = os.environ) -> OuterProxy | None:
    """None for a direct connection. Raises `invalid_input` if the proxy is one that Brake cannot use."""
    parts = urlsplit(url)
    host = (parts.hostname or "").rstrip(".")
    if parts.scheme not in _DEFAULT_PORTS or _is_this_machine(host):
        return None
    variable, value = _named_proxy(parts.scheme, host, environ)
    if not value:
        return None
    port = parts.port or _DEFAULT_PORTS[parts.scheme]
    exemptions = no_proxy.entries(_read("no_proxy", environ)[1].lower())
    if any(_exempts(entry, host, port) for entry in exemptions):
        return None
    return _parse(variable, value, host)


def check_proxies(urls: Iterable[str], environ: Mapping[str, str] = os.environ) -> None:
    """At start: refuses to go on if one of these upstreams needs a proxy that Brake cannot use."""
    for url in urls:
        proxy_for(url, environ)


def _is_this_machine(host: str) -> bool:
    return is_loopback(host) or host in ("0.0.0.0", "::") or host.endswith(".localhost")


def _read(name: str, environ: Mapping[str, str]) -> tuple[str, str]:
    """The lower-case name wins, as it does for curl and Python."""
    variable = name if name in environ else name.upper()
    return variable, environ.get(variable, "").strip()


def _named_proxy(scheme: str, host: str, environ: Mapping[str, str]) -> tuple[str, str]:
    for name in (f"{scheme}_proxy", "all_proxy"):
        variable, value = _read(name, environ)
        if value:
            return variable, value
    if sys.platform == "darwin":
        from urllib.request import getproxies, proxy_bypass

        if not proxy_bypass(host):
            return "the system's network settings", getproxies().get(scheme, "")
    return "", ""


def _exempts(entry: str, host: str, port: int) -> bool:
    """One entry of NO_PROXY: `*`, a domain, an address or a range, with or without a port."""
    if entry == "*":
        return True
    name = entry.rpartition("://")[2].rstrip("/")
    if name.count(":") == 1 or "]:" in name:
        name, _, only_port = name.rpartition(":")
        if only_port != str(port):
            return False
    name = name.strip("[]")
    try:
        address = ip_address(host)
    except ValueError:
        domain = name.lstrip("*").strip(".")
        return host == domain or host.endswith(f".{domain}")
    try:
        return address in ip_network(name, strict=False)
    except ValueError:
        return False


def _parse(variable: str, value: str, host: str) -> OuterProxy:
    scheme, _, rest = value.partition("://") if "://" in value else ("http", "", value)
    scheme = scheme.lower()
    if scheme.startswith("socks"):
        raise BrakeError(
            "invalid_input",
            f"{variable} names a SOCKS proxy, which Brake cannot use to reach {host}.",
            advice=f"Set {variable} to an http:// proxy, or add {host} to NO_PROXY.",
        )
    # People type a password as it is, so it may hold any of @ / ? #.
    login, _, address = rest.rpartition("@")
    try:
        parts = urlsplit(f"//{address}")
        name, port = parts.hostname or "", parts.port or _DEFAULT_PORTS.get(scheme)
    except ValueError:
        name, port = "", None
    if scheme not in _DEFAULT_PORTS or not name or " " in name or not name.isprintable():
        raise BrakeError(
            "invalid_input",
            f"{variable} is not a proxy's address, so Brake cannot reach {host}.",
            advice="Write it as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT.",
        )
    credentials = unquote_to_bytes(os.fsencode(login if ":" in login or not login else f"{login}:"))
    return OuterProxy(variable, scheme, f"{bracketed(name)}:{port}", credentials)
