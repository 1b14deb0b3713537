"""An admin who changes the policy through the nodes' API, all through the run and its faults."""

import asyncio
import collections
import itertools
import json
import random
from contextlib import suppress
from urllib.parse import quote

from tests.soak.wire import BROKEN, Connection
from tests.support.client import bearer

_CLOSED_SECONDS = 0.5


class Edits:
    KINDS = ("kill", "cap of zero", "cap raised", "loop rule", "model's cap raised", "paused session raised")

    def __init__(self, options, fleet, traffic, model_caps, sessions):
        self._draw, self._step = random.Random(f"{options.seed} edits"), options.cap_cents * 10_000
        self._fleet, self._traffic, self._sessions = fleet, traffic, sessions
        self._model_caps = model_caps
        self._calls_between = max(options.callers, options.calls // 250)
        self.counts = collections.Counter()
        self.refused = []
        """The edits that a node took for bad input."""

    async def run(self):
        await asyncio.gather(
            self._edit_teams(),
            *(self._keep_raising(cap) for cap in self._model_caps),
            *(self._keep_resuming(session) for session in self._sessions),
        )

    async def _edit_teams(self):
        for edit in itertools.cycle((self._kill, self._zero, self._raise, self._change_loop_rule)):
            # A scope is closed only once, so that no late copy of an edit can undo a later one.
            caps = [
                cap for wallet in self._traffic.wallets_in_use for cap in wallet.caps if not cap.was_closed
            ]
            if edit == self._raise:  # A window's bill is known only at the end.
                caps = [cap for cap in caps if cap.period == "total"]
            if caps:
                await edit(self._draw.choice(caps))
            await self._let_calls_pass()

    async def _let_calls_pass(self):
        until = self._traffic.outcomes.total() + self._calls_between
        while self._traffic.outcomes.total() < until:
            await asyncio.sleep(0.1)

    async def _kill(self, cap):
        await self._send("POST", "/v1/kill", {"target": cap.scope})
        await self._keep_closed(cap, "kill")
        await self._send("POST", "/v1/unkill", {"target": cap.scope})

    async def _zero(self, cap):
        await self._set(cap, 0)
        await self._keep_closed(cap, "cap of zero")
        await self._set(cap, cap.micros)

    async def _keep_closed(self, cap, kind):
        self.counts[kind] += 1
        cap.closed = cap.was_closed = True
        await asyncio.sleep(_CLOSED_SECONDS)
        cap.closed = False

    async def _raise(self, cap, kind="cap raised"):
        """By setting the whole amount, which is safe to send twice."""
        cap.grant(self._step)
        await self._set(cap, cap.micros)
        self.counts[kind] += 1

    async def _change_loop_rule(self, _):
        await self._send("PUT", "/v1/org", {"loop": {"identical": self._draw.randint(20, 40)}})
        self.counts["loop rule"] += 1

    async def _keep_raising(self, cap):
        while True:
            seen = cap.refusals
            while cap.refusals == seen:
                await asyncio.sleep(0.1)
            await self._raise(cap, "model's cap raised")
            await asyncio.sleep(0.5)  # For the refusals that were already on their way.

    async def _keep_resuming(self, session):
        """It can go on and pause again before the raise is answered, so its bill tells a new pause."""
        billed = None
        while True:
            while not session.is_paused or session.budget.bill_picos == billed:
                await asyncio.sleep(0.1)
            billed = session.budget.bill_picos
            session.budget.refusals += 1
            await self._raise(session.budget, "paused session raised")

    async def _set(self, cap, micros):
        await self._send("PUT", f"/v1/caps/{quote(cap.scope, safe='')}", {cap.period: {"hard": micros}})

    async def _send(self, method, path, body):
        """Tries node after node until one answers."""
        while True:
            with suppress(*BROKEN):
                connection = await Connection.to((await self._fleet.any_node(self._draw)).api_port)
                try:
                    headers = bearer(self._fleet.admin_token)
                    status = await connection.send(method, path, headers, json.dumps(body).encode())
                    reply = await connection.read()
                finally:
                    connection.close()
                if status < 500:
                    self.refused += [(path, status, reply.decode())] * (status >= 400)
                    return
            await asyncio.sleep(0.2)
