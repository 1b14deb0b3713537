"""Mints a session where its calls will be served: in this process, on a server, or in its parent."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

from msgspec.structs import asdict

from brake.admin.client import Remote, saved_token
from brake.admin.minting import ChildRequest, SessionRequest, create_child, create_session
from brake.core import start_up
from brake.core.errors import BrakeError, invalid_input
from brake.core.http_client import DEFAULT_PORTS, fetch
from brake.policy.settings.model import Settings
from brake.session import older_server
from brake.session.hosts import Host
from brake.session.parent import Parent

_NEWER_FLAGS = {
    "project": "--project",
    "tags": "--tag",
    "quotaPercent": "--quota",
    "maxOutput": "--max-output",
    "perMinute": "--per-minute",
    "identical": "--identical",
}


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
        session = older_server.call_or_else(minter, create_session, asked, or_else=typed)
    except BrakeError as error:
        if not (flag := _NEWER_FLAGS.get(older_server.unknown_field(error))):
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
