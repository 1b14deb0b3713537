"""What is in force now: every cap with its spend, the kills, and the paused callers."""

from brake.admin.balances import CapStatus, cap_statuses
from brake.admin.operation import READERS, Context, Input, Output, Role, operation
from brake.admin.quotas import QuotaStatus, quota_statuses
from brake.admin.session_state import SessionState, sharing_a_stop, states_of
from brake.core.money import ceil_div, micros_up
from brake.core.scopes import ALL_TRAFFIC, KEY, Scope
from brake.core.windows import SECOND
from brake.ledger import histories, rules, totals
from brake.ledger.queries import kills as stored_kills
from brake.ledger.rules import Rules
from brake.ledger.store import Tx


class Pause(Output):
    target: str
    key_id: str | None
    retry_after_sec: int
    reason: str


class Status(Output):
    killed: list[str]
    paused: list[Pause]
    scopes: list[CapStatus]
    spent_today_micros: int
    time_zone: str
    quotas: list[QuotaStatus] = []
    sessions: list[SessionState] = []
    """The live ones that are paused, or that a refusal has stopped."""


class StatusQuery(Input):
    scope: list[str] = []


@operation("GET", "/v1/status", READERS, effect="reads")
def status(context: Context, query: StatusQuery) -> Status:
    """Every cap in force with its spend, and what is killed or paused."""
    scopes = [Scope.parse(scope) for scope in query.scope] or None
    with context.store.read() as tx:
        now = rules.current(tx)
        today = totals.spent(tx, ALL_TRAFFIC, *now.window("day", tx.now))
        caps = cap_statuses(tx, now, scopes)
        killed = sorted(target.text for target in now.kills)
        return Status(
            killed,
            loop_pauses(tx),
            caps,
            micros_up(today),
            now.policy.org.time_zone,
            quotas=quota_statuses(tx),
            sessions=_held_up(tx, now, scopes, context.actor.role),
        )


def _held_up(tx: Tx, now: Rules, scopes: list[Scope] | None, role: Role) -> list[SessionState]:
    wanted, troubled = set(scopes or [ALL_TRAFFIC]), histories.troubled_sessions(tx)
    keys, states = [], []
    for key, state in zip(troubled, states_of(tx, now, troubled, role), strict=True):
        stopped_by = [Scope.of(state.stop.scope)] if state.stop else []
        if wanted.intersection([*key.payer().scopes(), *stopped_by]):
            keys.append(key)
            states.append(state)
    children = sharing_a_stop(keys, states)
    return [
        each for each in states if each.state == "paused" or (each.stop and each.session_id not in children)
    ]


def loop_pauses(tx: Tx) -> list[Pause]:
    return [
        Pause(target.text, target.name_if(KEY) or None, ceil_div(ends - tx.now, SECOND), reason)
        for target, reason, ends in stored_kills.circuits(tx)
    ]
