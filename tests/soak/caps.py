"""The run's own account of the limits in force, which owes nothing to the ledger's."""

import collections
from dataclasses import dataclass
from datetime import datetime

PICOS_PER_MICRO = 10**6


@dataclass(eq=False)
class Cap:
    kind: str
    """What the report files it under."""
    scope: str
    period: str
    micros: int
    """The most that was ever asked for, whether or not the request was answered."""
    bill_picos: int = 0
    refusals: int = 0
    closed: bool = False
    """From Brake's answer to a kill or a cap of zero, until the request that lifts it."""
    was_closed: bool = False
    passed: bool = False
    """The bill was above it just before a raise."""

    def grant(self, micros):
        self.passed |= self.bill_picos > self.micros * PICOS_PER_MICRO
        self.micros += micros

    def fullest_window(self, calls, zone):
        """The highest bill of any one window, from each call's time of admission and its bill."""
        bills = collections.Counter()
        for at, picos in calls:
            day = datetime.fromtimestamp(at / 1000, zone).date()
            bills[day if self.period == "day" else day.isocalendar()[:2]] += picos
        return max(bills.values(), default=0)


@dataclass(eq=False)
class Wallet:
    """A key, and every cap that its calls are under."""

    kind: str
    token: str
    caps: tuple[Cap, ...]
    spent: bool = False
