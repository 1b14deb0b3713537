"""A live session as the rest of this package sees it, wherever its calls are served."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from brake.admin.client import Client
from brake.admin.me import Me, me
from brake.admin.minting import Session
from brake.admin.operation import Nothing
from brake.admin.sessions import Ending, SessionSummary, end_session
from brake.agents import gateways as addresses
from brake.agents.connection import Connection, Gateway, ModelProvider
from brake.core.errors import BrakeError
from brake.intercept.tally import Tally
from brake.policy.settings.model import Settings
from brake.providers import gateways, in_force
from brake.providers.descriptor import Descriptor
from brake.providers.setup import Setup
from brake.session import older_server
from brake.session.parent import Parent

if TYPE_CHECKING:
    from brake.proxy.parking import Parking
    from brake.server.embedded import Embedded
    from brake.server.gateways import Gateways

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Host:
    """A live session. Once it has ended, `outcome` is its summary, or why that could not be had."""

    outcome: SessionSummary | BrakeError

    def __init__(
        self, session: Session, minter: Client, own: Client, url: str, api_url: str, settings: Settings
    ) -> None:
        self.session = session
        self.minter = minter
        self.own = own
        """The admin API as the session's key sees it."""
        self.allowed: Me = own.call(me, Nothing())
        self.url = url
        self.api_url = api_url
        self.settings = settings
        self.embedded: Embedded | None = None
        self.found: Mapping[str, Setup] = {}
        """The upstreams that the environment names, by prefix."""
        self.by_key: list[tuple[str, str, str]] = []
        """As `Gateways.by_key`."""
        self.custom_ids: Collection[str] = ()
        self.tally = Tally()
        self.parent: Parent | None = None
        """For a child session, whose server is its parent's Brake."""
        self.pauser: Parking | None = None
        """None under `--on-cap refuse`."""
        self.receipt: list[str] = []
        """Its lines for a terminal, once the session has ended."""

    def end(self, exit_code: int | None = None) -> None:
        try:
            self.outcome = self._end(exit_code)
        except BrakeError as error:
            self.outcome = error

    def amend_exit_code(self, exit_code: int) -> None:
        with suppress(BrakeError):  # The session has ended all the same.
            self._end(exit_code)

    def _end(self, exit_code: int | None) -> SessionSummary:
        if self.embedded:
            return self.embedded.end(exit_code)
        key_id = self.session.key_id
        return older_server.call_or_else(
            self.own, end_session, Ending(key_id, exit_code), or_else=Ending(key_id)
        )

    @property
    def on_server(self) -> bool:
        return self.embedded is None

    @property
    def gateways(self) -> "Gateways | None":
        return self.embedded.gateways if self.embedded else None

    @property
    def providers(self) -> list[Descriptor]:
        described = in_force.descriptors(self.settings.providers, self.custom_ids)
        return [each for each in described if not each.login]

    def unused_addresses(self, environ: Mapping[str, str], alone: Collection[str]) -> Iterator[str]:
        """A warning for each address in the environment that another one outranks."""
        for provider, first, url in addresses.in_environment(environ):
            if self.on_server or first in alone or addresses.leads_to_brake(url):
                continue
            chosen = self.settings.base_urls.get(provider.prefix, url)
            if provider.prefix not in self.found:
                if addresses.origin(chosen) != addresses.origin(url):
                    yield addresses.outranked(url, first, provider.prefix)
            elif provider.prefix not in gateways.CLOUDS:  # Their variables are for different clients.
                for name in provider.base_url_variables:
                    other = in_force.from_variable(provider, environ.get(name, "").strip() or url)
                    if not f"{other}/".startswith(f"{addresses.origin(url)}/"):
                        yield f"brake: warning: {name} is not used, since {first} names another address."

    def set_up(self) -> set[str]:
        """The prefixes of the providers that Brake's settings make ready for use."""
        if self.on_server:
            return {*self.allowed.policy.providers, *self.allowed.policy.upstreams.values()}
        return {prefix for prefix in self.settings.base_urls if prefix not in self.found}

    def connection(self, folder: str, isolated: bool = False) -> Connection:
        providers = {each.prefix: each for each in self.providers}
        base_urls = {prefix: self.url + each.base_path for prefix, each in providers.items()}
        lendable = list(self.allowed.policy.providers)
        for prefix, setup in self.found.items():
            if setup.served_as not in ("", prefix):
                url = next(
                    url for each, _, url in addresses.in_environment(os.environ) if each.prefix == prefix
                )
                base_urls[prefix] = f"{self.url}/{prefix}{gateways.client_path(url, prefix)}"
                if setup.key_variable or (setup.key_variable is None and setup.served_as in lendable):
                    lendable.append(prefix)
        if "bedrock" in base_urls:  # AWS's SDKs can add no header.
            base_urls["bedrock"] += f"/{self.session.token}"
        return Connection(
            url=self.url,
            key=self.session.token,
            base_urls=base_urls,
            lendable=lendable,
            model_providers={
                prefix: ModelProvider(
                    format=each.error_shape, key_variable=next(iter(each.key_variables), "")
                )
                for prefix, each in providers.items()
                if each.is_model_api
            },
            direct_hosts=[*LOOPBACK, *(urlsplit(url).hostname or "" for url in (self.url, self.api_url))],
            folder=folder,
            on_server=self.on_server,
            is_child=self.parent is not None,
            isolated=isolated,
            upstreams=self.allowed.policy.upstreams,
            moved=sorted(self.set_up()),
        )


def follow_on_server(connection: Connection, environ: Mapping[str, str]) -> list[str]:
    """Points `connection` at the environment's gateways, or raises if the server does not know one.

    Returns the variables that hold those gateways' keys, which the command must go on sending itself.
    """
    own_keys = []
    for provider, name, url in addresses.in_environment(environ):
        is_its_own = gateways.host_of(url) is provider and (
            provider.prefix != "azure" or provider.id in connection.lendable
        )
        if is_its_own or not provider.is_model_api:
            continue
        address = addresses.address(connection, Gateway(url, addresses.format_of(provider), name, False))
        if urlsplit(address).path.split("/")[1:2] not in ([], ["v1"], [provider.prefix]):
            connection.base_urls[provider.prefix] = address
            own_keys += [name for name in provider.key_variables if environ.get(name)]
            if provider.id in connection.lendable and any(
                environ.get(name) for name in provider.key_variables
            ):
                connection.lendable.remove(provider.id)
    return own_keys
