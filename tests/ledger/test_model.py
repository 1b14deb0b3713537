"""Random admits, settles, cancels and crashes, against a model of the ledger that is only a list of calls."""

import random
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from brake.admin import org, reports
from brake.core.charges import Demand
from brake.core.scopes import Payer
from brake.ledger.admission import Grant, Queued
from brake.ledger.settlement import Shrink
from tests.ledger.books import MICRO, Books

PAYERS = [Payer(p, a, s) for p in ("anthropic", "openai") for a, s in (("a", "s1"), ("a", "s2"), ("b", ""))]
SCOPES = ["org", "prov:openai", "agent:a", "agent:b", "sess:s1"]
ZONES = ["UTC", "Asia/Kathmandu", "America/New_York"]
STAMPS = {"hour": "%Y%m%d%H%z", "day": "%Y%m%d", "month": "%Y%m", "total": "all"}
STEPS = 400


@dataclass
class Call:
    id: str
    payer: Payer
    at: int
    process: int
    hold: int
    cost: int | None = None
    lost: bool = False


class Model:
    """Money is in micro-dollars, and an output token costs one."""

    def __init__(self, clock):
        self.clock = clock
        self.calls = []
        self.caps = {}
        self.killed = set()
        self.zone = "UTC"

    def covers(self, scope, payer):
        return scope in ("org", f"prov:{payer.provider}", f"agent:{payer.agent}", f"sess:{payer.session}")

    def stamp(self, at, period):
        return datetime.fromtimestamp(at / 1000, ZoneInfo(self.zone)).strftime(STAMPS[period])

    def balance(self, scope, period):
        now = self.stamp(self.clock.now, period)
        calls = [c for c in self.calls if self.covers(scope, c.payer) and self.stamp(c.at, period) == now]
        return sum(c.cost or 0 for c in calls), sum(c.hold for c in calls if c.cost is None)

    def money(self, payer):
        """The least left under the payer's caps, and the least that is also not held."""
        left = free = 10**15
        for (scope, period), cap in self.caps.items():
            if self.covers(scope, payer):
                spent, held = self.balance(scope, period)
                left, free = min(left, cap - spent), min(free, cap - spent - held)
        return left, free


class Run:
    def __init__(self, store, clock, seed):
        self.random = random.Random(seed)
        self.model = Model(clock)
        self.processes = [Books(store, f"proc_{number}") for number in range(3)]
        self.books = self.processes[0]
        self.seen = set()
        self.set_zone()

    def admit(self):
        process, payer = self.random.randrange(3), self.random.choice(PAYERS)
        prompt, asked = self.random.randint(1, 8000), self.random.choice([0, 100, 4000, 128_000])
        left, free = self.model.money(payer)
        demand = Demand(prompt * MICRO, 0, 1_000_000 if asked else 0, asked, min(asked, 1))
        call_id, verdict = self.processes[process].admit(demand, payer)
        kind = getattr(verdict, "kind", type(verdict).__name__)
        self.seen.add(kind)
        if any(self.model.covers(target, payer) for target in self.model.killed):
            assert kind == "killed"
        elif prompt + min(asked, 1024) > left:
            assert kind == "budget_exceeded"
        elif prompt + min(asked, 16_000) > free and free < left:
            assert isinstance(verdict, Queued)
        else:
            assert isinstance(verdict, Grant)
            assert min(asked, 16_000, free - prompt) <= verdict.limit <= asked
            assert verdict.hold == (prompt + verdict.limit) * MICRO <= free * MICRO
            self.model.calls.append(
                Call(call_id, payer, self.model.clock.now, process, prompt + verdict.limit)
            )

    def running(self):
        calls = [call for call in self.model.calls if call.cost is None or call.lost]
        return self.random.choice(calls) if calls else None

    def settle(self):
        if call := self.running():
            cost = self.random.choice([None, 0, self.random.randint(0, call.hold), call.hold + 50])
            for _ in range(self.random.randint(1, 2)):  # A reply can be lost, and the write repeated.
                self.processes[call.process].settle(call.id, cost)
            call.cost, call.lost = call.hold if cost is None else cost, False

    def cancel(self):
        if call := self.running():
            self.processes[call.process].settle(call.id, None, "unsent")
            self.model.calls.remove(call)

    def shrink(self):
        if call := self.running():
            amount = self.random.randint(0, call.hold + 100)
            self.processes[call.process].apply([Shrink(call.id, amount * MICRO)])
            call.hold = call.hold if call.lost else min(call.hold, amount)

    def crash(self):
        process = self.random.randrange(3)
        self.processes[process].crash()
        for call in self.model.calls:
            if call.process == process and call.cost is None:
                call.cost, call.lost = call.hold, True

    def set_cap(self):
        scope, period = self.random.choice(SCOPES), self.random.choice(list(STAMPS))
        amount = self.random.choice([None, None, 0, 30_000, 300_000, 3_000_000])
        self.books.cap(scope, **{period: amount})
        self.model.caps[scope, period] = amount
        self.model.caps = {key: cap for key, cap in self.model.caps.items() if cap is not None}

    def flip_kill(self):
        target = self.model.killed.pop() if self.model.killed else None
        if target:
            self.books.resume(target)
        else:
            self.model.killed.add(target := self.random.choice(SCOPES))
            self.books.kill(target)

    def set_zone(self):
        self.model.zone = self.random.choice(ZONES)
        org.set_org(self.books.context, org.OrgChange(time_zone=self.model.zone))

    def pass_time(self):
        self.model.clock.now += self.random.choice([1, 20, 70, 60 * 13, 60 * 24 * 11]) * 60_000

    def check(self):
        for scope, period in self.model.caps:
            balance = self.books.balance(scope, period)
            assert (balance.spent, balance.held) == self.model.balance(scope, period), (scope, period)


@pytest.mark.parametrize("seed", range(3))
def test_the_ledger_agrees_with_a_list_of_calls(store, store_clock, seed):
    run = Run(store, store_clock, seed)
    weights = {run.admit: 40, run.settle: 20, run.set_cap: 8, run.pass_time: 6, run.check: 6, run.cancel: 4}
    weights |= {run.shrink: 4, run.crash: 2, run.flip_kill: 2, run.set_zone: 2}
    for step in run.random.choices(list(weights), list(weights.values()), k=STEPS):
        step()
    run.check()
    ended = {call.id: call.cost for call in run.model.calls if call.cost is not None}
    assert {call_id: cost // MICRO for call_id, cost in run.books.rows("SELECT id, cost FROM calls")} == ended
    since = datetime.fromtimestamp(0, ZoneInfo("UTC"))
    assert reports.spend(run.books.context, reports.SpendQuery(start=since)).total_micros == sum(
        ended.values()
    )
    assert run.seen >= {"Grant", "budget_exceeded"}
