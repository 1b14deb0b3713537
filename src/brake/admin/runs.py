"""Runs: every session, live or ended, with what it was and what it cost."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, field

from brake.admin.operation import Context, Label, Name, Output, Role, operation
from brake.admin.paging import Paged
from brake.admin.session_state import (
    SessionState,
    SessionStop,
    State,
    active_since,
    states_of,
    states_of_named,
)
from brake.admin.visibility import READERS_AND_KEYS, visible
from brake.core import labels
from brake.core.errors import invalid_input
from brake.core.money import micros_down, micros_up
from brake.core.scopes import ALL_TRAFFIC, SESSION, Scope
from brake.core.windows import FOREVER, instant, iso
from brake.ledger import rules
from brake.ledger.keys import Key
from brake.ledger.queries import runs as stored
from brake.ledger.queries.runs import Activity, Run, Wanted
from brake.ledger.rules import Rules
from brake.ledger.store import Tx

MOST_IN_A_PAGE = 500

StateFilter = Literal["live", "running", "paused", "stopped", "ended"]


class RunsQuery(Paged):
    start: datetime | None = field(default=None, name="from")
    """Runs that started then or later."""
    project: Label | None = None
    user: Label | None = None
    agent: Name | None = None
    """The name that a run goes by, or the coding agent that was recognised in it."""
    state: StateFilter | None = None
    """`live` is any but `ended`."""
    tag: Annotated[list[str], Meta(max_length=labels.MOST_TAGS)] = []
    """Each is KEY=VALUE, and a run must have them all."""
    parent: Name | None = None
    """Only this session's child sessions."""


class RunView(Output):
    session: str
    agent: str | None
    client: str | None
    """The coding agent that was recognised. Of several, the one that spent the most."""
    project: str | None
    user: str | None
    tags: dict[str, str]
    program: str | None
    """The command's name, without its arguments."""
    state: State
    started_at: str
    ended_at: str | None
    budget_micros: int | None
    """With its top-ups."""
    spent_micros: int
    """At list price, with its child sessions."""
    calls: int
    stopped_by: str | None
    """The type of the refusal that stops it now, or that it ended on."""
    exit_code: int | None
    parent: str | None
    """The session around this one."""
    covered_micros: int
    """The part of `spentMicros` that a subscription paid, which no cap counted."""
    duration_ms: int
    """So far, if it has not ended."""
    refused: int
    paused_seconds: int
    expired: bool
    """It ended because its time ran out."""
    stop: SessionStop | None
    """What a live run waits for."""
    stop_message: str | None
    """The refusal that an ended run ended on."""


class Runs(Output):
    items: list[RunView]
    next_cursor: str | None


@operation("GET", "/v1/runs", READERS_AND_KEYS, effect="reads")
def list_runs(context: Context, query: RunsQuery) -> Runs:
    """Sessions, live and ended, newest first. A key gets its own, or its user's."""
    with context.store.read() as tx:
        return page_of_runs(tx, rules.current(tx), query, context.actor.role, visible(tx, context))


def page_of_runs(tx: Tx, now: Rules, query: RunsQuery, role: Role, within: Scope = ALL_TRAFFIC) -> Runs:
    """A state is not stored, so a filter on it reads on until the page is full."""
    wanted, limit = _wanted(tx, query, within), min(query.limit, MOST_IN_A_PAGE)
    items: list[RunView] = []
    cursor = query.cursor
    while True:
        runs, cursor = stored.newest(tx, Paged(limit, cursor), wanted)
        for run, view in zip(runs, views(tx, now, runs, role), strict=True):
            if _is_in(view.state, query.state):
                items.append(view)
            if len(items) == limit:
                has_more = cursor or run is not runs[-1]
                return Runs(items, stored.cursor_after(run) if has_more else None)
        if cursor is None:
            return Runs(items, None)


def views(tx: Tx, now: Rules, runs: Sequence[Run], role: Role) -> list[RunView]:
    """A handful of queries serve them all."""
    sessions = [run.session for run in runs]
    keys = {key.session: key for key in stored.own_keys(tx, sessions)}
    activity, tags = stored.activity(tx, sessions), stored.tags(tx, sessions)
    named = [(run, activity[run.session]) for run in runs if run.session not in keys]
    judged = [*states_of(tx, now, list(keys.values()), role), *states_of_named(tx, now, named, role)]
    states = {each.session_id: each for each in judged}
    now.load_caps(tx, [Scope(SESSION, session) for session in sessions])
    found = []
    for run in runs:
        active, key, state = activity[run.session], keys.get(run.session), states[run.session]
        ended_at = _ended_at(tx, run, key, active) if state.state == "ended" else None
        found.append(_view(tx, now, run, state, active, tags[run.session], ended_at))
    return found


def _view(
    tx: Tx,
    now: Rules,
    run: Run,
    state: SessionState,
    active: Activity,
    tags: dict[str, str],
    ended_at: int | None,
) -> RunView:
    caps = now.caps(tx, Scope(SESSION, run.session))
    stop = state.stop or state.stopped_by
    return RunView(
        session=run.session,
        agent=run.agent or None,
        client=active.client or None,
        project=run.project or None,
        user=run.user_name or None,
        tags=tags,
        program=run.program or None,
        state=state.state,
        started_at=iso(run.started_at),
        ended_at=iso(ended_at) if ended_at else None,
        budget_micros=next(
            (micros_down(cap.limit(0, FOREVER)) for cap in caps if cap.period == "total"), None
        ),
        spent_micros=micros_up(active.cost),
        calls=active.calls,
        stopped_by=stop.type if stop else None,
        exit_code=run.exit_code,
        parent=run.parent or None,
        covered_micros=micros_up(active.covered),
        duration_ms=max(0, (ended_at or tx.now) - run.started_at),
        refused=state.refused,
        paused_seconds=state.paused_seconds,
        expired=state.expired,
        stop=state.stop,
        stop_message=state.stopped_by.message if state.stopped_by else None,
    )


def _ended_at(tx: Tx, run: Run, key: Key | None, active: Activity) -> int:
    if run.ended_at:
        return run.ended_at
    if key and key.expires_at <= tx.now:
        return key.expires_at
    return max(active.last_call_at, run.started_at)


def _is_in(state: State, wanted: StateFilter | None) -> bool:
    return state != "ended" if wanted == "live" else wanted in (None, state)


def _wanted(tx: Tx, query: RunsQuery, within: Scope) -> Wanted:
    return Wanted(
        within=within,
        since=instant(query.start) if query.start else 0,
        project="" if query.project is None else labels.checked(query.project, "project"),
        user_name="" if query.user is None else labels.checked(query.user, "user"),
        agent=query.agent or "",
        parent=query.parent or "",
        tags=[_tag(text) for text in query.tag],
        active_since=None if query.state in (None, "ended") else active_since(tx.now),
        paused=query.state == "paused",
        maybe_ended=query.state == "ended",
    )


def _tag(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise invalid_input("must be KEY=VALUE, as in branch=main", "tag")
    return labels.checked(name, "tag"), labels.checked(value, "tag")
