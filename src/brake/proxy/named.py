"""Bounds the names that callers make up in their headers, since each adds rows to the totals for good.

The totals go by the quarter hour, and so do the allowances. Each key has its own; keyless callers share one.
"""

import re

from brake.core.scopes import AGENT, SESSION, Scope
from brake.core.windows import SLOT, now_ms
from brake.ledger.handle import Ledger
from brake.ledger.keys import Key
from brake.ledger.runs import Holder

MOST_SUBAGENTS = 256
MOST_SCOPES = 1_000
"""Of each kind."""
OTHERS = "others"
_SUBAGENT = "subagent"
_KEYLESS = "keyless"
_SET_APART = re.compile(rf"\.(key_[a-z]{{16}}|{_KEYLESS})")
_MOST_HOLDERS = 50_000


class CallersNames:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._slot = 0
        self._seen: dict[tuple[str, str], set[str]] = {}
        self._holders: dict[str, Holder] = {}

    def subagent(self, key_id: str, name: str) -> str:
        return name if self._has_room(key_id, _SUBAGENT, name, MOST_SUBAGENTS) else OTHERS

    async def session(self, key: Key | None, name: str) -> str:
        """An id that is someone else's names a session of the caller's own, with the key's id added.

        Those past the limit share a session, and with it the default budget, which never refills.
        """
        key_id = key.id if key else ""
        if name and not await self._may_use(key, name):
            name = f"{name[:100]}.{key_id or _KEYLESS}"
        if await self._keeps(key_id, Scope(SESSION, name)):
            return name
        return ".".join(filter(None, (OTHERS, key_id, str(self._slot))))

    async def agent(self, name: str) -> str:
        return name if await self._keeps("", Scope(AGENT, name)) else OTHERS

    async def _may_use(self, key: Key | None, session: str) -> bool:
        """A session is theirs who first made a call in it. The ledger is asked only until someone has."""
        if _SET_APART.search(session):
            return False
        if (holder := self._holders.get(session) or await self._ledger.holder(session)) is None:
            return True
        if len(self._holders) >= _MOST_HOLDERS:
            self._holders.clear()
        self._holders[session] = holder
        return holder.admits(key)

    async def _keeps(self, key_id: str, scope: Scope) -> bool:
        """A name that the ledger knows is always kept, or a flood would take it out from under its cap."""
        if self._has_room(key_id, scope.kind, scope.name, MOST_SCOPES):
            return True
        return await self._ledger.knows(scope)

    def _has_room(self, key_id: str, kind: str, name: str, most: int) -> bool:
        if not name:
            return True
        if (slot := now_ms() // SLOT) != self._slot:
            self._slot, self._seen = slot, {}
        seen = self._seen.setdefault((key_id, kind), set())
        if len(seen) < most:
            seen.add(name)
        return name in seen
