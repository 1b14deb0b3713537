"""A node whose PostgreSQL is 20 ms away, with 100 sessions streaming through it.

A call's round trips are the time that it takes beyond the same call on a node with no distance, over the
time of one round trip. So they include any wait behind another transaction.
"""

import asyncio
import statistics
import sys
import time
import uuid

import aiohttp

from bench import bodies
from bench.rig import LOAD_CORE, ROOMY, ROOT, free_port, run_brake, table
from tests.support.postgres import Postgres

TRIP_SECONDS = 0.020
STREAMS = 100
TARGETS = {
    "A call": 6,
    "The first call of a session that the caller names": 6,
    "Another's call just after a session starts": 10,
    "A new session's first call": 10,
}


class Client:
    def __init__(self, http, node):
        self._http, self._node = http, node

    async def mint(self, minter):
        return (await self.ask("/v1/sessions", {}, minter))["token"]

    async def send(self, token, headers=None, **fields):
        body = bodies.small(**fields).replace(bodies.SERIAL, uuid.uuid4().hex)
        headers = self._node.headers | {"x-api-key": token, **(headers or {})}
        reply = await self._http.post(f"{self._node.url}/v1/messages", data=body, headers=headers)
        assert reply.status == 200, await reply.text()
        return reply

    async def time_call(self, token, headers=None):
        started = time.perf_counter()
        await (await self.send(token, headers)).read()
        return time.perf_counter() - started

    async def time_calls(self, token, minter, rounds):
        """The median seconds of each kind of call in TARGETS."""

        async def turn():
            await self.time_call(token)
            found = [await self.time_call(token)]
            found.append(await self.time_call(token, {"x-brake-session": uuid.uuid4().hex}))
            await self.mint(minter)
            found.append(await self.time_call(token))
            found.append(await self.time_call(await self.mint(minter)))
            return found

        return [statistics.median(each) for each in zip(*[await turn() for _ in range(rounds)], strict=True)]

    async def time_kill(self, streams, admin):
        """From the request for a kill of all traffic, to the end of the last stream."""
        started = time.perf_counter()
        killing = asyncio.create_task(self.ask("/v1/kill", {"target": "org"}, admin))
        texts = await asyncio.gather(*(stream.read() for stream in streams))
        seconds = time.perf_counter() - started
        await killing
        assert all(b"kill switch" in text for text in texts)
        return seconds

    async def ask(self, path, body, token):
        url = f"http://127.0.0.1:{self._node.api_port}{path}"
        reply = await self._http.post(url, json=body, headers={"Authorization": f"Bearer {token}"})
        assert reply.ok, await reply.text()
        return await reply.json()


async def _rows(near_node, far_node, minter, admin, rounds):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        near, far, token = Client(http, near_node), Client(http, far_node), far_node.headers["x-api-key"]
        sessions = [await near.mint(minter) for _ in range(STREAMS)]
        streams = await asyncio.gather(*(far.send(each, stream=True, hold=True) for each in sessions))
        times = [await client.time_calls(token, minter, rounds) for client in (near, far)]
        await far.mint(minter)
        kill = await far.time_kill(streams, admin)
    rows = [
        (name, f"{there * 1000:.0f}", f"{(there - here) / TRIP_SECONDS:.1f}", target)
        for (name, target), here, there in zip(TARGETS.items(), *times, strict=True)
    ]
    return [
        *rows,
        (f"A kill of all {STREAMS}, just after a session starts", f"{kill * 1000:.0f}", "", "1,000 ms"),
    ]


def distance(rig):
    database = rig.stack.enter_context(Postgres(durable=True))
    ledger = database.new_database()
    env = rig.brake_home(BRAKE_DATABASE_URL=database.url(ledger))
    minter = run_brake(env, "keys", "create", "--name", "minter", "--can-mint-sessions", "--day", ROOMY)
    admin = run_brake(env, "tokens", "create", "--role", "admin")

    def node(delay):
        port = free_port()
        command = [sys.executable, ROOT / "bench/far.py", port, database.port, delay]
        rig.start(command, port, rig.environment(f"link-{port}"), LOAD_CORE)
        return rig.brake(env | {"BRAKE_DATABASE_URL": database.url(ledger, port)})

    rows = asyncio.run(_rows(node(0), node(TRIP_SECONDS), minter["token"], admin["token"], 5 * rig.seconds))
    table(
        f"PostgreSQL 20 ms away, with {STREAMS} streams open", ("What", "ms", "Round trips", "Target"), rows
    )
