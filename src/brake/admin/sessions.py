"""Sessions: a short-lived key with a budget of its own."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, UnsetType

from brake.admin import inheritance
from brake.admin.operation import (
    READERS,
    Context,
    Count,
    Input,
    Label,
    Micros,
    Name,
    Nothing,
    Output,
    audit,
    not_found,
    operation,
)
from brake.admin.session_state import state_of
from brake.admin.status import balances, live_key
from brake.agents import registry
from brake.core import ids, labels
from brake.core.errors import BrakeError, invalid_input
from brake.core.money import MICRO, micros_down, micros_up
from brake.core.scopes import AGENT, SESSION, Scope
from brake.core.text import printable
from brake.core.windows import FOREVER, SECOND, iso
from brake.ledger import conversations, keys, quotas, rules, runs, totals
from brake.ledger.conversations import Conversations
from brake.ledger.keys import Key
from brake.ledger.queries import caps as stored_caps
from brake.ledger.queries.runs import oddities
from brake.ledger.stops import LastStop
from brake.ledger.store import Tx

DEFAULT_DAY_BUDGET_MICROS = 20_000_000


class SessionRequest(Input):
    budget_micros: Micros = 5_000_000
    day_budget_micros: Micros | None = None
    """The agent's day cap, if it has none yet: $20 unless given. Only an embedded session changes one."""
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
    """The agent's day cap as it now stands."""
    expires_at: str
    limits: SessionLimits | None = None
    embedded: bool = False
    """It is served by a `brake session` process, and ends with that."""


class Ending(Input):
    key_id: Name
    """The session's key id, or its session id."""
    exit_code: Annotated[int, Meta(ge=0, le=255)] | None = None
    """How the command ended, for the run's receipt."""


class SessionSpend(Output):
    session_id: str
    key_id: str
    agent_id: str
    started_at: str
    expires_at: str
    budget_micros: int | None
    """With its top-ups."""
    spent_micros: int
    held_micros: int
    calls: int
    killed: bool


class SessionSummary(SessionSpend):
    refused: int
    cut_replies: int
    estimated_calls: int
    overrun_micros: int
    stopped_by: LastStop | None
    """The latest refusal, unless it was raised, reset or lifted and the session then went on."""
    paused_seconds: int = 0
    waited_seconds: int = 0
    covered_micros: int = 0
    """The part of `spent_micros` that a subscription paid, which no cap counted."""
    quota_unseen: bool = False
    """It has a quota, and no reply showed a subscription's window."""
    conversations: list[Conversations] = []


class LiveSessions(Output):
    items: list[SessionSpend]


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


@operation("GET", "/v1/sessions", READERS, effect="reads")
def list_sessions(context: Context, _: Nothing) -> LiveSessions:
    """The sessions that are live, newest first."""
    with context.store.read() as tx:
        now = rules.current(tx)
        return LiveSessions([_spend(tx, now, key) for key in keys.live_sessions(tx)])


@operation("DELETE", "/v1/sessions/{keyId}", ("admin", "key"))
def end_session(context: Context, asked: Ending) -> SessionSummary:
    """Revokes a session's key and sums up what it did. Its parent key and its own key can do this too."""
    caller = context.actor.key
    with context.store.write() as tx:
        key = keys.by_session(tx, asked.key_id) or keys.by_id(tx, asked.key_id)
        if caller and not (key and key.session and caller.id in (key.id, key.parent_id)):
            raise BrakeError("forbidden", "A key can end only its own session, or one that it minted.")
        if not (key and key.session):
            raise not_found("session", asked.key_id)
        if asked.exit_code is not None:
            runs.note_exit(tx, key.session, asked.exit_code)
        if not key.revoked:
            keys.revoke(tx, key.id)
            audit(tx, context.actor, "session.end", key.session_scope.text)
    with context.store.read() as tx:
        now, key = rules.current(tx), msgspec.structs.replace(key, revoked=1)
        state, odd = state_of(tx, now, key), oddities(tx, key.session)
        return SessionSummary(
            **msgspec.structs.asdict(_spend(tx, now, key)),
            refused=state.refused,
            cut_replies=odd.truncated,
            estimated_calls=odd.estimated,
            overrun_micros=micros_up(odd.overrun),
            stopped_by=state.stopped_by,
            paused_seconds=state.paused_seconds,
            waited_seconds=state.waited_seconds,
            covered_micros=micros_up(totals.covered(tx, key.session_scope)),
            quota_unseen=bool(key.quota_percent) and not quotas.accounts_of(tx, key.id),
            conversations=conversations.of_session(tx, key.session),
        )


def _mint(context: Context, asked: SessionRequest, find_parent: Callable[[Tx], Key | None]) -> Session:
    session, tags = ids.new_id("sess"), labels.checked_tags(asked.tags, "tags")
    with context.change("session.create", Scope(SESSION, session).text, asked) as tx:
        parent = find_parent(tx)
        agent = asked.agent_id or (parent and parent.agent) or "cli"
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
        wanted = None if key.inherited else asked.day_budget_micros
        day_budget = _day_cap(tx, context, Scope(AGENT, agent), wanted)
        loop = rules.current(tx).loop_rule(tx, key.payer())
    limits = SessionLimits(key.max_output or None, loop.per_minute, loop.identical, bool(key.strict))
    budgets = (asked.budget_micros, day_budget)
    return Session(session, key.id, token, agent, *budgets, iso(key.expires_at), limits, bool(key.owner))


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


def _day_cap(tx: Tx, context: Context, scope: Scope, asked: int | None) -> int:
    existing = stored_caps.amount(tx, scope, "day")
    if existing is not None and (asked in (None, micros_down(existing)) or not context.owner):
        return micros_down(existing)
    micros = DEFAULT_DAY_BUDGET_MICROS if asked is None else asked
    stored_caps.put(tx, scope, "day", micros * MICRO)
    return micros


def _spend(tx: Tx, now: rules.Rules, key: Key) -> SessionSpend:
    scope = key.session_scope
    budgets = [micros_down(each.limit) for each in balances(tx, now, [scope]) if each.cap.period == "total"]
    spent, calls = totals.lifetime(tx, scope)
    held, _, _ = totals.held(tx, scope, 0, FOREVER)
    return SessionSpend(
        key.session,
        key.id,
        key.agent,
        iso(key.created_at),
        iso(key.expires_at),
        budgets[0] if budgets else None,
        micros_up(spent),
        micros_up(held),
        calls,
        scope in now.kills or key.scope in now.kills,
    )
