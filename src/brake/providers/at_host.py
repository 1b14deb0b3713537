"""The provider that serves an intercepted call, set to call the host that its client asked for."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from brake.providers import registry
from brake.providers.apis.custom import Custom
from brake.providers.clouds import aws
from brake.providers.clouds.azure import Azure
from brake.providers.metered_hosts import MeteredHosts, Site, authority
from brake.providers.provider import Provider


class Served(NamedTuple):
    site: Site
    provider: Provider
    is_direct: bool = True
    """The call goes to the host that was asked for."""
    is_known: bool = True
    """The host is the provider's or the user's, so a key may be lent to it. On Azure it may be anybody's."""
    path_start: str = ""
    """For Bedrock behind a gateway: the region that the host named, as in `/us-east-1/runtime`."""


class ProvidersByHost:
    def __init__(self, providers: Mapping[str, Provider], usual: Mapping[str, Provider]) -> None:
        """`usual` are `providers` as they would be without the gateways that a session has found."""
        self._providers = providers
        self._usual = usual
        setups = {prefix: each.setup for prefix, each in providers.items() if prefix in usual}
        self._hosts = MeteredHosts((each.descriptor for each in usual.values()), setups)
        self._served = lru_cache(maxsize=256)(self._serve)
        self.sites = self._hosts.sites

    def at(self, host: str, port: int, method: str, path: str) -> Served | None:
        """The provider for a request. If several share the host, it is the first that has this route."""
        candidates = self._served(host, port)
        if len(candidates) > 1:
            under = [each for each in candidates if each.site.serves(path)]
            listing = [
                each for each in under if each.provider.listed(method, path.removeprefix(each.site.base_path))
            ]
            candidates = listing or under or candidates
        return candidates[0] if candidates else None

    def _serve(self, host: str, port: int) -> list[Served]:
        return [
            self._one(site, site.descriptor.prefix, host, port)
            for site in self.sites(host, port)
            if site.descriptor
        ]

    def _one(self, site: Site, prefix: str, host: str, port: int) -> Served:
        if site.is_chosen:
            return Served(site, self._providers[prefix])
        provider = self._usual[prefix]
        descriptor, chosen = provider.descriptor, urlsplit(provider.setup.base_url)
        is_among_its_hosts = any(
            each.descriptor is descriptor and not each.is_chosen for each in self.sites(chosen.hostname or "")
        )
        # The address of a provider that runs on the user's machine says nothing about its cloud.
        if provider.setup.base_url and not is_among_its_hosts and descriptor.base_url.startswith("https:"):
            region = aws.served_at(host)
            start = f"/{region[1]}{'/runtime' if region[0] == 'runtime' else ''}" if region else ""
            return Served(site, provider, is_direct=False, path_start=start)
        url = f"https://{authority(host, port)}{site.base_path}"
        if isinstance(provider, Custom) or (provider.base_url == url and not descriptor.served_by):
            return Served(site, provider)
        is_known = not isinstance(azure := self._providers[prefix], Azure) or azure.has_resource_at(host)
        return Served(
            site, registry.provider_for(descriptor, provider.setup._replace(base_url=url), {}), True, is_known
        )
