"""The loop breaker's counting, on an injected clock."""

import pytest

from brake.admin import org
from brake.core.scopes import Payer
from brake.core.windows import SECOND
from brake.ledger.loops import Streak
from tests.ledger.books import Books

SESSION = Payer("anthropic", "claude", "s1")


@pytest.fixture
def books(store):
    return Books(store)


def repeat(books, times, payer=SESSION):
    return [books.spend(1, payer, fingerprint=7) for _ in range(times)]


def set_rule(books, **fields):
    org.set_org(books.context, org.OrgChange(loop=org.LoopChange(**fields)))


def test_the_twenty_first_identical_request_pauses_the_caller_in_every_process(store, books, store_clock):
    other = Books(store, "proc_other")
    assert repeat(books, 10) + repeat(other, 11) == ["ok"] * 20 + ["loop_detected"]
    assert books.admit(1, SESSION)[1].fields == {"retryAfter": 600}
    assert books.spend(1, Payer("anthropic", "claude", "s2")) == "ok"
    assert [notice.type for notice in other.notices] == ["loop"]
    store_clock.now += 600 * SECOND
    assert repeat(books, 1) == ["ok"]


def test_repeats_in_a_later_window_start_again(books, store_clock):
    first = repeat(books, 20)
    store_clock.now += 60 * SECOND
    assert set(first + repeat(books, 20)) == {"ok"}


def test_refused_free_and_rejected_calls_do_not_count(books):
    set_rule(books, identical=2, per_minute=2)
    books.cap("org", day=0)
    assert set(repeat(books, 5)) == {"budget_exceeded"}
    books.cap("org", day=None)
    for _ in range(5):
        books.admit(0, SESSION, fingerprint=7, free=True)
        books.settle(books.admit(1, SESSION, fingerprint=7)[0], 0, "rejected", fingerprint=7)
    assert repeat(books, 3) == ["ok", "ok", "loop_detected"]


def test_a_session_may_make_only_so_many_calls_in_a_minute(books):
    set_rule(books, per_minute=3)
    assert [books.spend(1, SESSION) for _ in range(4)] == ["ok"] * 3 + ["loop_detected"]


@pytest.mark.parametrize("field", ["identical", "window_sec", "cooldown_sec"])
def test_null_switches_a_rule_off(books, field):
    set_rule(books, **{field: None})
    assert set(repeat(books, 25)) == {"ok"}


def go_round(books, clock, steps, seconds_apart, cycle=1):
    outcomes = []
    for length in steps:
        clock.now += seconds_apart * SECOND
        streak = Streak(99, length, cycle) if length >= 2 * cycle else None
        outcomes.append(books.spend(1, SESSION, streak=streak))
    return outcomes


@pytest.mark.parametrize("cycle", [1, 2, 3])
def test_twenty_repeated_tool_steps_in_five_minutes_trip(books, store_clock, cycle):
    assert go_round(books, store_clock, range(1, 21), 15, cycle) == ["ok"] * 19 + ["loop_detected"]


@pytest.mark.parametrize("cycle", [1, 2, 3])
def test_slow_polling_never_trips(books, store_clock, cycle):
    assert set(go_round(books, store_clock, range(1, 60), 16, cycle)) == {"ok"}


def test_after_a_reset_only_new_steps_count(books, store_clock):
    go_round(books, store_clock, range(1, 21), 1)
    books.resume("sess:s1")
    assert go_round(books, store_clock, range(20, 40), 1) == ["ok"] * 19 + ["loop_detected"]
