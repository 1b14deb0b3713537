"""Which hosts a session opens, and which providers each one is. Sessions load this, so it imports little."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

from brake.core.loopback import is_loopback
from brake.core.urls import bracketed
from brake.providers import in_force
from brake.providers.clouds import aws, google
from brake.providers.descriptor import Descriptor
from brake.providers.setup import Setup

HTTPS_PORT = 443
HOST_MARK = "/~"
"""With a host, what a session puts before the path of an intercepted call that it sends to its server."""

_LABEL = r"[a-z0-9_](?:[a-z0-9_-]{0,61}[a-z0-9_])?"
_NAME = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")
# A pattern such as bedrock-runtime.*.amazonaws.com also matches strangers' buckets, so regions are listed.
_REGIONAL_HOSTS = {"bedrock": aws.model_hosts, "vertex": google.vertex_hosts}


class Site(NamedTuple):
    """A provider at one of its hosts."""

    descriptor: Descriptor | None
    """None for a custom API of which only the origin is known, or one from `untouched.gateway_origin`."""
    base_path: str = ""
    """What its routes start with there."""
    is_chosen: bool = False
    """The host is in the base URL that the user gave it, and is not one of the provider's own."""

    def serves(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self.base_path}/")


class MeteredHosts:
    def __init__(
        self,
        descriptors: Iterable[Descriptor],
        setups: Mapping[str, Setup] = {},
        custom_origins: Iterable[str] = (),
    ) -> None:
        self._sites: dict[tuple[str, int], list[Site]] = {}
        by_prefix = {each.prefix: each for each in descriptors}
        for descriptor in by_prefix.values():
            setup = setups.get(descriptor.prefix)
            if not (setup and setup.format and descriptor == in_force.own_server(descriptor.id, setup)):
                for url in _own_urls(descriptor):
                    self._add(url, descriptor)
        own_hosts = set(self._sites)
        for prefix, setup in setups.items():
            if prefix in by_prefix and not _is_among(_address(setup.base_url), own_hosts):
                self._add(setup.base_url, by_prefix[prefix], is_chosen=True)
        for origin in custom_origins:
            if not _is_among(_address(origin), own_hosts):  # It must not hide a provider's sign-in routes.
                self._add(origin, None)
        self.patterns = sorted(
            authority(host, HTTPS_PORT) + ("" if (host, port) in own_hosts else f":{port}")
            for host, port in self._sites
        )
        """For the gate. A provider's own host is named with no port, as its front end may serve on others."""
        self.names = sorted({host.removeprefix("*.") for host, _ in self._sites})
        """Names and addresses. With their subdomains, the names take in every metered host."""
        self._sites_at = lru_cache(maxsize=256)(self._find_sites)

    def covers(self, host: str, port: int = HTTPS_PORT) -> bool:
        return bool(self.sites(host, port))

    def sites(self, host: str, port: int = HTTPS_PORT) -> list[Site]:
        """Several providers may share a host. The one with the longest base path comes first."""
        return [*self._sites_at(host, port)]

    def _find_sites(self, host: str, port: int) -> list[Site]:
        host = plain_name(host)
        if not _is_host(host):
            return []
        found = [site for key in _keys(host, port) for site in self._sites.get(key, ())]
        return sorted(found, key=lambda site: -len(site.base_path))

    def _add(self, url: str, descriptor: Descriptor | None, is_chosen: bool = False) -> None:
        if address := _address(url):
            site = Site(descriptor, urlsplit(url).path.rstrip("/"), is_chosen)
            self._sites.setdefault(address, []).append(site)


def plain_name(host: str) -> str:
    """The one spelling of a host that is compared."""
    return host.lower().strip("[]").removesuffix(".")


def authority(host: str, port: int) -> str:
    """The host and port as an HTTPS URL writes them."""
    return bracketed(host) + ("" if port == HTTPS_PORT else f":{port}")


@lru_cache(maxsize=256)
def host_and_port(authority: str) -> tuple[str, int] | None:
    """The inverse of `authority`. None for a loopback host, and for text that is not just `host[:port]`."""
    return None if re.search(r"[^\w.:\[\]-]", authority) else _address(f"https://{authority}")


def _own_urls(descriptor: Descriptor) -> Iterator[str]:
    if regional := _REGIONAL_HOSTS.get(descriptor.prefix):
        yield from (f"https://{host}" for host in regional())
        return
    if descriptor.prefix != "azure":  # Its base URL is only an example.
        yield descriptor.base_url
    yield from (f"https://{host}" for host in descriptor.other_hosts)


def _keys(host: str, port: int) -> list[tuple[str, int]]:
    return [(host, port), (f"*.{host.partition('.')[2]}", port)]


def _is_among(address: tuple[str, int] | None, known: set[tuple[str, int]]) -> bool:
    return address is not None and not known.isdisjoint(_keys(*address))


def _address(url: str) -> tuple[str, int] | None:
    """None unless it is one that clients reach by TLS through a proxy."""
    try:
        parts = urlsplit(url)
        host, port = plain_name((parts.hostname or "").encode("idna").decode()), parts.port or HTTPS_PORT
    except ValueError:
        return None
    is_remote = _is_host(host.removeprefix("*.")) and not is_loopback(host)
    return (host, port) if parts.scheme == "https" and is_remote else None


def _is_host(host: str) -> bool:
    if len(host) <= 253 and _NAME.fullmatch(host):
        return True
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
