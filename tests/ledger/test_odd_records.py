"""No number or name makes a record that fails to write, on either store."""

import random

import pytest

from brake.admin import kills, reports
from brake.core.charges import MOST_COST, AccountDefaults, Charge, Demand
from brake.core.errors import BrakeError
from brake.core.money import MAX_AMOUNT
from brake.core.scopes import Payer
from brake.core.windows import SLOT
from brake.ledger import bounds, stops
from brake.ledger.admission import Grant
from brake.ledger.loops import Streak
from brake.ledger.quotas import Reading
from brake.ledger.settlement import Settlement, Shrink
from brake.ledger.stops import Stop
from tests.ledger.books import ANYONE, MICRO

NUMBERS = [0, 1, -1, 10**9, MOST_COST, 2**63 - 1, 2**63, -(2**63) - 1, 10**40]
NAMES = ["", "a", "a\0b", "\ud800", "x\norg\n", "'; --", "%_?", "é" * 5_000]


class Odd(random.Random):
    def number(self):
        return self.choice(NUMBERS)

    def name(self):
        incompressible = "".join(chr(self.randrange(0x20000, 0x2A000)) for _ in range(300))
        return self.choice([*NAMES, *[incompressible] * 4])

    def request(self, books):
        names = [self.name() for _ in range(6)]
        payer = Payer(*names[:3], "", "", *names[3:])
        demand = Demand(self.number(), 0, self.choice([0, 1, 10**30]), abs(self.number()))
        streak = self.choice([None, Streak(self.number(), self.number(), self.number())])
        digests = {"fingerprint": self.number(), "conversation": self.number()}
        return books.ask(demand, payer, model=self.name(), subagent=self.name(), streak=streak, **digests)

    def settlement(self, call_id):
        return Settlement(
            call_id,
            self.choice(["complete", "complete", "rejected", "unsent"]),
            self.choice(
                [None, Charge(self.number(), self.name(), False, *(self.number() for _ in range(5)))]
            ),
            self.number(),
            fingerprint=self.number(),
            learned=self.choice([None, None, (self.number(), AccountDefaults(self.name()))]),
            covered=self.random() < 0.2,
            quota_readings=(Reading(self.number(), self.name(), self.number(), self.number()),) * 20,
        )


@pytest.mark.parametrize("seed", range(2))
def test_odd_calls_are_all_written_and_the_ledger_still_adds_up(books, seed):
    odd = Odd(seed)
    books.cap("agent:a", day=1_000)
    books.cap("model:a", day=MAX_AMOUNT // MICRO)
    granted = 0
    for round_number in range(12):
        requests = [odd.request(books) for _ in range(20)]
        payers = [request.payer for request in requests]
        verdicts = books.apply(asks=requests).verdicts
        if round_number % 4 == 3:
            books.crash()
        records = []
        for request, payer, verdict in zip(requests, payers, verdicts, strict=True):
            if isinstance(verdict, Grant):
                granted += 1
                records += [Shrink(request.id, odd.number()), odd.settlement(request.id)]
            elif isinstance(verdict, BrakeError):
                records.append(Stop(payer, verdict, odd.number()))
            unpriced = BrakeError("unpriced_route", odd.name(), advice=odd.name(), target=odd.name())
            records.append(Stop(Payer(session=odd.name(), key_id="key_a"), unpriced, odd.number()))
        books.apply(records)
    assert granted > 20
    assert books.rows("SELECT id FROM holds") == []
    assert books.problems() == []
    assert kills.history(books.context, kills.HistoryQuery(5)).events
    assert books.spend(1) == "ok"


def test_a_hold_too_large_to_store_is_refused(books):
    assert books.admit(Demand(MOST_COST + 1))[1].kind == "invalid_request"
    assert isinstance(books.admit(Demand(MOST_COST))[1], Grant)


def test_sums_past_64_bits_stop_at_a_ceiling_that_every_cap_is_under(books, store_clock):
    books.cap("org", total=MAX_AMOUNT // MICRO)
    for _ in range(3):  # Three rows at the ceiling overflow a plain SUM.
        store_clock.now += SLOT
        call_ids = [books.admit(0)[0] for _ in range(3)]
        for call_id in call_ids:
            books.apply([Settlement(call_id, "complete", Charge(10**40, saved=10**40))])
            with books.store.write() as tx:
                for table in ("totals", "payer_totals", "scope_totals"):
                    tx.run(f"UPDATE {table} SET cost = ?", (bounds.CEILING,))
                tx.run("UPDATE counters SET spent = ?", (bounds.CEILING,))
    books.cap("prov:anthropic", day=MAX_AMOUNT // MICRO)
    assert books.balance("prov:anthropic", "day").remaining == 0
    assert books.spend(1) == "budget_exceeded"
    report = reports.spend(books.context, reports.SpendQuery("model"))
    assert (report.requests, report.total_micros) == (9, bounds.CEILING // MICRO + 1)


def test_what_a_storm_of_huge_refusals_saved_stops_at_the_ceiling(books, monkeypatch):
    monkeypatch.setattr(stops, "OWN_ROWS_PER_MINUTE", 1)
    stop = Stop(ANYONE, BrakeError("killed", "stop"), 10**40)
    books.apply([stop])
    with books.store.write() as tx:
        tx.run("UPDATE stops SET saved = ?", (bounds.CEILING - 1,))
    books.apply([stop, stop])
    assert books.rows("SELECT calls, saved FROM stops") == [(3, bounds.CEILING)]
