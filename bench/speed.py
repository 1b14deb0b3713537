"""Calls a second, added latency and CPU, beside the other relays."""

import asyncio
import statistics
import uuid

import aiohttp

from bench import bodies
from bench.load import CONNECTIONS, ROUNDS, measure
from bench.rig import table
from bench.upstream import EVENTS
from tests.support.postgres import Postgres

SIZES = {"0.6 KB": bodies.small, "235 KB": bodies.conversations}
TARGETS = {"0.6 KB": 0.5, "235 KB": 0.6}
STREAMS_AT_ONCE = 4


def relays(rig):
    """The relays take turns, so that a slow spell of the machine falls on all of them."""
    running = {"direct": rig.upstream, **dict(rig.relays())}
    for size, make in SIZES.items():
        body, rows = make(), []
        alone, busy = (measure(rig, running, body, connections) for connections in (1, CONNECTIONS))
        for name, relay in running.items():
            added = (alone[name].p50_us - alone["direct"].p50_us, alone[name].p99_us - alone["direct"].p99_us)
            costs = [f"{figure:,.0f}" for figure in (*added, busy[name].cpu_us, relay.memory_mb())]
            rows.append((name, f"{busy[name].per_second:,.0f}", *("----" if name == "direct" else costs)))
        headings = ("Calls a second", "Added p50, µs", "Added p99, µs", "CPU a call, µs", "Memory, MB")
        table(f"A {size} body", ("Relay", *headings), rows)
        if {"bare", "Brake"} <= running.keys():
            share = busy["Brake"].per_second / busy["bare"].per_second
            print(f"\nCalls a second against the bare relay: {share:.2f} (target {TARGETS[size]})")


def streams(rig):
    async def read_streams(relay, rounds):
        async def reader():
            for _ in range(rounds):
                body = bodies.small(stream=True).replace(bodies.SERIAL, uuid.uuid4().hex)
                async with http.post(f"{relay.url}/v1/messages", data=body, headers=relay.headers) as reply:
                    text = await reply.read()
                assert text.count(b"data:") >= EVENTS, (relay.process.name(), reply.status, text[-500:])

        async with aiohttp.ClientSession() as http:
            await asyncio.gather(*(reader() for _ in range(STREAMS_AT_ONCE)))

    def cpu_per_event(relay):
        before = relay.cpu_seconds()
        asyncio.run(read_streams(relay, rig.seconds))
        return (relay.cpu_seconds() - before) * 1e6 / (rig.seconds * STREAMS_AT_ONCE * EVENTS)

    running = dict(rig.relays())
    turns = [{name: cpu_per_event(relay) for name, relay in running.items()} for _ in range(ROUNDS + 1)][1:]
    rows = ((name, f"{statistics.median(turn[name] for turn in turns):.0f}") for name in running)
    table(f"A stream of {EVENTS} events", ("Relay", "CPU an event, µs"), rows)


def postgres(rig):
    """The database shares the load's core, so that the node has the same one core on both stores."""
    database = rig.stack.enter_context(Postgres(durable=True))
    nodes = {
        "SQLite": rig.brake(),
        "PostgreSQL": rig.brake(
            rig.brake_home("pg", BRAKE_DATABASE_URL=database.url(database.new_database()))
        ),
    }
    alone, busy = (measure(rig, nodes, bodies.small(), connections) for connections in (1, CONNECTIONS))
    figures = {store: (busy[store].per_second, alone[store].p50_us, busy[store].cpu_us) for store in nodes}
    rows = ((store, *(f"{figure:,.0f}" for figure in found)) for store, found in figures.items())
    table(
        "One node on each store",
        ("Store", "Calls a second", "p50 alone, µs", "The node's CPU a call, µs"),
        rows,
    )
    ratio = busy["PostgreSQL"].per_second / busy["SQLite"].per_second
    print(f"\nPostgreSQL reaches {ratio:.2f} of SQLite's rate. The target is 0.6.")
