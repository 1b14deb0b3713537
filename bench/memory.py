"""Brake's memory: idle, with many streams open, over many calls, and with a huge body."""

import asyncio
import re
import time
from pathlib import Path

import aiohttp

from bench import bodies
from bench.load import drive
from bench.rig import table
from tests.support.client import Request

OPEN_STREAMS = 2_000
CALLS = 1_000_000
IDLE_TARGET_MB, STREAMS_TARGET_MB = 80, 200


async def _with_streams_open(relay, body):
    async def open_one(number):
        data = body.replace(bodies.SERIAL, str(number))
        reply = await http.post(f"{relay.url}/v1/messages", data=data, headers=relay.headers)
        assert b"message_start" in await reply.content.readany()
        return reply

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        replies = []
        for start in range(0, OPEN_STREAMS, 50):
            replies += await asyncio.gather(*map(open_one, range(start, start + 50)))
        return relay.memory_mb()


def memory(rig):
    """Each stream's conversation is another, so that Brake also remembers as much of them as it ever does."""
    relay = rig.brake()
    time.sleep(3)
    rows = [("Idle", f"{relay.memory_mb():.0f}", IDLE_TARGET_MB)]
    talks = bodies.conversations()
    midway = "".join([talks.opening, *talks.turns[: len(talks.turns) // 2], talks.closing])
    for size, body in (("0.6 KB", bodies.small()), ("235 KB", midway)):
        held_open = body.replace("{", '{"stream":true,"hold":true,', 1)
        megabytes = asyncio.run(_with_streams_open(relay, held_open))
        rows.append(
            (f"{OPEN_STREAMS:,} open streams, {size} requests", f"{megabytes:.0f}", STREAMS_TARGET_MB)
        )
    table("Brake's memory", ("When", "MB", "Target"), rows)


def many_calls(rig):
    relay, rows, calls = rig.brake(), [], 0
    for mark in (CALLS // 10, CALLS // 2, CALLS):
        while calls < mark:
            calls += drive(rig, relay, bodies.small(), seconds=10).calls
        rows.append((f"{calls:,}", f"{relay.memory_mb():.0f}"))
    table("Brake's memory over many calls", ("Calls", "MB"), rows)


def large_body(rig):
    def row(megabytes):
        relay = rig.brake(rig.brake_home(f"body-{megabytes}"))
        request = Request(relay.url, "/v1/messages", bodies.small().encode(), relay.headers)
        request.send()
        request = request.but(body=bodies.conversation(megabytes * 1_000_000).encode())
        before, started = relay.memory_mb(), time.perf_counter()
        assert request.send().status == 200
        seconds = time.perf_counter() - started
        status = Path(f"/proc/{relay.process.pid}/status").read_text()
        peak = int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6
        size = len(request.body) / 1e6
        relay.stop()
        return (
            f"{size:.0f} MB",
            f"{seconds * 1000:.0f}",
            f"{seconds * 1000 / size:.1f}",
            f"{(peak - before) / size:.1f}",
        )

    table(
        "A large body",
        ("Body", "ms", "ms for each MB", "Peak memory added, in bodies"),
        map(row, (3, 10, 30)),
    )
