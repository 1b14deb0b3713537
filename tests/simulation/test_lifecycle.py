"""Whole calls through the real proxy, writer and stores, with a fault at every await."""

import asyncio
import itertools
import logging
import random
import sys
from collections import Counter
from contextlib import asynccontextmanager, suppress

import pytest

from brake.core.errors import BrakeError
from brake.ledger import keys, policy, verification
from brake.ledger.handle import Ledger
from brake.ledger.holds import LiveHold
from brake.ledger.owners import OwnerInfo
from brake.ledger.settlement import Settlement
from brake.ledger.stores.postgres import PostgresStore
from brake.ledger.stores.sqlite import SqliteStore
from brake.policy.settings.model import Settings
from brake.proxy.call import Call
from brake.proxy.ingress import base_url
from brake.proxy.state import ProxyState
from tests.simulation.auditor import Auditor
from tests.simulation.faults import KINDS, Fault, Faulted, Injected
from tests.simulation.parties import REPLIES, Client, Provider, Story
from tests.support.fake_provider import TEST_MODEL, TEST_PRICE
from tests.support.harness import PROVIDER_KEYS

MICRO = 1000
NOON = 1_800_014_400_000
SHUTDOWN = BrakeError("upstream_unavailable", "brake: shutting down.")


class World:
    def __init__(self, store, state, key):
        self.store = store
        self.state = state
        self.key = key
        self.auditor = Auditor(store)
        self.stories = {}
        self.settlements = Counter()
        self._names = itertools.count()
        record = state.ledger.writer.record

        def counted(entry, *rest):
            if isinstance(entry, Settlement):
                self.settlements[entry.id] += 1
            return record(entry, *rest)

        state.ledger.writer.record = counted

    async def call(self, reply, streamed, fault=None, limit=1000):
        story = Story(f"call {next(self._names)} with {fault}", reply, streamed, limit)
        self.state.upstream.stories[story.name] = story
        client = Client(story, self.key)

        async def run():
            call = Call(self.state, client)
            self.stories[call.id] = story

            def leave():
                client.has_left = True
                call.client_left()

            outside = {"client leaves": leave, "shutdown": lambda: call.abort(SHUTDOWN)}
            with suppress(Injected, asyncio.CancelledError):  # They may strike after the call has settled.
                await Faulted(call.run(base_url.accept), fault, outside)

        await asyncio.wait([asyncio.create_task(run())])

    async def findings(self):
        self.auditor.outage = lambda: None
        await self.state.ledger.writer.drain()
        with self.store.read() as tx:
            problems = list(verification.problems(tx))
        watched = ["a call is still watched"] * len(self.state.ledger.kill_watch)
        return self.auditor.findings(self.stories, self.settlements) + problems + watched


@asynccontextmanager
async def world(store, cap_micros):
    policy.ensure_org(store)
    with store.write() as tx:
        policy.put(tx, "prices", {f"anthropic/{TEST_MODEL}": TEST_PRICE})
        policy.put(tx, "budget", policy.Budget(day=cap_micros * MICRO))
        _, key = keys.create(tx, "simulation")
    ledger = Ledger(store, OwnerInfo())
    state = ProxyState(ledger, Settings(), PROVIDER_KEYS)
    await state.upstream.close()
    state.upstream = Provider()
    try:
        yield World(store, state, key)
    finally:
        await ledger.close()


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.CRITICAL, "brake")
    monkeypatch.setenv("BRAKE_HOME", str(tmp_path))
    if request.param == "sqlite":
        opened = SqliteStore(tmp_path / "ledger.db", lambda: NOON)
    else:
        server = request.getfixturevalue("postgres")
        opened = PostgresStore(server.url(server.new_database()), lambda: NOON)
    yield opened
    opened.close()


async def strike_every_await(store, replies):
    async with world(store, 10**9) as sim:
        struck = 0
        for reply, streamed, kind in itertools.product(replies, (False, True), KINDS):
            for at in itertools.count():
                await sim.call(reply, streamed, fault := Fault(kind, at))
                if not fault.struck:
                    break
                struck += 1
        return struck, await sim.findings()


def test_a_fault_at_any_await_ends_the_hold_exactly_once(store):
    struck, findings = asyncio.run(strike_every_await(store, REPLIES if store.local else ["finishes"]))
    assert findings == []
    assert struck > (600 if store.local else 100)


@pytest.mark.parametrize("seed", range(3))
def test_a_crowd_near_its_cap_with_faults_and_outages_never_passes_it(store, seed):
    """Calls here also wait, count their prompts, get smaller limits and are refused."""
    chance, cap_micros = random.Random(seed), 900_000

    async def agent(sim, plan):
        for reply, streamed, fault, limit in plan:
            await sim.call(reply, streamed, fault, limit)

    def next_call():
        fault = Fault(chance.choice(KINDS), chance.randrange(16)) if chance.random() < 0.7 else None
        return chance.choice(REPLIES), chance.random() < 0.6, fault, chance.choice((300, 1000, 1000, 20_000))

    async def crowd():
        async with world(store, cap_micros) as sim:
            plans = [[next_call() for _ in range(10)] for _ in range(20)]
            sim.auditor.outage = lambda: chance.choice(("before", "after", *[None] * 38))
            await asyncio.gather(*(agent(sim, plan) for plan in plans))
            return sim, await sim.findings()

    sim, findings = asyncio.run(crowd())
    assert findings == []
    assert sum(story.billed_micros for story in sim.stories.values()) <= cap_micros
    assert cap_micros * MICRO * 0.8 < sim.auditor.most_committed <= cap_micros * MICRO


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_the_simulation_notices_a_broken_finalizer(store, monkeypatch):
    settle = LiveHold.settle

    def settle_unless_cancelled(hold, settlement):
        if not isinstance(sys.exception(), asyncio.CancelledError):
            settle(hold, settlement)

    monkeypatch.setattr(LiveHold, "settle", settle_unless_cancelled)
    _, findings = asyncio.run(strike_every_await(store, ["finishes"]))
    assert [finding for finding in findings if "is still held" in finding]
