"""A process's view of the ledger: the rules as it last saw them, and the threads that its transactions use.

On SQLite, transactions run on the event loop, where they take microseconds and never wait for the lock. On a
remote store, writes have one thread and quick reads have others, so that neither waits for the other.
"""

import asyncio
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, TypeVar

from brake.core.errors import BrakeError, unavailable
from brake.ledger import policy, rules
from brake.ledger.rules import Rules
from brake.ledger.store import Query, Store, Tx

T = TypeVar("T")

ANSWER_SECONDS = 4.0
TICK_SECONDS = 0.1
"""Other processes free money and make kills without telling this one, so it looks this often."""
_READERS = 4


def too_slow() -> BrakeError:
    return unavailable("the ledger is locked or is not answering.")


class View:
    def __init__(self, store: Store, tx: Tx) -> None:
        self.store = store
        self.rules = rules.current(tx)
        self.catalog = policy.catalog(tx)
        self._updating = threading.Lock()
        self._writer = None if store.local else ThreadPoolExecutor(1, "ledger-write")
        self._readers = None if store.local else ThreadPoolExecutor(_READERS, "ledger-read")

    def rules_of(self, tx: Tx, is_writer: bool = False) -> Rules:
        """The rules as this transaction sees them. They become `rules`, unless those are newer."""
        known = self.rules
        try:
            fresh = rules.current(tx, known)
        except (ValueError, LookupError) as damage:
            raise unavailable("the ledger's policy cannot be read. Restore it from a backup.") from damage
        if fresh is not known:
            catalog = None if fresh.policy is known.policy else policy.catalog(tx)
            with self._updating:
                # A writer sees the latest, which has a lower revision if the database was restored.
                if is_writer or fresh.revision > self.rules.revision:
                    if fresh.policy is not known.policy:
                        self.catalog = catalog
                    self.rules = fresh
        return fresh

    async def look(self, read: Callable[[Tx, Rules], T], expected: Iterable[Query] = ()) -> T:
        """Runs a quick read, and brings `rules` up to date."""

        def transact() -> T:
            with self.store.read(chain([rules.REVISIONS], expected)) as tx:
                return read(tx, self.rules_of(tx))

        if self._readers is None:
            return transact()
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._readers, transact)
        except TimeoutError:
            raise too_slow() from None

    async def write(self, work: Callable[..., T], *arguments: Any) -> T:
        if self._writer is None:
            return work(*arguments)
        return await asyncio.get_running_loop().run_in_executor(self._writer, work, *arguments)

    def close(self) -> None:
        for threads in filter(None, (self._writer, self._readers)):
            threads.shutdown(wait=False)
