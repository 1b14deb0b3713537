"""What is particular to the PostgreSQL store. tests/ledger has the contract that it shares with SQLite."""

import time
from contextlib import closing

import pytest

from brake.core.charges import Charge
from brake.core.errors import BrakeError
from brake.core.scopes import Payer
from brake.ledger import migrations, upkeep
from brake.ledger.settlement import Settlement, Shrink
from brake.ledger.stops import Stop
from brake.ledger.store import marks, scalar
from brake.ledger.stores import pipeline
from brake.ledger.stores import postgres as module
from brake.ledger.stores.pipeline import Pipeline
from brake.ledger.stores.postgres import LEASE, LOCK_ID, PostgresStore
from tests.ledger.books import Books
from tests.support.client import in_parallel
from tests.support.postgres import PASSWORD


@pytest.fixture
def store(url):
    with closing(PostgresStore(url)) as opened:
        yield opened


def rows(store, sql, parameters=()):
    with store.read() as tx:
        return tx.rows(sql, parameters)


def dead(store):
    with store.read() as tx:
        return store.dead_owners(tx)


def add_owner(store, name, silent_for):
    with store.write() as tx:
        tx.run("INSERT INTO owners VALUES (?, ?, '{}')", (name, tx.now - silent_for))


def test_nodes_that_start_at_once_migrate_once(url):
    for store in in_parallel(lambda _: PostgresStore(url), range(6)):
        with closing(store):
            assert rows(store, "SELECT version FROM meta") == [(migrations.LATEST,)]


def test_time_is_the_databases(store, monkeypatch):
    before = time.time_ns() // 10**6
    monkeypatch.setattr(time, "time_ns", lambda: 0)
    monkeypatch.setattr(time, "time", lambda: 0)
    with store.write() as tx:
        assert tx.now >= before


def test_values_come_back_as_sqlite_gives_them(store):
    text = "it's ? $1 %s \\ é\0end"
    assert rows(store, "SELECT ?, ?, ?", (text, -(2**63), None)) == [
        (text.replace("\0", "\ufffd"), -(2**63), None)
    ]
    assert type(rows(store, "SELECT SUM(version) FROM meta")[0][0]) is int
    assert rows(store, f"SELECT 1 FROM meta WHERE version IN ({marks(0)})") == []


def test_more_statements_than_are_kept_prepared_and_more_rows_than_a_socket_holds(store):
    with store.write() as tx:
        assert [scalar(tx, f"SELECT {number} + ?", (1,)) for number in range(1100)] == list(range(1, 1101))
        tx.many("INSERT INTO sources VALUES (?, '', ?)", [(str(n), "x" * 1000) for n in range(10_000)])
    assert rows(store, "SELECT COUNT(*) FROM sources") == [(10_000,)]


def test_a_queued_write_that_fails_undoes_its_transaction(store):
    with pytest.raises(BrakeError, match="UniqueViolation") as raised, store.write() as tx:
        tx.many("INSERT INTO sources VALUES (?, '', '')", [("private",), ("private",)])
    assert (raised.value.kind, "private" in raised.value.message) == ("budget_unavailable", False)
    assert rows(store, "SELECT * FROM sources") == []


def test_a_hold_that_shrinks_and_ends_in_one_batch(store):
    books = Books(store)
    call_id, _ = books.admit(100)
    books.apply([Shrink(call_id, 50_000), Settlement(call_id, "complete", Charge(7_000))])
    assert rows(store, "SELECT hold, cost FROM calls") == [(50_000, 7_000)]


def test_a_batch_takes_the_same_round_trips_however_many_calls_it_has(store, monkeypatch):
    books = Books(store)
    books.cap("org", day=1_000_000)
    books.spend(1)
    trips, send = [], Pipeline.answers
    monkeypatch.setattr(Pipeline, "answers", lambda self, *query: trips.append(query) or send(self, *query))
    counts = []
    for size in (1, 100):
        earlier = [books.ask(1) for _ in range(size)]
        books.apply(asks=earlier)
        newcomers = [books.ask(1, Payer("openai", session=ask.id)) for ask in earlier]
        trips.clear()
        books.apply([Settlement(ask.id, "complete") for ask in earlier], newcomers)
        counts.append(len(trips))
    assert counts[0] == counts[1] <= 8


def test_a_storm_of_refusals_takes_few_round_trips(store, monkeypatch):
    books = Books(store)
    books.cap("org", total=0)
    _, refusal = books.admit(1)
    trips, send = [], Pipeline.answers
    monkeypatch.setattr(Pipeline, "answers", lambda self, *query: trips.append(query) or send(self, *query))
    books.apply([Stop(Payer("openai", session=f"run-{n % 300}"), refusal, 2) for n in range(600)])
    assert len(trips) <= 5
    assert rows(store, "SELECT COUNT(*), SUM(calls), SUM(saved) FROM stops") == [(241, 600, 1200)]


