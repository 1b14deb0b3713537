"""How much of a cap agents can use, how long they wait for it, and how many replies are cut.

Seeded agents, shaped like Claude Code on its default model, work through the real proxy.
The provider is the tests' fake, with its own bill and prompt cache, and time runs too fast.
"""

import asyncio
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import aiohttp

from bench import bodies
from bench.rig import new_key, table
from tests.support.fake_provider import FakeProvider, Reply

SPEED_UP = 50
JOB_SPEED_UP = 20
"""Lower, since the proxy's and the fake's own time is multiplied by it and counts as waiting."""
JOB_SHARE = 0.6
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


def _reply(speed_up, call):
    wanted = int(call.body.get("metadata", {}).get("user_id", 1))
    seconds = FIRST_TOKEN_SECONDS + min(wanted, call.limit or wanted) / TOKENS_A_SECOND
    return Reply(output_tokens=wanted, chunks=2, chunk_delay=seconds / speed_up / 2)


async def _timed_call(http, url, data, tally):
    """A call that is refused adds nothing to the times. One that is cancelled adds its time so far."""
    started, admitted, is_refused = time.perf_counter(), None, False
    try:
        async with http.post(f"{url}/v1/messages", data=data) as reply:
            admitted, is_refused = time.perf_counter(), reply.status == 402
            return reply.status, await reply.read()
    finally:
        if not is_refused:
            ended = time.perf_counter()
            tally.waited += (admitted or ended) - started
            tally.worked += ended - (admitted or ended)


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
        status, text = await _timed_call(http, url, bodies.encode(body), tally)
        if status == 402:
            return
        assert status == 200, text
        tally.calls += 1
        tally.cut += b'"max_tokens"' in text
        result = bodies.source_code(chance, min(int(chance.lognormvariate(7.6, 1.1)), 40_000))
        messages += bodies.tool_turn(len(messages), result)


async def _run(relay, token, agents, seed, is_done=lambda: False):
    """Until Brake has stopped every agent, or until `is_done`."""
    tally, preamble = Tally(), bodies.preamble(random.Random(seed))
    async with aiohttp.ClientSession(headers=relay.headers | {"x-api-key": token}) as http:
        chances = (random.Random(f"{seed} {n}") for n in range(agents))
        working = {asyncio.create_task(_agent(http, relay.url, each, preamble, tally)) for each in chances}
        while working and not is_done():
            ended, working = await asyncio.wait(working, timeout=0.05)
            await asyncio.gather(*ended)
        for agent in working:
            agent.cancel()
        await asyncio.gather(*working, return_exceptions=True)
    return tally


def _pair(rig, name, speed_up):
    provider = rig.stack.enter_context(FakeProvider(partial(_reply, speed_up)))
    return provider, rig.brake(rig.brake_home(name, provider.base_url("anthropic")))


def _slowdown(tallies):
    return statistics.median((tally.waited + tally.worked) / tally.worked for tally in tallies)


def _cut(tallies):
    return f"{sum(tally.cut for tally in tallies)} of {sum(tally.calls for tally in tallies):,}"


def slowdown(rig):
    """All agents stay busy until the job has cost its share. `--seconds` is the number of seeds."""
    provider, relay = _pair(rig, "job", JOB_SPEED_UP)

    def job(agents, cap, seed):
        provider.reset(provider.script)
        token, micros = new_key(relay.env, cap), JOB_SHARE * cap * 1_000_000
        name = f"{agents} {cap} {seed}"
        return asyncio.run(_run(relay, token, agents, name, lambda: provider.bill_micros >= micros))

    def row(agents, cap):
        tallies = [job(agents, cap, seed) for seed in range(rig.seconds)]
        return agents, f"${cap}", f"{_slowdown(tallies):.2f}", 1.3, _cut(tallies)

    headings = ("Agents", "Cap", "Slowdown", "Target", "Replies cut")
    table(
        f"A job that needs {JOB_SHARE:.0%} of its cap", headings, (row(*each) for each in ((8, 5), (25, 20)))
    )


def promise(rig):
    pairs = [_pair(rig, f"seed-{seed}", SPEED_UP) for seed in range(SEEDS)]

    def row(agents, cap):
        def spend(seed):
            provider, relay = pairs[seed]
            before = provider.bill_micros
            tally = asyncio.run(_run(relay, new_key(relay.env, cap), agents, f"{agents} {cap} {seed}"))
            return (provider.bill_micros - before) / (cap * 1_000_000), tally

        # A lone agent takes minutes and is mostly idle, so its seeds run side by side.
        with ThreadPoolExecutor(SEEDS if agents == 1 else 1) as pool:
            shares, tallies = zip(*pool.map(spend, range(SEEDS)), strict=True)
        used = f"{min(shares):.1%} to {max(shares):.1%}"
        return agents, f"${cap}", used, f"{_slowdown(tallies):.1f}", _cut(tallies)

    headings = ("Agents", "Cap", "Share of the cap billed", "Slowdown", "Replies cut")
    table("The promise", headings, (row(agents, cap) for agents in (1, 25) for cap in (1, 5, 20)))
