"""Starting a session: a short-lived key with a budget of its own."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, UnsetType

from brake.admin import day_caps, inheritance
from brake.admin.operation import (
    Context,
    Count,
    Input,
    Label,
    Micros,
    Name,
    Output,
    not_found,
    operation,
)
from brake.admin.visibility import live_key
from brake.agents import registry
from brake.core import ids, labels
from brake.core.errors import BrakeError, invalid_input
from brake.core.money import MICRO
from brake.core.scopes import SESSION, Scope
from brake.core.text import printable
from brake.core.windows import SECOND, iso
from brake.ledger import keys, rules, runs
from brake.ledger.keys import Key
from brake.ledger.queries import caps as stored_caps
from brake.ledger.store import Tx


class SessionRequest(Input):
    budget_micros: Micros = 5_000_000
    day_budget_micros: Micros | None = None
    """The agent's day cap, if it has none and no other key shares it. Else it binds this session alone."""
    agent_id: Name | None = None
    ttl_sec: Annotated[int, Meta(ge=1, le=366 * 86_400)] = 43_200
    parent_key_id: Name | None = None
    name: Label | None = None
    strict: bool = False
    program: Label | None = None
    """The command's name, for alerts and lists. Never its arguments."""
    quota_percent: Annotated[int, Meta(ge=1, le=100)] | None = None
    """Stops a subscription when any of its windows is this full."""
    max_output: Count | None = None
    """The most output tokens that any call may ask for."""
    per_minute: Count | UnsetType | None = UNSET
    identical: Count | UnsetType | None = UNSET
    """The session's loop rules, where null is off. Only an embedded session can loosen the org's."""
    project: str | None = None
    """A child has its parent's unless it names one, and counts against its parent's either way."""
    tags: dict[str, str] = {}
    """For reports. A child has its parent's too."""

    def loop_rule(self) -> dict[str, int | None]:
        named = {"perMinute": self.per_minute, "identical": self.identical}
        return {name: value for name, value in named.items() if value is not UNSET}


class ChildRequest(SessionRequest, kw_only=True):
    key_id: Name
    """The calling session's key id, or its session id."""


class SessionLimits(Output):
    """As they are in force, with what the org and the sessions around this one set. Null is no limit."""

    max_output: int | None
    per_minute: int | None
    identical: int | None
    strict: bool


class Session(Output):
    session_id: str
    key_id: str
    token: str
    agent_id: str
    budget_micros: int
    day_budget_micros: int
    """The agent's day cap as it now stands. If it has none, the session's budget."""
    expires_at: str
    limits: SessionLimits | None = None
    embedded: bool = False
    """It is served by a `brake session` process, and ends with that."""
    day_scope: str | None = None
    """Where that day cap is set: `agent:NAME`, or `agent:NAME@USER` for a key with a user."""
    has_day_cap: bool = True


@operation("POST", "/v1/sessions", ("admin", "key"), status=201)
def create_session(context: Context, asked: SessionRequest) -> Session:
    """Mints a session key, with a minting key or with the admin token and `parentKeyId`."""
    return _mint(context, asked, lambda tx: _parent(tx, context, asked))


@operation("POST", "/v1/sessions/{keyId}/children", ("key",), status=201)
def create_child(context: Context, asked: ChildRequest) -> Session:
    """Mints a session inside the caller's own. It counts against that one, and can loosen nothing."""

    def own_key(tx: Tx) -> Key:
        key = live_key(tx, context)
        if not key.session or asked.key_id not in (key.id, key.session) or asked.parent_key_id:
            raise BrakeError("forbidden", "A key can start a child only in its own session.")
        return key

    return _mint(context, asked, own_key)


def _mint(context: Context, asked: SessionRequest, find_parent: Callable[[Tx], Key | None]) -> Session:
    session, tags = ids.new_id("sess"), labels.checked_tags(asked.tags, "tags")
    with context.change("session.create", Scope(SESSION, session).text, asked) as tx:
        parent = find_parent(tx)
        agent = asked.agent_id or (parent and parent.agent) or day_caps.DEFAULT_AGENT
        fields: dict[str, Any] = {
            "agent": agent,
            "session": session,
            "project": "" if asked.project is None else labels.checked(asked.project, "project"),
            "client": asked.program if asked.program in registry.BY_NAME else "",
            "strict": int(asked.strict),
            "quota_percent": asked.quota_percent or 0,
            "max_output": asked.max_output or 0,
            "loop_rule": msgspec.json.encode(asked.loop_rule()).decode(),
            "owner": context.owner,
            "expires_at": tx.now + asked.ttl_sec * SECOND,
        }
        if parent:
            fields |= inheritance.from_parent(tx, parent, fields)
        key, token = keys.create(tx, printable(asked.name or session), **fields)
        runs.start(tx, key, parent.session if parent else "", asked.program or "", tags)
        stored_caps.put(tx, key.session_scope, "total", asked.budget_micros * MICRO)
        day = day_caps.give(tx, context, key, asked.day_budget_micros)
    with context.store.read() as tx:  # Apart, as every call waits while a change has the write lock.
        loop = rules.current(tx).loop_rule(tx, key.payer())
    limits = SessionLimits(key.max_output or None, loop.per_minute, loop.identical, bool(key.strict))
    budgets = (asked.budget_micros, asked.budget_micros if day.micros is None else day.micros)
    return Session(
        session,
        key.id,
        token,
        agent,
        *budgets,
        iso(key.expires_at),
        limits,
        bool(key.owner),
        day.scope.text,
        day.micros is not None,
    )


def _parent(tx: Tx, context: Context, asked: SessionRequest) -> Key | None:
    now = rules.current(tx)
    if context.actor.role == "key":
        parent = live_key(tx, context)
        if not parent.can_mint or asked.parent_key_id not in (None, parent.id):
            why = "is a session's" if parent.session else "was not created with --can-mint-sessions"
            raise BrakeError("forbidden", f"This key cannot mint that session: it {why}.")
    elif asked.parent_key_id:
        if (found := now.key(tx, asked.parent_key_id)) is None:
            raise not_found("key", asked.parent_key_id)
        if found.session or now.dead_key(tx, found.payer()):
            raise invalid_input("is a session's key, or is revoked or expired", "parentKeyId")
        parent = found
    elif context.owner:
        return None
    else:
        raise invalid_input("is needed with the admin token", "parentKeyId")
    return parent
