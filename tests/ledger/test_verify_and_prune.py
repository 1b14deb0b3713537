"""Verification and retention, on both stores."""

import pytest

from brake.core.scopes import Payer
from brake.core.windows import DAY
from brake.ledger import retention, verification
from tests.ledger.books import Books

CI = Payer("openai", "ci", "run-1")


@pytest.fixture
def books(store):
    books = Books(store)
    books.cap("org", day=10_000, total=10_000)
    books.cap("agent:ci", total=1_000)
    return books


def test_every_kind_of_damage_is_found(books, store):
    books.spend(100, CI)
    books.admit(50, CI)
    assert books.problems() == []
    for damage, words in (
        (
            "UPDATE counters SET spent = spent - 1 WHERE scope = 'agent:ci'",
            "spent 99999; the calls make 100000",
        ),
        ("UPDATE counters SET open_calls = 1", "has open_calls 1"),
        ("UPDATE totals SET output_tokens = 7", "has output_tokens 7"),
        ("DELETE FROM payer_totals", "payer total for model openai ci run-1"),
        ("DELETE FROM scope_totals WHERE scope = 'sess:run-1'", "scope total for sess:run-1"),
        ("UPDATE scope_totals SET covered = 1", "has covered 1"),
        ("UPDATE holds SET scopes = 'org'", "held under other scopes"),
        ("DELETE FROM runs", "run-1 has calls but is not among the runs"),
        ("DELETE FROM calls", "has requests 1; the calls make 0"),
        ("DELETE FROM holds", "has held 50000; the calls make 0"),
        ("DELETE FROM owners", "a process that the ledger does not know"),
        ("UPDATE holds SET id = (SELECT id FROM calls)", "both held and settled"),
    ):
        with pytest.raises(InterruptedError), store.write() as tx:
            tx.run(damage)
            assert words in "\n".join(verification.problems(tx))
            raise InterruptedError  # Undoes the damage.


def test_pruning_keeps_totals_caps_and_recent_rows(books, store, store_clock, monkeypatch):
    monkeypatch.setattr(retention, "ROWS_PER_TRANSACTION", 2)
    for _ in range(7):
        books.spend(100, CI)
    long_call, _ = books.admit(100, CI)
    store_clock.now += 31 * DAY
    books.spend(100, CI)
    retention.prune(store, None)
    assert books.rows("SELECT COUNT(*) FROM calls") == [(8,)]

    retention.prune(store, 30)
    assert books.rows("SELECT at FROM calls") == [(store_clock.now,)]
    books.settle(long_call, 100)
    retention.prune(store, 365)
    assert books.problems() == []
    assert books.spend(101, CI) == "budget_exceeded"
    books.cap("sess:run-1", total=950)  # A new counter is made from the totals.
    assert (books.spend(51, CI), books.spend(50, CI)) == ("budget_exceeded", "ok")

    with store.write() as tx:
        tx.run("UPDATE counters SET spent = 50000 WHERE scope = 'sess:run-1'")
    assert len(books.problems()) == 1
