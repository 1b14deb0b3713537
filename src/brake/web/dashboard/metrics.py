"""/metrics. Counters and histograms are this process's. Gauges come from the ledger, which all share."""

from collections.abc import Iterator
from functools import cache

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4 as CONTENT_TYPE
from prometheus_client import Counter, Histogram, Metric, disable_created_metrics, generate_latest
from prometheus_client.core import GaugeMetricFamily

from brake.admin.overview import Overview
from brake.core.errors import STOPS, BrakeError
from brake.core.money import MICRO, dollars
from brake.core.scopes import ALL_TRAFFIC, SESSION, Scope
from brake.ledger.store import Store
from brake.proxy.reports import CallReport

__all__ = ["CONTENT_TYPE", "Metrics"]

MOST_SCOPES = 50
MOST_SPENDERS = 200
"""Callers choose a model's and an agent's name, so those beyond this many share one series."""
_OTHER = "(other)"
_BUCKETS = [ms / 1000 for ms in (0.25, 0.5, 1, 2.5, 5, 10, 25, 100, 250, 1000, 5000, 15_000, 60_000, 120_000)]
# These start at zero, since Prometheus sees no increase in a series that first appears at one.
_CAUSES = sorted({*STOPS, "invalid_key", "budget_held", "budget_unavailable"})
_CAP_GAUGES = {
    "hard": ("brake_cap_usd", "A cap, with this window's top-ups."),
    "spent": ("brake_cap_spent_usd", "What is spent in a cap's window."),
    "held": ("brake_cap_held_usd", "What running calls hold under a cap."),
    "remaining": ("brake_cap_headroom_usd", "What is neither spent nor held under a cap."),
}


class Metrics:
    def __init__(self, store: Store) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._store = store
        self._spend = _counter("brake_spend_usd", "What calls cost.", "provider", "model", "agent")
        """Counts whole micro-dollars, so that no rounding adds up. A scrape shows dollars."""
        self._calls = _counter("brake_calls", "Calls, by how they ended.", "provider", "ending")
        self._refusals = _counter("brake_refusals", "Calls that Brake refused.", "cause")
        self._waiting = _histogram("brake_wait_seconds", "Time to admission, with any wait for held money.")
        self._added = _histogram("brake_added_latency_seconds", "A call's time, less the provider's.")
        # `labels` costs more than the counting does, so each call's series are looked up here.
        self._calls_of = cache(self._calls.labels)
        self._spenders: dict[tuple[str, str, str], Counter] = {}
        for cause in _CAUSES:
            self._refusals.labels(cause)

    def count(self, call: CallReport) -> None:
        if call.refused:
            self._refusals.labels(call.outcome).inc()
            if call.outcome == "budget_held":
                self._waiting.observe(call.total_ms / 1000)
            return
        self._calls_of(call.provider, call.outcome).inc()
        if call.upstream_ms:
            self._waiting.observe(call.admission_ms / 1000)
            self._added.observe(max(0.0, call.total_ms - call.upstream_ms) / 1000)
        if call.cost_micros:
            self._spend_of(call).inc(call.cost_micros)

    def exposition(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        for family in self._spend.collect():
            family.samples = [each._replace(value=_usd(int(each.value))) for each in family.samples]
            yield family
        for metric in (self._calls, self._refusals, self._waiting, self._added):
            yield from metric.collect()
        try:
            with self._store.read() as tx:
                gauges = list(_gauges(Overview(tx)))
        except BrakeError:
            gauges = []
        yield GaugeMetricFamily("brake_ledger_up", "1 if the ledger could be read.", int(bool(gauges)))
        yield from gauges

    def _spend_of(self, call: CallReport) -> Counter:
        spender = (call.provider, call.model, call.agent)
        if spender not in self._spenders:
            if len(self._spenders) >= MOST_SPENDERS:
                return self._spend.labels(call.provider, _OTHER, _OTHER)
            self._spenders[spender] = self._spend.labels(*spender)
        return self._spenders[spender]


def _gauges(overview: Overview) -> Iterator[Metric]:
    running, held = overview.in_flight()
    kills = overview.rules.kills
    yield GaugeMetricFamily("brake_spent_today_usd", "Today's spend.", _usd(overview.today().spent))
    yield GaugeMetricFamily("brake_holds", "Calls that are running.", running)
    yield GaugeMetricFamily("brake_held_usd", "What running calls hold.", _usd(held))
    yield GaugeMetricFamily("brake_killed", "1 while all traffic is killed.", int(ALL_TRAFFIC in kills))
    yield GaugeMetricFamily("brake_killed_targets", "How many scopes are killed.", len(kills))
    caps = [each.cap for each in overview.caps(MOST_SCOPES).items if Scope.of(each.cap.scope).kind != SESSION]
    for field, (name, meaning) in _CAP_GAUGES.items():
        family = GaugeMetricFamily(name, meaning, labels=("scope", "period"))
        for cap in caps:
            family.add_metric((cap.scope, cap.period), _usd(getattr(cap, field)))
        yield family


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(name, meaning, labels, registry=None)


def _histogram(name: str, meaning: str) -> Histogram:
    return Histogram(name, meaning, buckets=_BUCKETS, registry=None)


def _usd(micros: int) -> float:
    return dollars(micros * MICRO)
