"""Where a session is minted and its calls are served: in this process, or on a server."""

import os
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from msgspec.structs import asdict

from brake.admin.client import Client, Remote, saved_token
from brake.admin.me import Me, me
from brake.admin.minting import ChildRequest, Session, SessionRequest, create_child, create_session
from brake.admin.operation import In, Nothing, Operation, Out
from brake.admin.sessions import Ending, SessionSummary, end_session
from brake.agents import gateways as addresses
from brake.agents.connection import Connection, Gateway, ModelProvider
from brake.core import start_up
from brake.core.errors import BrakeError, invalid_input
from brake.core.http_client import DEFAULT_PORTS, fetch
from brake.intercept.tally import Tally
from brake.policy.settings.model import Settings
from brake.providers import gateways, in_force
from brake.providers.descriptor import Descriptor
from brake.providers.setup import Setup
from brake.session.parent import Parent

if TYPE_CHECKING:
    from brake.proxy.parking import Parking
    from brake.server.embedded import Embedded
    from brake.server.gateways import Gateways

LOOPBACK = ("localhost", "127.0.0.1", "::1")
_NEWER_FLAGS = {
    "project": "--project",
    "tags": "--tag",
    "quotaPercent": "--quota",
    "maxOutput": "--max-output",
    "perMinute": "--per-minute",
    "identical": "--identical",
}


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
        return _call(self.own, end_session, Ending(key_id, exit_code), or_else=Ending(key_id))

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


def wants_server(asked: SessionRequest) -> bool:
    return bool(asked.parent_key_id or _setting("BRAKE_URL") or _setting("BRAKE_KEY"))


@asynccontextmanager
async def in_process(
    asked: SessionRequest, environ: Mapping[str, str], program: str, provider: str, isolated: bool
) -> AsyncIterator[Host]:
    start_up.import_aiohttp()
    from brake.server.embedded import embedded

    async with AsyncExitStack() as stack:
        proxy = await stack.enter_async_context(embedded(asked, environ, program, provider, isolated))
        host = Host(proxy.session, proxy.admin, proxy.own, proxy.url, proxy.url, proxy.node.proxy.settings)
        host.embedded, host.found, host.by_key = proxy, dict(proxy.node.found), proxy.gateways.by_key
        host.custom_ids = proxy.custom_ids()
        yield host
        try:
            await stack.aclose()
        except BrakeError as error:
            host.outcome = error


def mint_on_server(asked: SessionRequest, typed: SessionRequest, program: str) -> Host:
    """`typed` lacks the labels that were found by default, which a server of the first release refuses."""
    proxy_port, api_port = DEFAULT_PORTS[program]
    url = _setting("BRAKE_URL").rstrip("/") or f"http://localhost:{proxy_port}"
    api_url = _setting("BRAKE_API_URL").rstrip("/") or f"http://localhost:{api_port}"
    minter = Remote(api_url, [_minting_secret(asked)])
    fetch(url, "GET", "/healthz", {}, timeout=10)  # Agents wait in silence for a proxy that is down.
    try:
        session = _call(minter, create_session, asked, or_else=typed)
    except BrakeError as error:
        if not (flag := _NEWER_FLAGS.get(_unknown_field(error))):
            raise
        advice = f"The command was not run. Upgrade the server, or leave out {flag}."
        raise BrakeError(
            "failed", f"brake: the server at {url} is too old for {flag}.", advice=advice
        ) from None
    return Host(session, minter, Remote(api_url, [session.token]), url, api_url, Settings())


def mint_in_parent(asked: SessionRequest, parent: Parent) -> Host:
    minter = Remote(parent.api_url, [parent.key])
    try:
        session = minter.call(create_child, ChildRequest(**asdict(asked), key_id=parent.session))
    except BrakeError as error:
        if error.kind != "not_found":
            raise
        cause = "brake: this session's server is too old for child sessions."
        raise BrakeError("failed", cause, advice="An admin can upgrade it.") from None
    own = Remote(parent.api_url, [session.token])
    host = Host(session, minter, own, parent.url, parent.api_url, Settings())
    host.parent = parent
    return host


def _call(server: Client, operation: Operation[In, Out], value: In, or_else: In) -> Out:
    """`or_else` is for a server that does not know one of the fields of `value`."""
    try:
        return server.call(operation, value)
    except BrakeError as error:
        if not _unknown_field(error):
            raise
    return server.call(operation, or_else)


def _unknown_field(error: BrakeError) -> str:
    is_unknown = error.kind == "invalid_input" and "unknown field" in error.message
    return error.message.partition(":")[0] if is_unknown else ""


def _minting_secret(asked: SessionRequest) -> str:
    key, token = _setting("BRAKE_KEY"), _setting("BRAKE_ADMIN_TOKEN") or saved_token()
    if token and asked.parent_key_id:
        return token
    if key:
        return key
    if token:
        raise invalid_input("With the admin token, a session on a server needs --parent-key.")
    advice = "Set BRAKE_KEY to a key that can mint sessions, or give BRAKE_ADMIN_TOKEN and --parent-key."
    raise BrakeError(
        "invalid_key", "brake: there is no key to mint a session on the server with.", advice=advice
    )


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()
