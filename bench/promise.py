"""How much of a cap agents can use, how long they wait for it, and how many replies are cut.

Seeded agents, shaped like Claude Code on its default model, work through the real proxy until it stops them.
The provider is the tests' fake, with its own bill and prompt cache, and time runs `SPEED_UP` times too fast.
"""

import asyncio
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import aiohttp

from bench import bodies
from bench.rig import new_key, table
from tests.support.fake_provider import FakeProvider, Reply

SPEED_UP = 50
FIRST_TOKEN_SECONDS = 2
TOKENS_A_SECOND = 60
COMPACT_AT_TURN = 80
SEEDS = 3


@dataclass
class Tally:
    calls: int = 0
    cut: int = 0
    waited: float = 0
    worked: float = 0


def _reply(call):
    wanted = int(call.body.get("metadata", {}).get("user_id", 1))
    seconds = FIRST_TOKEN_SECONDS + min(wanted, call.limit or wanted) / TOKENS_A_SECOND
    return Reply(output_tokens=wanted, chunks=2, chunk_delay=seconds / SPEED_UP / 2)


async def _agent(http, url, chance, preamble, tally):
    """Replies are about 300 tokens, but one in a hundred is a long file. Tool results are about 2 KB."""
    messages = []
    while True:
        if not 0 < len(messages) < 2 * COMPACT_AT_TURN:
            messages = [{"role": "user", "content": bodies.source_code(chance, 1_000)}]
        wanted = (
            chance.randint(8_000, 25_000)
            if chance.random() < 0.01
            else int(chance.lognormvariate(5.7, 0.9)) + 1
        )
        body = {
            "model": "claude-opus-5-6",
            "max_tokens": 128_000,
            "stream": True,
            **preamble,
            "messages": messages,
        }
        body |= {"cache_control": {"type": "ephemeral"}, "metadata": {"user_id": str(wanted)}}
        data, started = bodies.encode(body), time.perf_counter()
        async with http.post(f"{url}/v1/messages", data=data) as reply:
            admitted, text = time.perf_counter(), await reply.read()
        if reply.status == 402:
            return
        assert reply.status == 200, text
        tally.calls += 1
        tally.cut += b'"max_tokens"' in text
        tally.waited += admitted - started
        tally.worked += time.perf_counter() - admitted
        result = bodies.source_code(chance, min(int(chance.lognormvariate(7.6, 1.1)), 40_000))
        messages += bodies.tool_turn(len(messages), result)


async def _run(relay, token, agents, seed):
    tally, preamble = Tally(), bodies.preamble(random.Random(seed))
    async with aiohttp.ClientSession(headers=relay.headers | {"x-api-key": token}) as http:
        await asyncio.gather(
            *(_agent(http, relay.url, random.Random(f"{seed} {n}"), preamble, tally) for n in range(agents))
        )
    return tally


def promise(rig):
    def pair(seed):
        provider = rig.stack.enter_context(FakeProvider())
        provider.script = _reply
        return provider, rig.brake(rig.brake_home(f"seed-{seed}", provider.base_url("anthropic")))

    pairs = [pair(seed) for seed in range(SEEDS)]

    def row(agents, cap):
        def spend(seed):
            provider, relay = pairs[seed]
            before = provider.bill_micros
            tally = asyncio.run(_run(relay, new_key(relay.env, cap), agents, f"{agents} {cap} {seed}"))
            return (provider.bill_micros - before) / (cap * 1_000_000), tally

        # A lone agent takes minutes and is mostly idle, so its seeds run side by side.
        with ThreadPoolExecutor(SEEDS if agents == 1 else 1) as pool:
            shares, tallies = zip(*pool.map(spend, range(SEEDS)), strict=True)
        slowdown = statistics.median((tally.waited + tally.worked) / tally.worked for tally in tallies)
        cut = f"{sum(tally.cut for tally in tallies)} of {sum(tally.calls for tally in tallies):,}"
        return agents, f"${cap}", f"{min(shares):.1%} to {max(shares):.1%}", f"{slowdown:.1f}", cut

    headings = ("Agents", "Cap", "Share of the cap billed", "Slowdown", "Replies cut")
    table("The promise", headings, (row(agents, cap) for agents in (1, 25) for cap in (1, 5, 20)))
