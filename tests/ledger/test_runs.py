"""Runs, their receipts, and the quotas that their replies show."""

from types import SimpleNamespace

import pytest

from brake.core.errors import BrakeError
from brake.core.scopes import Payer
from brake.core.windows import HOUR, MINUTE
from brake.ledger import quotas, runs
from brake.ledger.queries import runs as queries
from brake.ledger.quotas import Reading


def listed(books, limit=100, cursor=None, **filters):
    with books.store.read() as tx:
        found, cursor = queries.newest(
            tx, SimpleNamespace(limit=limit, cursor=cursor), queries.Wanted(**filters)
        )
    return [run.session for run in found], cursor


def test_runs_are_listed_newest_first_with_those_that_a_client_only_named(books, store_clock):
    books.session("first", project="site")
    store_clock.now += 1
    books.spend(1, Payer("openai", "codex", "named"))
    store_clock.now += 1
    books.session("last", project="site", user_name="ana")
    books.spend(1, Payer("openai", "codex", "named"))
    newest, cursor = listed(books, limit=2)
    assert newest + listed(books, cursor=cursor)[0] == ["last", "named", "first"]
    assert listed(books, project="site")[0] == ["last", "first"]
    assert listed(books, user_name="ana")[0] == ["last"]


def test_a_run_keeps_its_pauses_its_exit_code_and_its_end(books, store_clock):
    books.session("run", owner=books.owner)
    for waiting_for in ("a raise", "the day's reset"):
        with books.store.write() as tx:
            runs.pause(tx, "run", waiting_for)
            assert queries.find(tx, "run").paused_for == waiting_for
        store_clock.now += MINUTE
    with books.store.write() as tx:
        runs.resume(tx, "run")
        runs.resume(tx, "run")
        runs.note_exit(tx, "run", 3)
    books.crash()
    with books.store.read() as tx:
        run = queries.find(tx, "run")
    assert (run.paused_at, run.paused_ms, run.exit_code, run.ended_at) == (0, 2 * MINUTE, 3, store_clock.now)


def test_too_many_tags_are_refused(books):
    with pytest.raises(BrakeError, match="tags: must be at most 16"):
        books.session("run", tags={str(number): "x" for number in range(runs.MOST_TAGS + 1)})


def test_a_sessions_loop_rule_replaces_the_orgs_for_it_alone(books):
    tight, plain = books.session("tight", loop_rule='{"identical": 2}'), books.session("plain")
    for key, third in ((tight, "loop_detected"), (plain, "ok")):
        assert [books.spend(1, key.payer("p"), fingerprint=7) for _ in range(3)] == ["ok", "ok", third]


def test_a_quota_is_what_the_latest_call_saw_until_it_resets(books, store_clock):
    def reading(used):
        return Reading(7, "5h", used, resets_at)

    resets_at = store_clock.now + HOUR
    slow, _ = books.admit(1)
    store_clock.now += 1
    books.settle(books.admit(1)[0], 1, quota_readings=(reading(8_000),))
    books.settle(slow, 1, quota_readings=(reading(7_000),))
    with books.store.read() as tx:
        assert quotas.current(tx) == [quotas.Quota("anthropic", reading(8_000), store_clock.now)]
    store_clock.now = resets_at
    with books.store.read() as tx:
        assert quotas.current(tx) == []


def test_only_the_newest_quotas_are_kept(books, monkeypatch):
    monkeypatch.setattr(quotas, "KEPT_ROWS", 2)
    with books.store.write() as tx:
        for account in range(4):
            quotas.record(tx, "anthropic", [Reading(account, "5h", 1, 1)], tx.now + account)
        quotas.prune(tx)
    assert books.rows("SELECT account FROM quotas ORDER BY account") == [(2,), (3,)]


def test_a_host_that_was_reached_stays_so_and_is_never_crowded_out(books, store_clock):
    def note(session, reached, blocked=()):
        with books.store.write() as tx:
            return runs.note_hosts(tx, session, reached, blocked)

    note("old", ["old.example", "a.example"])
    store_clock.now += HOUR
    since = store_clock.now
    assert note("new", ["a.example"], ["a.example", "b.example"]) == (["a.example"], ["b.example"])
    assert note("new", ["b.example"], ["a.example"]) == (["a.example", "b.example"], [])
    note("busy", [], [f"{number}.example" for number in range(500)])
    reached, blocked = note("busy", ["b.example"])
    assert (reached, len(blocked)) == (["b.example"], runs.MOST_HOSTS - 1)
    with books.store.read() as tx:
        found, total = queries.paid_hosts(tx, since, 2)
    assert (found, total) == ([("b.example", 2, 0, since), ("a.example", 1, 0, since)], runs.MOST_HOSTS + 1)
