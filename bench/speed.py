"""Calls a second, added latency and CPU, beside the other relays."""

import asyncio

import aiohttp

from bench import bodies
from bench.load import ROUNDS, drive, measure, median
from bench.rig import table
from bench.upstream import EVENTS
from tests.support.postgres import Postgres

SIZES = {"0.6 KB": bodies.small, "235 KB": bodies.conversation}
STREAMS_AT_ONCE = 4


def relays(rig):
    made = {size: make() for size, make in SIZES.items()}
    direct = {size: measure(rig, rig.upstream, body, 1) for size, body in made.items()}
    rows = {
        size: [("direct", f"{measure(rig, rig.upstream, body).per_second:,.0f}", *"----")]
        for size, body in made.items()
    }
    for name, relay in rig.relays():
        for size, body in made.items():
            alone, busy = measure(rig, relay, body, 1), measure(rig, relay, body)
            added = (alone.p50_us - direct[size].p50_us, alone.p99_us - direct[size].p99_us)
            figures = (busy.per_second, *added, busy.cpu_us, relay.memory_mb())
            rows[size].append((name, *(f"{figure:,.0f}" for figure in figures)))
    for size, found in rows.items():
        headings = (
            "Relay",
            "Calls a second",
            "Added p50, µs",
            "Added p99, µs",
            "CPU a call, µs",
            "Memory, MB",
        )
        table(f"A {size} body", headings, found)


def streams(rig):
    async def read_streams(relay, rounds):
        async def reader(number):
            for turn in range(rounds):
                body = bodies.small(stream=True).replace(bodies.SERIAL, f"{rounds} {number} {turn}")
                async with http.post(f"{relay.url}/v1/messages", data=body, headers=relay.headers) as reply:
                    assert (await reply.read()).count(b"data:") >= EVENTS

        async with aiohttp.ClientSession() as http:
            await asyncio.gather(*map(reader, range(STREAMS_AT_ONCE)))

    def row(name, relay):
        asyncio.run(read_streams(relay, 1))
        rounds, cpu = 4 * rig.seconds, relay.cpu_seconds()
        asyncio.run(read_streams(relay, rounds))
        return name, f"{(relay.cpu_seconds() - cpu) * 1e6 / (rounds * STREAMS_AT_ONCE * EVENTS):.1f}"

    table(
        f"A stream of {EVENTS} events", ("Relay", "CPU an event, µs"), (row(*each) for each in rig.relays())
    )


def postgres(rig):
    """The database shares the load's core, so that the node has the same one core on both stores."""
    database = rig.stack.enter_context(Postgres(durable=True))
    nodes = {
        "SQLite": rig.brake(),
        "PostgreSQL": rig.brake(
            rig.brake_home("pg", BRAKE_DATABASE_URL=database.url(database.new_database()))
        ),
    }
    body = bodies.small()
    runs = [{store: drive(rig, node, body) for store, node in nodes.items()} for _ in range(ROUNDS + 1)][1:]
    rows = []
    for store, node in nodes.items():
        busy, alone = median([run[store] for run in runs]), measure(rig, node, body, 1)
        rows.append((store, f"{busy.per_second:,.0f}", f"{alone.p50_us:,.0f}", f"{busy.cpu_us:,.0f}"))
    table(
        "One node on each store",
        ("Store", "Calls a second", "p50 alone, µs", "The node's CPU a call, µs"),
        rows,
    )
