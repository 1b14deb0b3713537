"""What both stores must do."""

from brake.admin import keys, minting, org, reports
from brake.core.charges import OPEN_ENDED_ALLOWANCE, Demand
from brake.core.errors import BrakeError
from brake.core.scopes import Payer, Scope
from brake.core.windows import DAY, HOUR, MINUTE
from brake.ledger import stops, upkeep
from brake.ledger.admission import Grant, Queued
from brake.ledger.settlement import Shrink
from brake.ledger.stops import Stop
from tests.ledger.books import ANYONE, MICRO, Books
from tests.support.client import in_parallel


def test_of_a_hundred_racing_calls_with_room_for_five_exactly_five_pass(store, books):
    books.cap("org", total=500)

    def race(racer):
        own = Books(store, f"proc_{racer}")
        return [type(own.admit(100)[1]) for _ in range(10)]

    verdicts = [verdict for racer in in_parallel(race, range(10)) for verdict in racer]
    assert (verdicts.count(Grant), verdicts.count(Queued)) == (5, 95)


def test_a_call_may_land_exactly_on_the_cap(books):
    books.cap("org", day=100)
    assert [books.spend(micros) for micros in (60, 41, 40, 1)] == ["ok", "budget_exceeded"] * 2


def test_settling_twice_charges_once(books):
    books.cap("org", day=1000)
    call_id, _ = books.admit(100)
    books.settle(call_id, 30)
    books.settle(call_id, 30)
    books.settle(call_id, None, "unsent")
    balance = books.balance("org", "day")
    assert (balance.spent, balance.held) == (30, 0)
    assert books.rows("SELECT id FROM calls") == [(call_id,)]


def test_a_dead_processes_hold_is_charged_and_real_usage_replaces_it(books):
    books.cap("org", day=1000)
    late, never_sent, silent = (books.admit(100)[0] for _ in range(3))
    books.crash()
    assert (books.balance("org", "day").spent, books.balance("org", "day").held) == (300, 0)
    books.settle(late, 7)
    books.settle(never_sent, None, "unsent")
    assert books.balance("org", "day").spent == 107
    rows = reports.calls(books.context, reports.CallsQuery()).items
    assert {(row.id, row.cost_micros, row.estimated) for row in rows} == {
        (late, 7, False),
        (silent, 100, True),
    }


def test_a_new_cap_counts_earlier_spend_and_running_calls(books):
    payer = Payer("anthropic", "night-shift")
    books.spend(40, payer)
    call_id, _ = books.admit(50, payer)
    books.cap("agent:night-shift", month=100)
    assert books.balance("agent:night-shift", "month").remaining == 10
    assert books.admit(20, payer)[1] == Queued(Scope.of("agent:night-shift"))
    books.settle(call_id, 45)
    assert books.spend(20, payer) == "budget_exceeded"


def test_a_call_stays_in_the_window_that_admitted_it(books, store_clock):
    books.cap("org", hour=100)
    call_id, _ = books.admit(90)
    store_clock.now += HOUR
    assert books.spend(100) == "ok"
    books.settle(call_id, 90)
    assert books.balance("org", "hour").spent == 100


def test_a_top_up_lasts_for_its_window_only(books, store_clock):
    books.cap("org", day=100)
    books.spend(100)
    books.top_up("org", 50)
    assert [books.spend(50), books.spend(1)] == ["ok", "budget_exceeded"]
    store_clock.now += DAY
    assert [books.spend(101), books.spend(100)] == ["budget_exceeded", "ok"]


def test_a_top_up_names_the_other_caps_that_still_bind(books):
    books.cap("org", day=100, hour=60)
    books.spend(60)
    raised = books.top_up("org", 50, "day")
    assert [(each.period, each.remaining) for each in raised.binding] == [("hour", 0)]


def test_a_waiting_call_is_not_overtaken_on_its_cap_and_delays_no_other(books):
    tight, other = Payer("anthropic", "tight"), Payer("anthropic", "other")
    books.cap("agent:tight", day=100)
    books.admit(60, tight)
    asks = [books.ask(50, tight), books.ask(10, tight), books.ask(10, other), books.ask(200, tight)]
    assert [type(verdict) for verdict in books.apply(asks=asks).verdicts] == [
        Queued,
        Queued,
        Grant,
        BrakeError,
    ]


def test_a_shrunken_hold_frees_money_at_once(books):
    books.cap("org", day=100)
    call_id, _ = books.admit(90)
    books.apply([Shrink(call_id, 20 * MICRO)])
    assert books.spend(80) == "ok"
    books.settle(call_id, None)
    assert books.balance("org", "day").spent == 100


def test_near_a_cap_open_ended_calls_run_one_at_a_time(books):
    search = Demand(1000, OPEN_ENDED_ALLOWANCE, open_ended=True)
    books.cap("org", day=4_000_000)
    first, _ = books.admit(search)
    assert books.admit(search)[1] == Queued(Scope.of("org"))
    books.settle(first, 1)
    books.cap("org", day=40_000_000)
    assert [type(books.admit(search)[1]) for _ in range(3)] == [Grant] * 3


def test_a_session_stops_with_its_parent_and_at_its_ttl(books, store_clock):
    parent = keys.create_key(books.context, keys.KeyRequest("ci", can_mint_sessions=True))
    asked = minting.SessionRequest(ttl_sec=60, parent_key_id=parent.id)
    session = minting.create_session(books.context, asked)
    payer = Payer("anthropic", "cli", session.session_id, session.key_id, parent.id)
    books.kill(f"key:{parent.id}")
    assert books.spend(1, payer) == "killed"
    books.resume(f"key:{parent.id}")
    assert books.spend(1, payer) == "ok"
    store_clock.now += MINUTE
    assert books.spend(1, payer) == "invalid_key"


def test_thresholds_fire_once_in_each_window(books, store_clock):
    books.cap("org", day=100)
    for micros in (49, 1, 1, 45, 1):
        books.spend(micros)
    org.set_org(books.context, org.OrgChange(name="renamed"))
    books.spend(1)
    store_clock.now += DAY
    books.spend(50)
    assert [notice.data["percent"] for notice in books.notices] == [50, 80, 95, 50]


def test_a_storm_of_refusals_is_counted_whole_in_a_bounded_number_of_rows(books):
    books.kill("org")
    refusal = books.admit(1)[1]
    for start in range(0, 1000, 250):
        books.apply([Stop(Payer("openai", "bot", f"s{n}"), refusal, 5) for n in range(start, start + 250)])
    assert books.rows("SELECT SUM(calls), SUM(saved) FROM stops WHERE reason = 'killed'") == [(1000, 5000)]
    assert books.rows("SELECT COUNT(*) FROM stops")[0][0] <= 2 * stops.OWN_ROWS_PER_MINUTE + 1


def test_old_refusals_are_dropped_but_never_a_manual_kill(books, store_clock, monkeypatch):
    monkeypatch.setattr(stops, "KEPT_ROWS", 2)
    books.kill("org")
    for _ in range(6):
        store_clock.now += MINUTE
        books.apply([Stop(ANYONE, books.admit(1)[1], 0)])
    with books.store.write() as tx:
        upkeep.clear_history(tx)
    assert books.rows("SELECT reason FROM stops ORDER BY at") == [("manual",), *[("killed",)] * 3]
