"""The faults, dealt from shuffled decks so that even a short run meets every kind."""

import asyncio
import collections
import random
import signal
import sqlite3
from contextlib import closing

from brake.ledger.stores.postgres import LEASE
from brake.ledger.stores.sqlite import LOCK_WAIT_SECONDS
from tests.soak.disk import fill, free

_LONG_PAUSE_EVERY = 50


class Faults:
    def __init__(self, options, fleet, providers, relay, disk):
        self._draw = random.Random(f"{options.seed} faults")
        self._lease_seconds = options.lease_seconds or LEASE / 1000
        self._fleet, self._providers, self._relay, self._disk = fleet, providers, relay, disk
        self._deck = []
        self._pauses = []
        self.counts = collections.Counter()

    async def next(self):
        if not self._deck:
            self._deck = [self.kill, self.pause, self.fill_disk, self.move_clock, self.drop_provider]
            if self._fleet.postgres:
                self._deck += [self.restart_database, self.drop_database, self.lose_commit_reply]
            else:
                self._deck += [self.lock_database]
            if self.counts.total() > len(self._deck):  # These cost the run no time, so later decks have more.
                self._deck += [self.move_clock, self.drop_provider, self.pause]
            self._draw.shuffle(self._deck)
        fault = self._deck.pop() if self.counts.total() % _LONG_PAUSE_EVERY else self.pause_past_lease
        await fault()
        self.counts[fault.__name__] += 1

    async def finish(self):
        await asyncio.gather(*self._pauses)

    async def kill(self):
        node = await self._node()
        node.killed, node.listening = True, False
        node.process.kill()

    async def pause(self):
        await self._pause(await self._node(), self._draw.uniform(0.1, 1))

    async def pause_past_lease(self):
        # On SQLite a lease never runs out, and the longest limit is the wait for the lock.
        seconds = self._lease_seconds * 1.25 if self._fleet.postgres else LOCK_WAIT_SECONDS + 1
        self._pauses.append(asyncio.create_task(self._pause(await self._node(), seconds)))
        await asyncio.sleep(0)

    async def move_clock(self):
        (await self._node()).process.send_signal(signal.SIGUSR1)

    async def drop_provider(self):
        self._providers.drop_connections()

    async def drop_database(self):
        self._relay.drop_connections()

    async def lose_commit_reply(self):
        before = self._relay.get("lost_replies")
        self._relay.lose_reply(b"INSERT 0 1\0", b"COMMIT\0")
        while self._relay.get("lost_replies") == before:
            await asyncio.sleep(0.05)

    async def restart_database(self):
        await asyncio.to_thread(self._fleet.postgres.stop, crash=self._draw.random() < 0.7)
        await asyncio.to_thread(self._fleet.postgres.start)

    async def lock_database(self):
        path = self._fleet.ledger_path
        with closing(sqlite3.connect(path, timeout=60, check_same_thread=False)) as outsider:
            await asyncio.to_thread(outsider.execute, "BEGIN IMMEDIATE")
            await asyncio.sleep(self._draw.choice((0.2, 0.2, 0.2, 0.5, LOCK_WAIT_SECONDS + 0.5)))

    async def fill_disk(self):
        fill(self._disk)
        try:
            await asyncio.sleep(self._draw.uniform(0.3, 1))
        finally:
            free(self._disk)
        if self._fleet.postgres:
            await asyncio.to_thread(self._fleet.postgres.revive)

    async def _node(self):
        return await self._fleet.any_node(self._draw)

    async def _pause(self, node, seconds):
        node.paused = True
        node.process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(seconds)
        node.process.send_signal(signal.SIGCONT)
        node.paused = False