def test_commits_are_durable_whatever_the_servers_default(postgres, database, url):
    postgres.sql(f"ALTER DATABASE {database} SET synchronous_commit = off")
    with closing(PostgresStore(url)) as store:
        store.keep_alive("owner")
        assert rows(store, "SHOW synchronous_commit") == [("on",)]


def test_connections_that_broke_while_idle_cost_no_transaction(relay, relayed_url):
    with closing(PostgresStore(relayed_url)) as store:
        with store.read(), store.read():
            pass
        relay.drop_connections()
        assert rows(store, "SELECT 1") == [(1,)]


def test_a_slow_statement_is_waited_for(store, monkeypatch):
    monkeypatch.setattr(pipeline, "SILENCE_SECONDS", 0.2)
    assert rows(store, "SELECT 1 FROM pg_sleep(0.7)") == [(1,)]


def test_a_node_that_stalls_with_the_lock_loses_it_and_its_transaction(store):
    with pytest.raises(BrakeError), store.write() as stalled:
        stalled.rows("INSERT INTO sources VALUES ('stalled', '', '')")
        with store.write() as tx:
            tx.run("INSERT INTO sources VALUES ('other', '', '')")
    assert rows(store, "SELECT path FROM sources") == [("other",)]


def test_a_holder_that_the_server_does_not_time_out_is_evicted(store, url):
    with closing(Pipeline(url)) as holder:
        holder.rows("BEGIN")
        holder.rows(f"SELECT pg_advisory_xact_lock({LOCK_ID})")
        with pytest.raises(BrakeError, match="kept it locked"), store.write():
            pass
        with store.write() as tx:
            assert tx.rows("SELECT 1") == [(1,)]


def test_an_owner_is_dead_once_its_lease_has_run_out(store, monkeypatch):
    monkeypatch.setattr(module, "GRACE", 0)
    for name, silent_for in (("dead", LEASE + 1), ("slow", LEASE // 4), ("renewed", LEASE + 1)):
        add_owner(store, name, silent_for)
    store.keep_alive("renewed")
    store.forget("renewed")
    assert dead(store) == ["dead"]
    upkeep.reap(store)
    assert rows(store, "SELECT id FROM owners ORDER BY id") == [("renewed",), ("slow",)]


def test_nobody_is_dead_just_after_the_database_has_started(store, monkeypatch):
    add_owner(store, "waiting", 10 * LEASE)
    monkeypatch.setattr(module, "GRACE", 10**9)
    assert dead(store) == []


def test_a_node_that_was_cut_off_gives_the_others_time_to_come_back(url, monkeypatch):
    with closing(PostgresStore(url, lambda: 10**13)) as store:
        add_owner(store, "other", 10 * LEASE)
        now = [1000.0]
        monkeypatch.setattr(module, "time", type("Time", (), {"monotonic": lambda: now[0]}))
        seen = []
        for gap in (0, 60, 4, 4):
            now[0] += gap
            store.keep_alive("self")
            seen.append(dead(store))
    assert seen == [["other"], [], [], ["other"]]


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("postgresql://brake:sesame@127.0.0.1:{port}/postgres", "did not accept the user and password"),
        (f"postgresql://brake:{PASSWORD}@127.0.0.1:{{port}}/absent", "does not exist"),
        (f"postgresql://brake:{PASSWORD}@127.0.0.1:{{port}}/postgres?sslmode=require", "TLS"),
        ("postgresql://brake:open@sesame@127.0.0.1:{port}/postgres", "percent-encoded"),
        ("postgresql://localhost:sesame/x@127.0.0.1:{port}/postgres", "percent-encoded"),
        ("postgresql://brake:%sesame@127.0.0.1:{port}/postgres", "percent-encoded"),
        ("mysql://brake:sesame@127.0.0.1:{port}/postgres", "must be postgresql://"),
    ],
)
def test_a_bad_url_names_its_cause_and_never_its_password(postgres, address, cause):
    with pytest.raises(BrakeError, match=cause) as raised:
        PostgresStore(address.format(port=postgres.port))
    assert "sesame" not in raised.value.message and PASSWORD not in raised.value.message


def test_a_missing_driver_names_the_extra(brake):
    (brake.cwd / "psycopg.py").write_text("raise ModuleNotFoundError('psycopg')")
    result = brake.run("status", env={"PYTHONPATH": str(brake.cwd)})
    assert (result.returncode, ".[postgres]" in result.stderr) == (1, True)
