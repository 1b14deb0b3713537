"""What each page shows, read from the ledger. A page's query string is its only input."""

import time
from collections.abc import Callable, Hashable, Mapping
from datetime import tzinfo
from typing import Any, NamedTuple, TypeVar

from brake.admin import reports, runs, runs_receipt
from brake.admin.operation import Context, checked
from brake.admin.overview import Overview
from brake.admin.paging import Paged
from brake.admin.quotas import quota_statuses
from brake.admin.timeline import last_windows, timeline
from brake.admin.times import instant_of
from brake.core.windows import FOREVER, MINUTE, Period, Window, iso
from brake.ledger.queries import history
from brake.ledger.store import Tx
from brake.web.dashboard import charts

MOST_SCOPES = 8
MOST_ROWS = 12
"""In a card."""
MOST_ENDED = 3
PAGE_ROWS = 25
MOST_SHARES = 200
RUN_FILTERS = ("state", "project", "user", "agent", "tag")
SPEND_FILTERS = ("project", "user")
SPEND_GROUPS = {"project": "project", "user": "person", "agent": "agent", "model": "model"}
_REUSE_FACTOR = 20  # A figure that took 1 s to read is reused for 20 s.
_WORTH_KEEPING_SECONDS = 0.05
_MOST_KEPT = 16

Query = Mapping[str, str]
Shown = dict[str, Any]
T = TypeVar("T")


class Span(NamedTuple):
    name: str
    period: Period
    windows: int


SPANS = {
    "24h": Span("24 hours", "hour", 24),
    "7d": Span("7 days", "day", 7),
    "30d": Span("30 days", "day", 30),
}


class Figures:
    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[float, Any]] = {}

    def home(self, context: Context, query: Query) -> Shown:
        span = _span(query, "24h")
        calls = reports.calls(context, reports.CallsQuery(MOST_ROWS)).items
        with context.store.read() as tx:
            overview = Overview(tx)
            caps, sessions = overview.caps(MOST_SCOPES), overview.sessions(MOST_ROWS)
            stopping = [run.stop for run in sessions.items if run.stop]
            newest = runs.page_of_runs(tx, overview.rules, runs.RunsQuery(MOST_ROWS), "viewer").items
            events, more_events = history.events(tx, MOST_ROWS)
            zone = overview.rules.policy.zone
            return {
                "span": span,
                "today": overview.today(),
                "in_flight": overview.in_flight(),
                "burn": overview.forecast.burn_per_hour(),
                "burn_span": overview.forecast.span,
                "nearest": overview.forecast.first_to_bind(caps.items, stopping),
                "caps": caps,
                "sessions": sessions,
                "budgets": overview.budgets(sessions.items),
                "ended": [run for run in newest if run.state == "ended"][:MOST_ENDED],
                "quotas": sorted(quota_statuses(tx), key=lambda each: -each.used_percent)[:MOST_ROWS],
                "charts": self._reused(("charts", span), lambda: _charts(tx, SPANS[span], zone)),
                "used": overview.has_calls(),
                "calls": calls,
                "events": events,
                "more_events": more_events,
            }

    def runs(self, context: Context, query: Query) -> Shown:
        filters = _given(query, *RUN_FILTERS)
        asked: Shown = {**filters, **_given(query, "cursor"), "limit": PAGE_ROWS}
        if "tag" in asked:
            asked["tag"] = [asked["tag"]]
        found = runs.list_runs.run(context, asked)
        with context.store.read() as tx:
            budgets = Overview(tx).budgets(found.items)
        return {"runs": found, "budgets": budgets, "filters": filters, "is_first": "cursor" not in asked}

    def run(self, context: Context, query: Query) -> Shown:
        asked = {"session": query.get("id", "").strip() or runs_receipt.LAST}
        run = self._reused(("run", asked["session"]), lambda: runs_receipt.show_run.run(context, asked))
        # A call that was running at the end is recorded just after it.
        end = instant_of(run.ended_at) + MINUTE if run.ended_at else FOREVER
        life = Window(instant_of(run.started_at), end)
        with context.store.read() as tx:
            overview = Overview(tx)
            events, more_events = history.events(tx, MOST_ROWS, during=(run.session, life))
            return {
                "run": run,
                "budgets": overview.budgets([run]),
                "chart": charts.of_run(run.timeline, overview.rules.policy.zone),
                "events": events,
                "more_events": more_events,
            }

    def spend(self, context: Context, query: Query) -> Shown:
        span, filters = _span(query, "7d"), _given(query, *SPEND_FILTERS)
        only = query.get("by", "") if query.get("by") in SPEND_GROUPS else ""
        with context.store.read() as tx:
            overview = Overview(tx)
            _, period, count = SPANS[span]
            start = last_windows(period, count, tx.now, overview.rules.policy.zone)[0].start
            used = overview.has_calls()
        asked = {**filters, "from": iso(start)}
        groups = [only] if only else list(SPEND_GROUPS)
        found = self._reused(
            ("spend", only, *asked.items()),
            lambda: {by: reports.spend.run(context, {**asked, "groupBy": by}) for by in groups},
        )
        most = MOST_SHARES if only else MOST_SCOPES
        return {"span": span, "filters": filters, "only": only, "by": found, "most": most, "used": used}

    def history(self, context: Context, query: Query) -> Shown:
        asked = checked(_given(query, "cursor"), Paged)
        with context.store.read() as tx:
            events, cursor = history.events(tx, PAGE_ROWS, asked.cursor)
        return {"events": events, "cursor": cursor, "is_first": asked.cursor is None}

    def _reused(self, key: Hashable, read: Callable[[], T]) -> T:
        began = time.monotonic()
        if key in self._kept and began < self._kept[key][0]:
            kept: T = self._kept[key][1]
            return kept
        found = read()
        if (took := time.monotonic() - began) > _WORTH_KEEPING_SECONDS:
            if len(self._kept) >= _MOST_KEPT:
                self._kept.clear()
            self._kept[key] = (began + took * _REUSE_FACTOR, found)
        return found


def _given(query: Query, *names: str) -> dict[str, str]:
    return {name: value for name in names if (value := query.get(name, "").strip())}


def _span(query: Query, default: str) -> str:
    return query["last"] if query.get("last") in SPANS else default


def _charts(tx: Tx, span: Span, zone: tzinfo) -> dict[str, charts.Chart]:
    windows = last_windows(span.period, span.windows, tx.now, zone)
    series = {"model": timeline(tx, "model", windows), "agent": timeline(tx, "agent", windows)}
    labels = [charts.time_label(each.start, each.end - each.start, zone) for each in windows]
    return {by: charts.chart(each, labels) for by, each in series.items()}
