"""How often a call waits for the database, and that reading ahead changes no answer."""

import asyncio
import socket
import threading
from contextlib import asynccontextmanager, closing

import psycopg
import pytest
from msgspec.structs import replace

from brake.admin import minting
from brake.admin.operation import Actor
from brake.core.charges import Charge
from brake.core.errors import BrakeError
from brake.ledger import keys, runs
from brake.ledger.admission import Grant
from brake.ledger.handle import Ledger
from brake.ledger.owners import OwnerInfo
from brake.ledger.quotas import Reading
from brake.ledger.settlement import Settlement
from brake.ledger.stops import Stop
from brake.ledger.store import LedgerLost
from brake.ledger.stores import pipeline
from brake.ledger.stores.pipeline import Pipeline
from brake.ledger.stores.postgres import PostgresStore
from brake.proxy.named import CallersNames
from tests.ledger.books import Books
from tests.support.relay import Relay
from tests.support.waiting import PATIENCE_SECONDS

NOON = 1_781_524_800_000


@pytest.fixture
def books(url, monkeypatch):
    monkeypatch.setattr("brake.ledger.batch.now_ms", lambda: NOON)
    with closing(PostgresStore(url, lambda: NOON)) as store:
        books = Books(store)
        books.cap("org", day=10**9, hour=10**9)
        yield books


@pytest.fixture
def trips(monkeypatch):
    """Each wait for an answer, as the name of the thread that waited."""
    seen, send = [], Pipeline.answers

    def counted(self, queries):
        if "pg_backend_pid" not in queries[0][0]:  # A connection is opened once.
            seen.append(threading.current_thread().name)
        return send(self, queries)

    monkeypatch.setattr(Pipeline, "answers", counted)
    return seen


@asynccontextmanager
async def node(books):
    ledger = Ledger(books.store, OwnerInfo())
    try:
        yield ledger
    finally:
        await ledger.close()


def mint(books, name):
    with books.store.write() as tx:
        key, token = keys.create(tx, name, session=name, quota_percent=90)
        runs.start(tx, key)
    books.cap(f"sess:{name}", total=10**6)
    return token


def test_the_round_trips_of_a_call(books, trips):
    async def count(ledger, token, names=None, shown=(), **fields):
        trips.clear()
        key = await ledger.key(token)
        payer = key.payer("anthropic", await names.session(key, "named") if names else "")
        request = books.ask(1, payer, **fields)
        request.policy_revision = ledger.rules.policy.revision
        async with ledger.hold() as hold:
            assert type(await hold.request(request)) is Grant
            hold.settle(Settlement(request.id, "complete", Charge(1), quota_readings=shown))
        return len(trips)

    async def run():
        async with node(books) as ledger:
            names = CallersNames(ledger)
            with books.store.write() as tx:
                _, plain = keys.create(tx, "plain")
            await count(ledger, plain)
            assert await count(ledger, plain) == 4
            assert [await count(ledger, plain, names) for _ in range(3)] == [5, 5, 4]
            token = mint(books, "new")
            assert [await count(ledger, token) for _ in range(2)] == [7, 4]
            mint(books, "another")
            assert await count(ledger, plain) == 6
            on_plan = {"subscriber": 7, "shown": (Reading(7, "5h", 8_500, 2 * NOON),)}
            await count(ledger, token, **on_plan)
            assert await count(ledger, token, **on_plan) == 4

    asyncio.run(run())
    assert books.problems() == []


def test_a_kill_of_many_sessions_takes_few_round_trips_and_none_of_the_writers(books, trips):
    with books.store.write() as tx:
        payers = [keys.create(tx, "run", session=f"run-{n}")[0].payer("anthropic") for n in range(100)]
    books.kill("org")

    async def run():
        async with node(books) as ledger:
            stopped = asyncio.Queue()
            trips.clear()
            for payer in payers:
                ledger.kill_watch.add(payer.session, payer, stopped.put_nowait)
            async with asyncio.timeout(PATIENCE_SECONDS):
                stops = [Stop(payer, await stopped.get(), 0, cut=True) for payer in payers]
            for payer in payers:
                ledger.kill_watch.discard(payer.session)
            assert [name.startswith("ledger-read") for name in trips] == [True, True]
            await asyncio.gather(*map(ledger.writer.record, stops))
            assert sum(name.startswith("ledger-write") for name in trips) == 3

    asyncio.run(run())
    assert books.rows("SELECT COUNT(*) FROM keys WHERE refused = 1") == [(100,)]


def test_a_mint_keeps_the_write_lock_for_few_round_trips(books, trips):
    with books.store.write() as tx:
        minter, _ = keys.create(tx, "minter", can_mint=1)
    context = replace(books.context, actor=Actor("minter", "key", minter))
    minting.create_session(context, minting.SessionRequest())
    trips.clear()
    minting.create_session(context, minting.SessionRequest())
    assert len(trips) == 7 + 4  # The last four read the session's limits, with no lock.


@pytest.mark.parametrize("write", ["run", "rows"])
def test_what_was_read_ahead_is_dropped_at_a_write(books, write):
    count = ("SELECT COUNT(*) FROM sources", ())
    with books.store.write(expected=[count]) as tx:
        assert tx.rows(*count) == [(0,)]
        getattr(tx, write)("INSERT INTO sources VALUES ('a', '', '')")
        assert tx.rows(*count) == [(1,)]


def test_reading_ahead_does_not_hide_an_upgrade(books):
    with books.store.write() as tx:
        tx.run("UPDATE meta SET version = version + 1")
    with pytest.raises(LedgerLost, match="newer Brake"), books.store.write(expected=[("SELECT gone", ())]):
        pass


def test_the_time_to_connect_is_the_urls(url, monkeypatch):
    limits, connect = [], psycopg.connect
    monkeypatch.setattr(
        psycopg, "connect", lambda url, **more: limits.append(int(more["connect_timeout"])) or connect(url)
    )
    Pipeline(url).close()
    monkeypatch.setenv("PGCONNECT_TIMEOUT", "9")
    Pipeline(url).close()
    Pipeline(f"{url}?connect_timeout=30").close()
    assert limits == [5, 9, 30]
    with pytest.raises(BrakeError, match="whole number of seconds"):
        PostgresStore(f"{url}?connect_timeout=soon")


def test_a_slow_statement_is_waited_for_behind_a_pooler(postgres, database, monkeypatch):
    key_data, made_up = b"K\0\0\0\x0c", []

    class ClientEnd(socket.socket):
        def sendall(self, reply):
            before, found, after = reply.partition(key_data)
            made_up.append(found)
            super().sendall(before + found + b"\x7f\0\0\1" + after[4:] if found else reply)

    class Pooler(Relay):
        """As PgBouncer does, it greets each client with a process id that no server has."""

        def _relay(self, client):
            super()._relay(ClientEnd(fileno=client.detach()))

    monkeypatch.setattr(pipeline, "SILENCE_SECONDS", 0.2)
    with (
        Pooler(postgres.port) as pooler,
        closing(PostgresStore(postgres.url(database, pooler.port))) as store,
        store.read() as tx,
    ):
        assert tx.rows("SELECT 1 FROM pg_sleep(0.7)") == [(1,)]
    assert key_data in made_up
