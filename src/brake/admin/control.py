"""The /control routes, with RelayPlane's field names."""

from msgspec import Struct

from brake.admin import kills
from brake.admin.balances import balances
from brake.admin.operation import READERS, Context, Nothing, Reason, operation
from brake.core.errors import invalid_input
from brake.core.money import dollars
from brake.core.scopes import ALL_TRAFFIC, ORG, SESSION, Scope
from brake.core.windows import DAY, iso
from brake.ledger import rules, totals
from brake.ledger.queries import kills as stored_kills


class KillRequest(Struct, rename="camel"):
    all: bool = False
    session_key: str | None = None
    reason: Reason | None = None


class ResumeRequest(Struct, rename="camel"):
    session_key: str | None = None


class Halted(Struct):
    killed: str | int
    halted: bool
    activated_at: str
    sessions: list[str]
    note: str


class Running(Struct):
    halted: bool


class KillSwitch(Struct, rename="camel"):
    active: bool
    reason: str | None = None
    activated_at: str | None = None


class ControlStatus(Struct, rename="camel"):
    enabled: bool
    config_path: str
    kill_switch: KillSwitch
    killed: list[str]


class BudgetStatus(Struct):
    enabled: bool
    on_breach: str
    alert_thresholds: list[int]
    today_usd: float
    limit_usd: float | None
    pct_used: float | None
    remaining_usd: float | None
    hourly_usd: float
    hourly_limit_usd: float | None
    hourly_pct_used: float | None
    this_week_usd: float
    this_month_usd: float
    breached: bool
    breach_type: str
    per_session_cap_usd: float | None


@operation("POST", "/control/kill", ("admin", "local"), effect="tightens")
def control_kill(context: Context, asked: KillRequest) -> Halted:
    """Halts all traffic, or one session's."""
    if not asked.all and not asked.session_key:
        raise invalid_input('send {"all": true}, or a sessionKey', "all")
    target = _target(None if asked.all else asked.session_key)
    killed = kills.switch_on(context, kills.Target(target.text, asked.reason)).killed
    with context.store.read() as tx:
        kill = stored_kills.find(tx, target)
        at = iso(kill.at if kill else tx.now)
    sessions = [] if asked.all else [asked.session_key or ""]
    return Halted("all" if asked.all else 1, ORG in killed, at, sessions, "POST /control/resume lifts it.")


@operation("POST", "/control/resume", ("admin", "local"))
def control_resume(context: Context, asked: ResumeRequest) -> Running:
    """Lifts the kill. With no token, only one that was made with none, and only while no session is live."""
    return Running(ORG in kills.switch_off(context, _target(asked.session_key).text).killed)


@operation("GET", "/control/status", (*READERS, "local"), effect="reads")
def control_status(context: Context, _: Nothing) -> ControlStatus:
    """The state of the kill switch."""
    with context.store.read() as tx:
        kill, killed = stored_kills.find(tx, ALL_TRAFFIC), stored_kills.targets(tx)
    switch = KillSwitch(True, kill.reason or "manual", iso(kill.at)) if kill else KillSwitch(False)
    return ControlStatus(True, str(context.settings_path), switch, killed)


@operation("GET", "/control/budget", (*READERS, "local"), effect="reads")
def control_budget(context: Context, _: Nothing) -> BudgetStatus:
    """Spend against the daily and hourly caps. The week is today and the six days before."""
    with context.store.read() as tx:
        now = rules.current(tx)
        caps = {each.cap.period: each for each in balances(tx, now, [ALL_TRAFFIC])}
        today, hour, month = (
            totals.spent(tx, ALL_TRAFFIC, *now.window(p, tx.now)) for p in ("day", "hour", "month")
        )
        week = totals.spent(tx, ALL_TRAFFIC, now.window("day", tx.now - 6 * DAY).start, tx.now + 1)
    budget = now.policy.budget
    daily, hourly = caps.get("day"), caps.get("hour")
    breaches = [
        name for name, cap in (("daily", daily), ("hourly", hourly)) if cap and cap.counter.spent >= cap.limit
    ]
    return BudgetStatus(
        enabled=bool(daily or hourly or budget.session is not None),
        on_breach=daily.cap.on_breach if daily else budget.on_breach,
        alert_thresholds=list(budget.thresholds),
        today_usd=dollars(today),
        limit_usd=dollars(daily.limit) if daily else None,
        pct_used=_percent(today, daily.limit) if daily else None,
        remaining_usd=dollars(max(0, daily.free)) if daily else None,
        hourly_usd=dollars(hour),
        hourly_limit_usd=dollars(hourly.limit) if hourly else None,
        hourly_pct_used=_percent(hour, hourly.limit) if hourly else None,
        this_week_usd=dollars(week),
        this_month_usd=dollars(month),
        breached=bool(breaches),
        breach_type=breaches[0] if breaches else "none",
        per_session_cap_usd=None if budget.session is None else dollars(budget.session),
    )


def _target(session: str | None) -> Scope:
    return Scope(SESSION, session) if session else ALL_TRAFFIC


def _percent(spent: int, limit: int) -> float:
    return round(100 * spent / limit, 1) if limit else 100.0
