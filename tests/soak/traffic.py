"""Callers who run wallet after wallet into its caps, on the nodes and through the live sessions."""

import asyncio
import collections
import random
import re

from tests.soak import calls
from tests.soak.calls import Sent
from tests.soak.node import CALL_HEADER
from tests.soak.wire import BROKEN, Connection

_CALLERS_PER_WALLET = 4
_CLOUD_EVERY = 8
_CALLS_PER_CONNECTION = 50
_TYPE, _SCOPE = (re.compile(rb'"%s": ?"([^"]+)"' % name) for name in (b"type", b"scope"))
_HOSTS = {
    "messages": "api.anthropic.com",
    "chat": "api.openai.com",
    "responses": "api.openai.com",
    "gemini": "generativelanguage.googleapis.com",
}


class Traffic:
    def __init__(self, options, fleet, providers, wallets, model_caps, sessions):
        self._seed, self._callers = options.seed, options.callers
        self._fleet, self._providers, self._sessions = fleet, providers, sessions
        self._model_caps = model_caps
        self._in_use = options.callers // _CALLERS_PER_WALLET
        self._patience = 3 + options.callers / 25  # On a busy machine, each waits behind all the others.
        self._unspent = list(wallets)
        self.outcomes = collections.Counter()
        self.stopping = False

    @property
    def wallets_in_use(self):
        return self._unspent[: self._in_use]

    async def run(self):
        """Each caller keeps to one kind of call, so that one kind's waits do not hold up the others."""
        builds = (calls.direct if number % _CLOUD_EVERY else calls.cloud for number in range(self._callers))
        work = [(self._on_a_node, build) for build in builds]
        work += [(self._intercepted, session, shape) for session in self._sessions for shape in _HOSTS] * 2
        await asyncio.gather(*(self._caller(number, *each) for number, each in enumerate(work)))

    async def _caller(self, number, converse, *arguments):
        draw = random.Random(f"{self._seed} caller {number}")
        while self._unspent and not self.stopping:
            try:
                await converse(draw, *arguments)
            except BROKEN:
                await asyncio.sleep(0.2)

    def _turns(self):
        return (turn for turn in range(_CALLS_PER_CONNECTION) if self._unspent and not self.stopping)

    async def _on_a_node(self, draw, build):
        connection = await Connection.to((await self._fleet.any_node(draw)).port)
        try:
            for _ in self._turns():
                wallet = self._unspent[draw.randrange(min(self._in_use, len(self._unspent)))]
                call = build(draw, len(self._providers.sent))
                call.headers["X-Brake-Key"] = wallet.token
                if not await self._call(connection, wallet, call, draw):
                    return
        finally:
            connection.close()

    async def _intercepted(self, draw, session, shape):
        async with asyncio.timeout(self._patience):
            connection, wallet = await session.connect(_HOSTS[shape])
        try:
            for _ in self._turns():
                call = calls.direct(draw, len(self._providers.sent), [shape])
                call.path = call.path[call.path.index("/", 1) :]
                if not await self._call(connection, wallet, call, draw):
                    return
        finally:
            connection.close()

    async def _call(self, connection, wallet, call, draw):
        """Whether the connection can take another."""
        caps = wallet.caps + self._model_caps.get(call.model, ())
        closed = tuple([cap for cap in caps if cap.closed])
        call.headers[CALL_HEADER] = len(self._providers.sent)
        self._providers.sent.append(Sent((wallet.kind, *call.kinds), caps, closed))
        try:
            async with asyncio.timeout(self._patience):
                status = await connection.send("POST", call.path, call.headers, call.body)
                if status == 200 and call.stream and draw.random() < 0.05:
                    await connection.read_some()
                    return self._saw("left the stream", False)
                body = await connection.read()
        except TimeoutError:
            self._put_off(wallet)
            return self._saw("gave up waiting", False)
        except BROKEN:
            return self._saw("connection broke", False)
        if status == 200:
            return self._saw("answered")
        refusal = _TYPE.search(body)[1].decode() if b"brake:" in body else "provider's error"
        if refusal == "budget_exceeded" and not closed and "odd request" not in call.kinds:
            self._reached(wallet, caps, _SCOPE.search(body)[1].decode())
        if refusal.endswith("_unavailable") or (refusal == "budget_exceeded" and not wallet.spent):
            await asyncio.sleep(0.3)
        return self._saw(refusal)

    def _saw(self, outcome, is_open=True):
        self.outcomes[outcome] += 1
        return is_open

    def _reached(self, wallet, caps, scope):
        for cap in caps:
            if cap.scope == scope and not cap.closed:
                cap.refusals += 1
                if cap in wallet.caps and wallet in self.wallets_in_use:
                    wallet.spent = True
                    self._unspent.remove(wallet)

    def _put_off(self, wallet):
        """It may be waiting on a dead node's holds, so come back to it later."""
        if wallet in self.wallets_in_use:
            self._unspent.remove(wallet)
            self._unspent.insert(2 * self._in_use, wallet)
