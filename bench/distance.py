"""A node whose PostgreSQL is 20 ms away, with 100 sessions streaming through it.

A call's round trips are the time that it takes beyond the same call with no distance, over the time of one
round trip. So they include any wait behind another transaction.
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


class Team:
    def __init__(self, http, node, minter, admin):
        self._http, self._node, self._minter, self._admin = http, node, minter, admin

    async def mint(self):
        return (await self._ask("/v1/sessions", {}, self._minter))["token"]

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

    async def time_kill(self, streams):
        """From the request for a kill of all traffic, to the end of the last stream."""
        started = time.perf_counter()
        await self._ask("/v1/kill", {"target": "org"}, self._admin)
        texts = await asyncio.gather(*(stream.read() for stream in streams))
        assert all(b"kill switch" in text for text in texts)
        return time.perf_counter() - started

    async def _ask(self, path, body, token):
        url = f"http://127.0.0.1:{self._node.api_port}{path}"
        reply = await self._http.post(url, json=body, headers={"Authorization": f"Bearer {token}"})
        assert reply.ok, await reply.text()
        return await reply.json()


async def _times(node, minter, admin, rounds):
    """The median seconds of each kind of call, and the seconds of a kill."""
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        team, plain = Team(http, node, minter, admin), node.headers["x-api-key"]
        tokens = []
        while len(tokens) < STREAMS:  # Each mint takes the write lock, so only a few can wait for it.
            tokens += await asyncio.gather(team.mint(), team.mint())
        streams = await asyncio.gather(*(team.send(token, stream=True, hold=True) for token in tokens))

        async def turn():
            await team.time_call(plain)
            found = {"A call": await team.time_call(plain)}
            named = {"x-brake-session": uuid.uuid4().hex}
            found["The first call of a session that the caller names"] = await team.time_call(plain, named)
            await team.mint()
            found["Another's call just after a session starts"] = await team.time_call(plain)
            found["A new session's first call"] = await team.time_call(await team.mint())
            return found

        turns = [await turn() for _ in range(rounds)]
        await team.mint()
        medians = {name: statistics.median(each[name] for each in turns) for name in turns[0]}
        return medians, await team.time_kill(streams)


def distance(rig):
    database = rig.stack.enter_context(Postgres(durable=True))

    def run(name, delay):
        ledger, port = database.new_database(), free_port()
        command = [sys.executable, ROOT / "bench/far.py", port, database.port, delay]
        rig.start(command, port, rig.environment(f"{name}-link"), LOAD_CORE)
        env = rig.brake_home(name, BRAKE_DATABASE_URL=database.url(ledger))
        minter = run_brake(env, "keys", "create", "--name", "minter", "--can-mint-sessions", "--day", ROOMY)
        admin = run_brake(env, "tokens", "create", "--role", "admin")
        node = rig.brake(env | {"BRAKE_DATABASE_URL": database.url(ledger, port)})
        found = asyncio.run(_times(node, minter["token"], admin["token"], 3 * rig.seconds))
        node.stop()
        return found

    (near, _), (far, kill) = run("near", 0), run("far", TRIP_SECONDS)
    rows = [
        (name, f"{far[name] * 1000:.0f}", f"{(far[name] - near[name]) / TRIP_SECONDS:.1f}", target)
        for name, target in zip(far, (6, 6, 10, 10), strict=True)
    ]
    rows.append(
        (f"A kill of all {STREAMS}, just after a session starts", f"{kill * 1000:.0f}", "", "1,000 ms")
    )
    table(
        f"PostgreSQL 20 ms away, with {STREAMS} streams open", ("What", "ms", "Round trips", "Target"), rows
    )
