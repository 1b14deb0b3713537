"""A process's view of the ledger: the rules as it last saw them, and the one thread that updates them.

On SQLite, transactions run on the event loop, where they take microseconds and never wait for the lock. On a
remote store they run in a thread, one at a time, so `rules` is never used by two transactions at once.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from brake.core.errors import BrakeError, unavailable
from brake.ledger import policy, rules
from brake.ledger.store import Store, Tx

T = TypeVar("T")

ANSWER_SECONDS = 4.0
TICK_SECONDS = 0.1
"""Other processes free money and make kills without telling this one, so it looks this often."""


def too_slow() -> BrakeError:
    return unavailable("the ledger is locked or is not answering.")


class View:
    def __init__(self, store: Store, tx: Tx) -> None:
        self.store = store
        self.rules = rules.current(tx)
        self.catalog = policy.catalog(tx)
        self._thread = None if store.local else ThreadPoolExecutor(1, "ledger")

    def refresh(self, tx: Tx) -> None:
        try:
            fresh = rules.current(tx, self.rules)
        except (ValueError, LookupError) as damage:
            raise unavailable("the ledger's policy cannot be read. Restore it from a backup.") from damage
        if fresh.policy is not self.rules.policy:
            self.catalog = policy.catalog(tx)
        self.rules = fresh

    async def look(self, read: Callable[[Tx], T]) -> T:
        """Runs a quick read, with `rules` brought up to date."""

        def transact() -> T:
            with self.store.read() as tx:
                self.refresh(tx)
                return read(tx)

        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                return await self.run(transact)
        except TimeoutError:
            raise too_slow() from None

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        if self._thread is None:
            return work(*arguments)
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    def close(self) -> None:
        if self._thread:
            self._thread.shutdown(wait=False)
