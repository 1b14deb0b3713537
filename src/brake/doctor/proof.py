"""Sends a call under a cap of $0, through the real proxy and the real ledger.

- The cap is on a key of its own, so no other caller feels it. Both are removed afterwards, and should this
  process die first, the key expires.
- The call is a dry run, which the proxy prices and admits like any other but never sends on. Its provider
  credential is made up, so the proxy does not even load a real one.
"""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

import msgspec
import uvloop

from brake.admin import caps, keys
from brake.admin.client import Client, Local
from brake.admin.operation import ById, Context
from brake.core.errors import BrakeError
from brake.core.http_client import Reply, fetch
from brake.core.scopes import KEY, Scope
from brake.doctor.findings import Finding
from brake.ledger.owners import OwnerInfo
from brake.proxy.ingress.inbound import DRY_RUN
from brake.server.node import Node

AGENT = "brake-doctor"
MODEL = "claude-haiku-4-5"

_KEY_LIFE = timedelta(minutes=10)
_BODY = {"model": MODEL, "max_tokens": 16, "messages": [{"role": "user", "content": "Hello"}]}


class _Refusal(msgspec.Struct):
    type: str = ""
    message: str = ""


def prove(admin: Client) -> Finding:
    """Through the proxy at BRAKE_URL, or else through one in this process, as a session would."""
    url = os.environ.get("BRAKE_URL", "").strip()
    if not url and not isinstance(admin, Local):
        advice = "Set BRAKE_URL to that server's proxy."
        raise BrakeError("invalid_input", "BRAKE_API_URL is set, and BRAKE_URL is not.", advice=advice)
    with _key_with_no_money(admin) as key:
        if not url and isinstance(admin, Local):
            reply = uvloop.run(_call_own_proxy(admin.context, key.token))
        else:
            reply = _call(url, key.token)
    return _judge(reply, Scope(KEY, key.id).text)


@contextmanager
def _key_with_no_money(admin: Client) -> Iterator[keys.NewKey]:
    expires_at = datetime.now(UTC) + _KEY_LIFE
    key = admin.call(
        keys.create_key, keys.KeyRequest("brake doctor --prove", AGENT, expires_at=expires_at, total_micros=0)
    )
    try:
        yield key
    finally:
        admin.call(keys.revoke_key, ById(key.id))
        admin.call(caps.remove_caps, caps.CapRemoval(Scope(KEY, key.id).text))


async def _call_own_proxy(context: Context, token: str) -> Reply:
    node = Node(context.store, context.settings_path, context.settings, {}, OwnerInfo())
    try:
        listener = await asyncio.get_running_loop().create_server(
            node.http(node.proxy.handle), "127.0.0.1", 0
        )
        try:
            return await asyncio.to_thread(
                _call, f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}", token
            )
        finally:
            listener.close()
    finally:
        await node.drain(0)
        await node.close()


def _call(url: str, token: str) -> Reply:
    headers = {
        "X-Brake-Key": token,
        DRY_RUN: "1",
        "x-api-key": "made-up-by-brake-doctor",
        "anthropic-version": "2023-06-01",
        "Content-Type": "application/json",
    }
    return fetch(url, "POST", "/anthropic/v1/messages", headers, msgspec.json.encode(_BODY), timeout=30)


def _judge(reply: Reply, scope: str) -> Finding:
    refusal = _Refusal()
    with suppress(msgspec.DecodeError):
        refusal = msgspec.json.decode(reply.body, type=_Refusal)
    answer = f"{reply.status} {refusal.type[:60]} {refusal.message[:300]}".strip()
    if refusal.type == "budget_exceeded":
        return Finding("proof", "ok", f"A call under a $0 cap on {scope} was refused:", reply=answer)
    fixes = {
        "killed": "Lift the kill, and try again.",
        "invalid_key": "BRAKE_URL is a proxy on another ledger. Set BRAKE_API_URL to its admin API.",
        "invalid_request": f"Check that anthropic/{MODEL} has a price above zero: brake prices {MODEL}",
    }
    return Finding(
        "proof",
        "problem",
        "The cap is not proven. A call under a $0 cap got another answer:",
        fixes.get(refusal.type, "Check that BRAKE_URL, if it is set, is Brake's proxy."),
        answer,
    )
