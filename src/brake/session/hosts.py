"""Where a session is minted and its calls are served: in this process, or on a server."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import urlsplit

from brake.admin.client import Remote, saved_token
from brake.admin.operation import Nothing
from brake.admin.sessions import (
    Session,
    SessionId,
    SessionRequest,
    SessionSummary,
    create_session,
    end_session,
)
from brake.admin.status import Me, me
from brake.agents.connection import Connection, ModelProvider
from brake.core.errors import BrakeError, invalid_input
from brake.core.http_client import DEFAULT_PORTS, fetch
from brake.policy.settings.model import Settings
from brake.providers.builtin import BUILT_IN
from brake.providers.builtin.compatible import compatible

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Host:
    """A live session. Once it has ended, `outcome` is its summary, or why that could not be had."""

    outcome: SessionSummary | BrakeError

    def __init__(self, session: Session, allowed: Me, url: str, api_url: str, settings: Settings) -> None:
        self.session = session
        self.allowed = allowed
        self.url = url
        self.api_url = api_url
        self.settings = settings

    def connection(self, folder: str) -> Connection:
        providers = {each.prefix: each for each in BUILT_IN if not each.login}
        for name, setup in self.settings.providers.items():
            if setup.format:
                providers.setdefault(name, compatible(name, setup.base_url))
        return Connection(
            url=self.url,
            key=self.session.token,
            base_urls={prefix: self.url + each.base_path for prefix, each in providers.items()},
            lendable=self.allowed.policy.providers,
            model_providers={
                prefix: ModelProvider(
                    format=each.error_shape, key_variable=next(iter(each.key_variables), "")
                )
                for prefix, each in providers.items()
                if each.is_model_api
            },
            direct_hosts=[*LOOPBACK, *(urlsplit(url).hostname or "" for url in (self.url, self.api_url))],
            folder=folder,
        )


def wants_server(asked: SessionRequest) -> bool:
    return bool(asked.parent_key_id or _setting("BRAKE_URL") or _setting("BRAKE_KEY"))


@asynccontextmanager
async def in_process(
    asked: SessionRequest, environ: Mapping[str, str], program: str, provider: str
) -> AsyncIterator[Host]:
    from brake.server.embedded import embedded

    async with AsyncExitStack() as stack:
        proxy = await stack.enter_async_context(embedded(asked, environ, program, provider))
        host = Host(proxy.session, proxy.me(), proxy.url, proxy.url, proxy.node.proxy.settings)
        yield host
        try:
            await stack.aclose()
            host.outcome = proxy.summary
        except BrakeError as error:
            host.outcome = error


def mint_on_server(asked: SessionRequest, program: str) -> Host:
    proxy_port, api_port = DEFAULT_PORTS[program]
    url = _setting("BRAKE_URL").rstrip("/") or f"http://localhost:{proxy_port}"
    api_url = _setting("BRAKE_API_URL").rstrip("/") or f"http://localhost:{api_port}"
    minter = Remote(api_url, [_minting_secret(asked)])
    fetch(url, "GET", "/healthz", {}, timeout=10)  # Agents wait in silence for a proxy that is down.
    session = minter.call(create_session, asked)
    return Host(session, Remote(api_url, [session.token]).call(me, Nothing()), url, api_url, Settings())


def end_on_server(host: Host) -> None:
    try:
        client = Remote(host.api_url, [host.session.token])
        host.outcome = client.call(end_session, SessionId(host.session.key_id))
    except BrakeError as error:
        host.outcome = error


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
