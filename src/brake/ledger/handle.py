"""A process's way into the ledger. While it is open, the process owns its holds."""

import asyncio
from contextlib import suppress

from brake.core import ids
from brake.core.charges import Demand
from brake.core.errors import BrakeError
from brake.core.scopes import Payer, Scope
from brake.ledger import keys, runs, totals, upkeep
from brake.ledger.admission import HoldRequest
from brake.ledger.holds import LiveHold
from brake.ledger.keys import Key
from brake.ledger.kill_watch import KillWatch
from brake.ledger.owners import OwnerInfo
from brake.ledger.rules import Rules
from brake.ledger.store import Store, Tx
from brake.ledger.view import View
from brake.ledger.writer import Writer

_MOST_KEYS = 50_000


class Ledger:
    def __init__(self, store: Store, info: OwnerInfo) -> None:
        self.store = store
        self.info = info
        self.owner = ids.new_id("proc")
        store.keep_alive(self.owner)
        with store.write() as tx:
            upkeep.register(tx, self.owner, info)
            self.view = View(store, tx)
        self._keys: dict[str, Key] = {}
        self.kill_watch = KillWatch(self.view)
        self.writer = Writer(self.view, self.owner, info, self.kill_watch)
        parts = (self.writer.serve(), self.writer.keep_time(), self.kill_watch.run())
        self._tasks = [asyncio.create_task(part) for part in parts]

    @property
    def rules(self) -> Rules:
        return self.view.rules

    def hold(self) -> LiveHold:
        return LiveHold(self.writer)

    async def key(self, token: str) -> Key | None:
        """Whose key this is, which never changes. Whether it still works is decided at admission."""
        digest = ids.digest(token)
        if key := self._keys.get(digest):
            return key
        if key := await self.view.look(lambda tx, _: keys.by_digest(tx, digest), [keys.digest_query(digest)]):
            if len(self._keys) >= _MOST_KEYS:
                self._keys.clear()
            self._keys[digest] = key
        return key

    async def refresh(self) -> None:
        await self.view.look(lambda *_: None)

    async def check(self, payer: Payer, model: str = "") -> None:
        """Raises if the payer or the model is killed, or the key is dead. It brings `rules` up to date."""
        if refusal := await self.view.look(lambda tx, now: now.bar(tx, payer, now.scopes(payer, model))):
            raise refusal

    async def knows(self, scope: Scope) -> bool:
        """Whether it has a kill, a cap of its own, or calls."""

        def look(tx: Tx, now: Rules) -> bool:
            is_capped = any(cap.source == "ledger" for cap in now.caps(tx, scope))
            return is_capped or scope in now.kills or totals.has_calls(tx, scope)

        return await self.view.look(look)

    async def holder(self, session: str) -> runs.Holder | None:
        return await self.view.look(lambda tx, _: runs.holder(tx, session), [runs.holder_query(session)])

    async def probe(self) -> None:
        """Raises unless a call could be put to the ledger now."""
        revision = self.rules.policy.revision
        await self.writer.request(HoldRequest(ids.new_call_id(), Payer(), "", Demand(0), revision, free=True))

    async def close(self) -> None:
        await self.writer.drain()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        with suppress(BrakeError):  # The next process to look will find this one dead, and do the same.
            await self.view.write(self._retire)
        self.view.close()

    def _retire(self) -> None:
        with self.store.write() as tx:
            upkeep.retire(tx, self.owner)
        self.store.forget(self.owner)
