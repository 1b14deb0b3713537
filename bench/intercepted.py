"""Intercepted calls a second, beside mitmdump. wrk cannot send a CONNECT, so the load is made here."""

import asyncio
import itertools
import re
import statistics
import time

import uvloop

from bench import bodies
from bench.gates import HOST, Gates
from bench.load import CONNECTIONS
from bench.rig import table
from bench.speed import SIZES

TARGET = 5
ROUNDS = 3
_LENGTH = re.compile(rb"content-length: *(\d+)", re.I)
_serials = itertools.count()


def _bodies(body, first_turn):
    """One agent's, for ever. `body` is a text, or `bodies.Conversations`."""
    while True:
        serial = f"{next(_serials):016}"
        if isinstance(body, str):
            yield body.replace(bodies.SERIAL, serial).encode()
            continue
        so_far = body.opening.replace(bodies.SERIAL, serial).encode()
        for number, (turn, marked) in enumerate(zip(body.turns, body.marked, strict=True)):
            if number >= first_turn:
                yield so_far + (marked.replace(bodies.SERIAL, serial) + body.closing).encode()
            so_far += turn.replace(bodies.SERIAL, serial).encode()
        first_turn = 0


async def _load(gate, agents, seconds):
    """Calls a second, and the proxy's microseconds of CPU for each. Connections are opened beforehand."""
    context = gate.trust()

    async def call(reader, writer, sent):
        writer.write(gate.request(next(sent)))
        head = await reader.readuntil(b"\r\n\r\n")
        reply = await reader.readexactly(int(_LENGTH.search(head)[1]))
        assert head.startswith(b"HTTP/1.1 200") and b"Done." in reply, (head, reply)

    async def keep_calling(connection):
        calls = 0
        while time.monotonic() < started + seconds:
            await call(*connection)
            calls += 1
        return calls

    connections = [
        (*await asyncio.open_connection(sock=gate.connect(), ssl=context, server_hostname=HOST), sent)
        for sent in agents
    ]
    await asyncio.gather(*(call(*each) for each in connections))
    cpu, started = gate.relay.cpu_seconds(), time.monotonic()
    calls = sum(await asyncio.gather(*map(keep_calling, connections)))
    seconds, cpu = time.monotonic() - started, gate.relay.cpu_seconds() - cpu
    for _, writer, _ in connections:
        writer.close()
    return calls / seconds, cpu * 1e6 / calls


def intercepted(rig):
    gates = Gates(rig)
    running = {"direct": gates.direct, "Brake": gates.brake(), "mitmdump": gates.mitmdump()}
    for size, make in SIZES.items():
        body, runs = make(), {name: [] for name in running}
        count, turns = (CONNECTIONS, 0) if isinstance(body, str) else (body.agents, len(body.turns))
        agents = {name: [_bodies(body, turns * n // count) for n in range(count)] for name in running}
        for _, (name, gate) in itertools.product(range(ROUNDS), running.items()):
            runs[name].append(uvloop.run(_load(gate, agents[name], rig.seconds)))
        found = {name: [*map(statistics.median, zip(*each, strict=True))] for name, each in runs.items()}
        table(
            f"Intercepted calls with a {size} body",
            ("Proxy", "Calls a second", "CPU a call, µs", f"Times mitmdump's calls (target: {TARGET})"),
            (
                (name, f"{rate:,.0f}", f"{cpu:,.0f}", f"{rate / found['mitmdump'][0]:.1f}")
                for name, (rate, cpu) in found.items()
            ),
        )
