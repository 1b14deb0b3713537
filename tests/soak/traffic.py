"""Mixed calls that run key after key into its cap."""

import asyncio
import collections
import itertools
import json
import random

import aiohttp

from tests.soak.provider import CALL_HEADER
from tests.support.client import MAIN_SHAPES, model_call

CALLERS = 160
_KEYS_IN_USE = 12
_PATIENCE_SECONDS = 5


class Traffic:
    def __init__(self, seed, nodes, accounts):
        self._seed = seed
        self._nodes = nodes
        self._names = itertools.count()
        self.unspent = list(accounts)
        self.outcomes = collections.Counter()
        self.stopping = False

    async def run(self):
        timeout = aiohttp.ClientTimeout(total=_PATIENCE_SECONDS)
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), timeout=timeout) as session:
            await asyncio.gather(*(self._caller(session) for _ in range(CALLERS)))

    async def _caller(self, session):
        while self.unspent and not self.stopping:
            urls = [node.url for node in self._nodes if node.url and not node.paused]
            if not urls:
                await asyncio.sleep(0.1)
                continue
            name = f"call-{next(self._names)}"
            draw = random.Random(f"{self._seed} caller {name}")
            account = draw.choice(self.unspent[:_KEYS_IN_USE])
            try:
                outcome = await self._call(session, draw.choice(urls), account, name, draw)
            except TimeoutError:
                outcome = "gave up waiting"
            except (aiohttp.ClientError, ConnectionError):
                outcome = "connection broke"
            self.outcomes[outcome] += 1
            if outcome in ("budget_exceeded", "gave up waiting") and account in self.unspent[:_KEYS_IN_USE]:
                self.unspent.remove(account)
                if outcome == "gave up waiting":  # Perhaps on a dead node's holds, so come back later.
                    self.unspent.insert(5 * _KEYS_IN_USE, account)
            if outcome == "budget_unavailable":
                await asyncio.sleep(0.2)

    async def _call(self, session, url, account, name, draw):
        stream = draw.random() < 0.5
        request = model_call(
            url,
            draw.choice(MAIN_SHAPES),
            key=account.provider_key,
            prompt=name + " and so on" * draw.choice((0, 5, 60)),
            limit=draw.randint(16, 40 if stream else 200),
            stream=stream,
        )
        # The session is how the call's name reaches its row.
        headers = request.headers | {"X-Brake-Key": account.token, "X-Brake-Session": name, CALL_HEADER: name}
        async with session.post(url + request.path, data=request.data, headers=headers) as reply:
            if reply.status == 200 and stream and draw.random() < 0.1:
                await reply.content.readany()
                reply.close()
                return "left the stream"
            body = await reply.read()
        if reply.status == 200:
            return "answered"
        refusal = json.loads(body).get("type", "error")
        return "provider's error" if refusal == "error" else refusal
