"""This process's calls, counted for /metrics. Every call passes through here, so it is plain additions."""

from bisect import bisect_left
from collections import Counter
from copy import copy

from brake.proxy.reports import CallReport

BOUNDS_MS = (0.25, 0.5, 1, 2.5, 5, 10, 25, 100, 250, 1000, 5000, 15_000, 60_000, 120_000)
MOST_SPENDERS = 200
OTHER = "(other)"


class Timings:
    def __init__(self) -> None:
        self.counts = [0] * (len(BOUNDS_MS) + 1)
        self.sum_ms = 0.0

    def add(self, ms: float) -> None:
        self.counts[bisect_left(BOUNDS_MS, ms)] += 1
        self.sum_ms += ms

    def copy(self) -> "Timings":
        twin = copy(self)
        twin.counts = self.counts.copy()
        return twin


class Tally:
    def __init__(self) -> None:
        self.calls: Counter[tuple[str, str]] = Counter()
        """By provider and ending."""
        self.refusals: Counter[str] = Counter()
        self.spent: Counter[tuple[str, str, str]] = Counter()
        """Micro-dollars by provider, model and agent. Callers choose the last two, hence the limit."""
        self.waiting = Timings()
        self.added = Timings()

    def count(self, call: CallReport) -> None:
        if call.refused:
            self.refusals[call.outcome] += 1
            if call.outcome == "budget_held":
                self.waiting.add(call.total_ms)
            return
        self.calls[call.provider, call.outcome] += 1
        if call.upstream_ms:
            self.waiting.add(call.admission_ms)
            self.added.add(max(0.0, call.total_ms - call.upstream_ms))
        if call.cost_micros:
            spender = (call.provider, call.model, call.agent)
            if len(self.spent) >= MOST_SPENDERS and spender not in self.spent:
                spender = (call.provider, OTHER, OTHER)
            self.spent[spender] += call.cost_micros

    def copy(self) -> "Tally":
        """For another thread to read while calls go on."""
        twin = Tally()
        vars(twin).update({name: value.copy() for name, value in vars(self).items()})
        return twin
