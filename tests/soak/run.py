"""One run: its set-up, its traffic and faults until they are done or time is up, and its report."""

import asyncio
import gc
import signal
import sys
import time
import traceback

from brake.admin import caps
from tests.soak import calls, teams
from tests.soak.audit import audit, still_held
from tests.soak.caps import Cap
from tests.soak.edits import Edits
from tests.soak.faults import Faults
from tests.soak.sessions import live_sessions
from tests.soak.traffic import Traffic

_RELEASE_SECONDS = 40
_FEWEST_CALLS_PER_CENT = 20
_TRAFFIC = (
    *("key", "session", "child", "intercepted, embedded", "intercepted, relayed"),
    *("bedrock", "vertex", "azure", "odd request", "odd reply"),
)


class Run:
    def __init__(self, options, fleet, providers, relay, disk):
        self._options, self._fleet, self._providers = options, fleet, providers
        micros = options.cap_cents * 10_000
        team_count = (
            options.calls // (options.cap_cents * _FEWEST_CALLS_PER_CENT) + options.callers // 10 + 20
        )
        by_model = {
            model: Cap("model", scope, "total", micros // 4) for model, scope in calls.MODEL_CAPS.items()
        }
        with fleet.store() as store:
            for cap in by_model.values():
                fleet.client(store)(caps.set_caps, scope=cap.scope, total={"hard": cap.micros})
            self._sessions = live_sessions(fleet, store, micros // 4)
            wallets = [
                each for number in range(team_count) for each in teams.open_team(fleet, store, number, micros)
            ]
        self._caps = {cap for wallet in wallets for cap in wallet.caps}
        model_caps = {model: (cap,) for model, cap in by_model.items()}
        self._traffic = Traffic(options, fleet, providers, wallets, model_caps, self._sessions)
        self._edits = Edits(options, fleet, self._traffic, by_model.values(), self._sessions)
        self._faults = Faults(options, fleet, providers, relay, disk)
        gc.freeze()
        gc.set_threshold(50_000)

    async def report(self):
        nodes = [asyncio.create_task(node.run()) for node in self._fleet.nodes]
        sessions = []
        try:
            async with asyncio.timeout(120):
                while not all(node.listening for node in self._fleet.nodes):
                    await asyncio.sleep(0.05)
                sessions = [asyncio.create_task(session.run()) for session in self._sessions]
                await asyncio.gather(*(session.ready() for session in self._sessions))
            started = time.monotonic()
            unfinished = await self._drive()
            seconds = round(time.monotonic() - started)
            await self._wait_for_holds()
        finally:
            await _cancel(*sessions)
            await _cancel(*nodes)
        figures, broken = audit(self._fleet, self._providers)
        for promise, cases in (("an edit was refused", self._edits.refused), ("unfinished", unfinished)):
            broken |= {promise: cases} if cases else {}
        return {
            "seconds": seconds,
            **figures,
            "traffic": self._providers.kinds,
            "edits": self._edits.counts,
            "faults": self._faults.counts,
            "callersSaw": self._traffic.outcomes,
            "broken": {
                promise: {"count": len(cases), "first": cases[:5]} for promise, cases in broken.items()
            },
        }

    async def _drive(self):
        """Returns what kept the run from its end, if anything did."""
        interrupted = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, interrupted.set)
        work = (self._traffic.run(), self._edits.run(), self._deal_faults(), interrupted.wait())
        calling, editing, dealing, waiting = tasks = [asyncio.create_task(each) for each in work]
        done, _ = await asyncio.wait(tasks, timeout=self._options.minutes * 60, return_when="FIRST_COMPLETED")
        unfinished = ["".join(traceback.format_exception(e)) for task in done if (e := task.exception())]
        if not unfinished and dealing not in done:
            cause = "interrupted" if waiting in done else "out of keys" if calling in done else "out of time"
            unfinished = [", without ".join([cause, *self._missing()])]
        await _cancel(editing, dealing, waiting)
        self._traffic.stopping = True
        await asyncio.wait([calling])
        await self._faults.finish()
        return unfinished

    async def _deal_faults(self):
        options, providers = self._options, self._providers
        for number in range(1, options.faults + 1):
            while providers.forwarded < options.calls * number // (options.faults + 1):
                await asyncio.sleep(0.05)
            await self._faults.next()
            if number % 10 == 0:
                print(f"{time.strftime('%X')} {number} faults, {providers.forwarded} calls", file=sys.stderr)
        while providers.forwarded < options.calls or (options.faults and self._missing()):
            await asyncio.sleep(0.1)

    def _missing(self):
        """The kinds of traffic, edit and cap that the run has yet to meet."""
        reached = {cap.kind for cap in self._caps if cap.refusals}
        return [
            *(kind for kind in _TRAFFIC if not self._providers.kinds[kind]),
            *(kind for kind in Edits.KINDS if not self._edits.counts[kind]),
            *(f"a full {kind} cap" for kind in teams.KINDS if kind not in reached),
        ]

    async def _wait_for_holds(self):
        # With the lock broken, the counters may never return to zero.
        deadline = time.monotonic() + (5 if self._options.break_lock else _RELEASE_SECONDS)
        while time.monotonic() < deadline:
            if not (await asyncio.to_thread(still_held, self._fleet) or self._providers.is_streaming):
                break
            await asyncio.sleep(0.3)
        await asyncio.sleep(1)  # A node that has just woken replaces what was charged in its absence.


async def _cancel(*tasks):
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
