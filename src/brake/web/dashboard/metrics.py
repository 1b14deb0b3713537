"""/metrics. Counters and histograms are this process's. Gauges come from the ledger, which all share."""

from collections.abc import Iterable, Iterator
from itertools import accumulate

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4 as CONTENT_TYPE
from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from brake.admin.overview import Overview
from brake.core.errors import STOPS, BrakeError
from brake.core.money import MICRO, dollars
from brake.core.scopes import ORG
from brake.ledger.store import Store
from brake.web.dashboard.tally import BOUNDS_MS, Tally, Timings

__all__ = ["CONTENT_TYPE", "exposition"]

MOST_SCOPES = 50
# These start at zero, since Prometheus sees no increase in a series that first appears at one.
_CAUSES = dict.fromkeys(sorted({*STOPS, "invalid_key", "budget_held", "budget_unavailable"}), 0)
_CAP_GAUGES = {
    "hard": ("brake_cap_usd", "A cap, with this window's top-ups."),
    "spent": ("brake_cap_spent_usd", "What is spent in a cap's window."),
    "held": ("brake_cap_held_usd", "What running calls hold under a cap."),
    "remaining": ("brake_cap_headroom_usd", "What is neither spent nor held under a cap."),
}


class _Scrape:
    def __init__(self, metrics: list[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> Iterable[Metric]:
        return self._metrics


def exposition(tally: Tally, store: Store) -> bytes:
    try:
        with store.read() as tx:
            gauges = list(_gauges(Overview(tx)))
    except BrakeError:
        gauges = []
    up = GaugeMetricFamily("brake_ledger_up", "1 if the ledger could be read.", int(bool(gauges)))
    return generate_latest(_Scrape([*_counts(tally), up, *gauges]))


def _counts(tally: Tally) -> Iterator[Metric]:
    spent = {labels: _usd(micros) for labels, micros in tally.spent.items()}
    refusals = {(cause,): count for cause, count in (_CAUSES | tally.refusals).items()}
    yield _counter("brake_spend_usd", "What calls cost.", ("provider", "model", "agent"), spent.items())
    yield _counter("brake_calls", "Calls, by how they ended.", ("provider", "ending"), tally.calls.items())
    yield _counter("brake_refusals", "Calls that Brake refused.", ("cause",), refusals.items())
    yield _histogram("brake_wait_seconds", "Time to admission, with any wait for held money.", tally.waiting)
    yield _histogram("brake_added_latency_seconds", "A call's time, less the provider's.", tally.added)


def _gauges(overview: Overview) -> Iterator[Metric]:
    running, held = overview.in_flight()
    kills = overview.rules.kills
    yield GaugeMetricFamily("brake_spent_today_usd", "Today's spend.", _usd(overview.today().spent))
    yield GaugeMetricFamily("brake_holds", "Calls that are running.", running)
    yield GaugeMetricFamily("brake_held_usd", "What running calls hold.", _usd(held))
    yield GaugeMetricFamily("brake_killed", "1 while all traffic is killed.", int(ORG in kills))
    yield GaugeMetricFamily("brake_killed_targets", "How many scopes are killed.", len(kills))
    caps = [each.cap for each in overview.caps(MOST_SCOPES).items if not each.cap.scope.startswith("sess:")]
    for field, (name, meaning) in _CAP_GAUGES.items():
        family = GaugeMetricFamily(name, meaning, labels=("scope", "period"))
        for cap in caps:
            family.add_metric((cap.scope, cap.period), _usd(getattr(cap, field)))
        yield family


def _counter(
    name: str, meaning: str, labels: tuple[str, ...], samples: Iterable[tuple[tuple[str, ...], float]]
) -> Metric:
    family = CounterMetricFamily(name, meaning, labels=labels)
    for names, value in samples:
        family.add_metric(names, value)
    return family


def _histogram(name: str, meaning: str, timings: Timings) -> Metric:
    bounds = [*(str(bound / 1000) for bound in BOUNDS_MS), "+Inf"]
    buckets = list(zip(bounds, accumulate(timings.counts), strict=True))
    return HistogramMetricFamily(name, meaning, buckets, timings.sum_ms / 1000)


def _usd(micros: int) -> float:
    return dollars(micros * MICRO)
