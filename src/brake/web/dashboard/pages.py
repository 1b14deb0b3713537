"""Fills the templates. This runs in the dashboard's one thread."""

import time
from datetime import datetime, tzinfo
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from brake.admin import kills, reports
from brake.admin.operation import Context, Role
from brake.admin.overview import Outlook, Overview
from brake.admin.quotas import quota_statuses
from brake.admin.timeline import last_windows, timeline
from brake.core.errors import BrakeError
from brake.core.money import cost_text
from brake.core.scopes import ALL_TRAFFIC, KINDS, ORG, Scope
from brake.core.text import counted
from brake.core.windows import PERIOD_NAMES, PERIODS, Period, instant, local_time, rough_duration
from brake.ledger.store import Tx
from brake.web.dashboard import charts, wording

MOST_SCOPES = 8
MOST_SESSIONS = 12
MOST_ROWS = 12
_CHART_REST = 20  # Charts are reused for so many times as long as they took to read.


class Span(NamedTuple):
    name: str
    period: Period
    windows: int


SPANS = {
    "24h": Span("24 hours", "hour", 24),
    "7d": Span("7 days", "day", 7),
    "30d": Span("30 days", "day", 30),
}


class Pages:
    def __init__(self, proxy_url: str) -> None:
        self._templates = Environment(
            loader=PackageLoader("brake.web.dashboard"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        filters = (wording.money, wording.money_left, wording.scope_name, wording.cap_name)
        for each in (*filters, cost_text, counted, charts.percent, rough_duration, reports.notes):
            self._templates.filters[each.__name__] = each
        self._templates.globals.update(
            proxy_url=proxy_url,
            spans=SPANS,
            periods={period: PERIOD_NAMES[period] for period in PERIODS},
            scope_starts={Scope(prefix).text: kind for prefix, kind in KINDS.items()},
            reasons=wording.STOP_REASONS,
        )
        self._drawn: dict[str, tuple[float, dict[str, charts.Chart]]] = {}

    def home(self, context: Context, role: Role, span: str, keyless: bool) -> str:
        span = span if span in SPANS else "24h"
        with context.store.read() as tx:
            overview = Overview(tx)
            caps, halts, zone = (
                overview.caps(MOST_SCOPES),
                overview.halts(MOST_ROWS),
                overview.rules.policy.zone,
            )
            figures = {
                "today": overview.today(),
                "in_flight": overview.in_flight(),
                "burn": overview.burn_per_hour(),
                "burn_span": overview.burn_span,
                "sessions": overview.sessions(MOST_SESSIONS),
                "quotas": sorted(quota_statuses(tx), key=lambda each: -each.used_percent)[:MOST_ROWS],
                "charts": self._charts(tx, span, zone),
                "liftable": kills.liftable_without_token(tx),
                "used": overview.has_calls(),
            }
        return self._templates.get_template("home.html").render(
            figures,
            role=role,
            keyless=keyless,
            span=span,
            now=overview.now,
            zone=str(zone),
            caps=caps,
            nearest=_nearest(caps.items),
            halts=halts,
            killed=ALL_TRAFFIC in overview.rules.kills,
            calls=reports.calls(context, reports.CallsQuery(MOST_ROWS)).items,
            stops=kills.history(context, kills.HistoryQuery(MOST_ROWS)).events,
            until=lambda at: instant(datetime.fromisoformat(at)) - overview.now,
            clock=lambda at: _clock(at, overview.now, zone),
        )

    def outcome(self, heading: str, text: str, back: str) -> str:
        page = self._templates.get_template("outcome.html")
        return page.render(role=None, killed=False, heading=heading, text=text, back=back)

    def refusal(self, error: BrakeError) -> str:
        name = "sign-in.html" if error.status in (401, 403) else "fault.html"
        return self._templates.get_template(name).render(role=None, killed=False, error=error)

    def _charts(self, tx: Tx, span: str, zone: tzinfo) -> dict[str, charts.Chart]:
        began = time.monotonic()
        if span not in self._drawn or self._drawn[span][0] <= began:
            _, period, count = SPANS[span]
            windows = last_windows(period, count, tx.now, zone)
            series = {"model": timeline(tx, "model", windows), "agent": timeline(tx, "agent", windows)}
            drawn = {by: charts.chart(each, windows, period, zone) for by, each in series.items()}
            self._drawn[span] = (began + (time.monotonic() - began) * _CHART_REST, drawn)
        return self._drawn[span][1]


def _nearest(caps: list[Outlook]) -> Outlook | None:
    """The cap that will be reached first. The org's, which stop everything, come before the others."""
    coming = [each for each in caps if each.reached_in is not None]
    return min(coming, key=lambda each: (each.cap.scope != ORG, each.reached_in), default=None)


def _clock(at: int | str, now: int, zone: tzinfo) -> str:
    moment = local_time(instant(datetime.fromisoformat(at)) if isinstance(at, str) else at, zone)
    today = moment.date() == local_time(now, zone).date()
    return f"{moment:%H:%M:%S}" if today else f"{moment:%b} {moment.day}, {moment:%H:%M}"
