"""Virtual keys."""

from datetime import datetime
from typing import Any

import msgspec

from brake.admin import day_caps, kills
from brake.admin.operation import (
    ADMIN,
    READERS,
    ById,
    Context,
    Input,
    Label,
    Micros,
    Name,
    Output,
    audit,
    not_found,
    operation,
)
from brake.admin.paging import Paged
from brake.admin.times import expiry, optional_time
from brake.core import labels
from brake.core.errors import invalid_input
from brake.core.money import MICRO
from brake.core.scopes import KEY, Scope
from brake.core.text import command, printable
from brake.core.windows import Period, iso
from brake.ledger import keys, rules
from brake.ledger.keys import Key
from brake.ledger.queries import caps as stored_caps
from brake.ledger.queries.keys import without_sessions
from brake.ledger.store import Tx
from brake.policy import vault


class KeyRequest(Input):
    name: Label
    agent_id: Name | None = None
    can_mint_sessions: bool = False
    expires_at: datetime | None = None
    credentials: dict[Name, Name] = {}
    """For a provider, the id of the stored credential that this key uses."""
    day_micros: Micros | None = None
    month_micros: Micros | None = None
    total_micros: Micros | None = None
    week_micros: Micros | None = None
    user: str | None = None
    """Whose it is. Its calls and its sessions' count against `user:NAME`."""


class KeyConfig(Output):
    agent_id: str | None
    can_mint_sessions: bool
    credentials: dict[str, str]
    session_id: str | None
    parent_key_id: str | None


class KeyView(Output):
    id: str
    name: str
    prefix: str
    status: str
    """`active`, `revoked` or `expired`."""
    created_at: str
    expires_at: str | None
    config: KeyConfig
    user: str | None = None


class NewKey(KeyView, kw_only=True):
    token: str
    warnings: list[str]


class Keys(Output):
    items: list[KeyView]
    next_cursor: str | None


class KeyResumed(Output):
    key_id: str
    resumed: bool


@operation("POST", "/v1/keys", ADMIN, status=201)
def create_key(context: Context, asked: KeyRequest) -> NewKey:
    """Makes a key. Its token is shown this once."""
    with context.store.write() as tx:
        now = rules.current(tx)
        stored = {(credential.provider, credential.id) for credential in vault.credentials(now.policy)}
        for provider, credential in asked.credentials.items() - stored:
            raise invalid_input(f"{credential} is not a stored credential for {provider}", "credentials")
        key, token = keys.create(
            tx,
            printable(asked.name),
            agent=asked.agent_id or "",
            user_name="" if asked.user is None else labels.checked(asked.user, "user"),
            can_mint=int(asked.can_mint_sessions),
            credentials=msgspec.json.encode(asked.credentials).decode(),
            expires_at=expiry(asked.expires_at, tx.now),
        )
        caps: dict[Period, int | None] = {
            "day": asked.day_micros,
            "week": asked.week_micros,
            "month": asked.month_micros,
            "total": asked.total_micros,
        }
        for period, micros in caps.items():
            if micros is not None:
                stored_caps.put(tx, key.scope, period, micros * MICRO)
        audit(tx, context.actor, "key.create", key.scope.text, asked)
        above = key.payer().scopes()
        capped = any(cap.on_breach == "block" for each in above for cap in now.caps(tx, each))
        mend = command("cap", "set", key.scope.text, "--day", "50")
        warning = f"This key can mint sessions of any budget, and no cap is above it. Set one with: {mend}"
        warnings = [warning if key.can_mint and not capped else None, day_caps.sharing_warning(tx, key)]
        return NewKey(**_view(tx, key), token=token, warnings=[each for each in warnings if each])


@operation("GET", "/v1/keys", READERS, effect="reads")
def list_keys(context: Context, query: Paged) -> Keys:
    """The keys, newest first, without those of sessions."""
    with context.store.read() as tx:
        found, cursor = without_sessions(tx, query)
        return Keys([KeyView(**_view(tx, key)) for key in found], cursor)


@operation("GET", "/v1/keys/{id}", READERS, effect="reads")
def show_key(context: Context, asked: ById) -> KeyView:
    """One key."""
    with context.store.read() as tx:
        return _find(tx, asked.id)


@operation("DELETE", "/v1/keys/{id}", ADMIN)
def revoke_key(context: Context, asked: ById) -> KeyView:
    """Revokes a key and the sessions that it minted, for good."""
    with context.change("key.revoke", Scope(KEY, asked.id).text) as tx:
        keys.revoke(tx, asked.id)
        return _find(tx, asked.id)


@operation("POST", "/v1/keys/{id}/resume", ADMIN)
def resume_key(context: Context, asked: ById) -> KeyResumed:
    """Resets a key's loop circuit. A kill stays."""
    return KeyResumed(asked.id, kills.reset_circuit(context, Scope(KEY, asked.id).text))


def _find(tx: Tx, key_id: str) -> KeyView:
    if key := keys.by_id(tx, key_id):
        return KeyView(**_view(tx, key))
    raise not_found("key", key_id)


def _view(tx: Tx, key: Key) -> dict[str, Any]:
    return {
        "id": key.id,
        "name": key.name,
        "user": key.user_name or None,
        "prefix": key.prefix,
        "status": "revoked" if key.revoked else "expired" if key.expires_at <= tx.now else "active",
        "created_at": iso(key.created_at),
        "expires_at": optional_time(key.expires_at),
        "config": KeyConfig(
            key.agent or None,
            bool(key.can_mint),
            key.chosen_credentials(),
            key.session or None,
            key.parent_id or None,
        ),
    }
