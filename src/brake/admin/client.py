"""Runs an operation for a command: on the ledger itself, or on the server that BRAKE_API_URL names."""

import json
import os
import sys
from pathlib import Path
from typing import Protocol
from urllib.parse import quote, urlencode

import msgspec

from brake.admin.operation import Actor, Context, In, Operation, Out
from brake.core import paths
from brake.core.errors import KINDS, BrakeError
from brake.core.text import printable
from brake.ledger import keys, messages, policy, upkeep
from brake.ledger.store import Store
from brake.ledger.stores.opening import open_store
from brake.ledger.upgrade import UpgradeBlocked
from brake.policy.adoption import adopt
from brake.policy.settings import file
from brake.policy.settings.model import Settings


class Client(Protocol):
    def call(self, operation: Operation[In, Out], value: In) -> Out: ...


def connect(program: str = "brake", key: str = "", api_url: str = "", tolerant: bool = False) -> Client:
    """Acts as the admin, or with `key` as that virtual key. See `open_ledger` for `tolerant`."""
    if api_url := api_url or os.environ.get("BRAKE_API_URL", ""):
        return (
            Remote(api_url, [key])
            if key
            else Remote(api_url, admin_secrets(), os.environ.get("BRAKE_KEY", ""))
        )
    path = paths.settings_file(program)
    try:
        store, settings = open_ledger(path, tolerant)
    except UpgradeBlocked as blocked:
        if key:
            raise
        from brake.admin.unmigrated import Unmigrated

        return Unmigrated(blocked, cli_actor())
    actor = _key_holder(store, key) if key else cli_actor()
    return Local(Context(store, actor, path, settings, os.environ))


def open_ledger(settings_path: Path, tolerant: bool = False) -> tuple[Store, Settings]:
    """The ledger, up to date with the settings file and with dead processes' holds charged.

    With `tolerant`, a broken settings file is only reported: it must never stand between a person and a kill.
    """
    store = open_store()
    policy.ensure_org(store)
    try:
        settings = file.load(settings_path)
    except BrakeError as error:
        if not tolerant:
            raise
        settings = Settings(warnings=(f"{error.message}. The last good caps stay in force",))
    else:
        adopt(store, settings_path, settings)
    for warning in settings.warnings:
        print(f"brake: warning: {printable(warning, 1000)}.", file=sys.stderr)
    upkeep.reap(store)
    return store, settings


def cli_actor() -> Actor:
    return Actor(f"cli:{printable(os.environ.get('USER') or str(os.getuid()), 60)}", "admin")


def saved_token() -> str:
    """The admin token that `brake init` saved, if this process can read it."""
    try:
        return str(json.loads(paths.token_file().read_text(encoding="utf-8-sig"))["adminToken"])
    except (OSError, ValueError, KeyError, TypeError):
        return ""


def admin_secrets() -> list[str]:
    """Inside a session the session's key is tried first, and then any admin token."""
    session_key = os.environ.get("BRAKE_KEY", "") if os.environ.get("BRAKE_SESSION") else ""
    token = os.environ.get("BRAKE_ADMIN_TOKEN") or saved_token()
    return [secret for secret in (session_key, token) if secret] or [""]


class Local:
    def __init__(self, context: Context) -> None:
        self.context = context

    def call(self, operation: Operation[In, Out], value: In) -> Out:
        return operation(self.context, value)


class Remote:
    def __init__(self, url: str, secrets: list[str], own_key: str = "") -> None:
        self._url = url
        self._secrets = secrets
        self._own_key = own_key

    def _secrets_for(self, operation: Operation[In, Out]) -> list[str]:
        """A report that a key may read shows more to a token, so there the key is tried last."""
        if self._own_key and operation.is_open_report:
            return [*(each for each in self._secrets if each not in ("", self._own_key)), self._own_key]
        return self._secrets

    def call(self, operation: Operation[In, Out], value: In) -> Out:
        from brake.core.http_client import fetch

        values = msgspec.to_builtins(value)
        path = operation.path.format(
            **{name: quote(values.pop(name), safe="") for name in operation.path_fields}
        )
        body = msgspec.json.encode(values) if operation.has_body else None
        if values and body is None:
            path += f"?{urlencode(values, doseq=True)}"
        for secret in self._secrets_for(operation):
            headers = {"Content-Type": "application/json"} | (
                {"Authorization": f"Bearer {secret.strip()}"} if secret else {}
            )
            reply = fetch(self._url, operation.method, path, headers, body)
            if reply.status not in (401, 403):
                break
        try:
            if reply.status < 300:
                result: Out = msgspec.json.decode(reply.body, type=operation.output)
                return result
            error = msgspec.json.decode(reply.body, type=_Error)
        except msgspec.DecodeError:
            error = _Error("failed", f"BRAKE_API_URL is not Brake's admin API: it answered {reply.status}.")
        kind = error.type if error.type in KINDS else "failed"
        advice = "\n".join(printable(line, 2000) for line in error.hint[:4000].split("\n"))
        raise BrakeError(kind, printable(error.message, 2000), advice=advice)


class _Error(msgspec.Struct):
    type: str
    message: str
    hint: str = ""


def _key_holder(store: Store, token: str) -> Actor:
    with store.read() as tx:
        if key := keys.by_token(tx, token.strip()):
            return Actor(key.id, "key", key)
    raise messages.invalid_key("is unknown")
