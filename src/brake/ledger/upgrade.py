"""Brings a ledger to the current format, unless an older Brake is still using it.

An older process counts its calls in the older tables, and may not see a kill in the newer ones. So the
upgrade is refused while one is alive. Each store also shuts out the older processes that `owners` does not
show: one that has not registered yet, or one that was taken for dead and wakes up.
"""

import sys
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from typing import Protocol

from brake.core.errors import BrakeError
from brake.core.scopes import SESSION, Scope
from brake.core.text import printable
from brake.ledger import migrations
from brake.ledger.owners import owners
from brake.ledger.store import Busy, Store, Tx

_QUIET_SECONDS = 1.0
_MOST_NAMED = 10


class UpgradeBlocked(BrakeError):
    def __init__(self, users: Sequence[str]) -> None:
        more = f", and {len(users) - _MOST_NAMED} more" if len(users) > _MOST_NAMED else ""
        super().__init__(
            "conflict",
            "This Brake must upgrade the ledger, which is still in use by "
            f"{printable('; '.join(users[:_MOST_NAMED]), 2000)}{more}.",
            advice="Stop them or let them finish, then try again. "
            "Until then their caps hold, and `brake kill` and `brake resume` work.",
        )


class Upgradable(Store, Protocol):
    has_meta: str
    """A query for whether the `meta` table exists."""
    keyed: str
    """What keeps a table's rows in the order of its primary key."""

    def peek(self) -> AbstractContextManager[Tx]:
        """A read that raises Busy, in place of waiting for a migration."""

    def upgrade_turn(self) -> AbstractContextManager[None]:
        """Lets one process at a time upgrade. Raises Busy while it is another's turn."""

    def migration(self) -> AbstractContextManager[Tx]:
        """A write with no time limit, after which no process that opened an older format can write."""

    def whereabouts(self, tx: Tx, owner: str) -> str:
        """What helps a person to find an owner's process."""


def open_format(store: Upgradable, migrate: bool) -> int:
    """The ledger's format, which is the latest if `migrate`."""
    began, said = time.monotonic(), False
    while True:
        with suppress(Busy), store.peek() as tx:
            found = migrations.version(tx, store.has_meta)
            if found == migrations.LATEST or not migrate:
                return found
        with suppress(Busy), store.upgrade_turn():
            return _upgrade(store, migrate)
        if not said and time.monotonic() - began > _QUIET_SECONDS:
            said = True
            _say("waiting for another Brake process, which is upgrading the ledger...")
        time.sleep(0.05)


def _upgrade(store: Upgradable, migrate: bool) -> int:
    # First in a read, so that a refusal is quick and holds up none of the older processes' calls.
    with store.read() as tx:
        found = migrations.version(tx, store.has_meta)
        if found == migrations.LATEST or not migrate:
            return found
        _refuse_if_in_use(store, tx)
    with store.migration() as tx:
        _refuse_if_in_use(store, tx)
        if found:
            _say(f"upgrading the ledger from format {found} to {migrations.LATEST}...")
        migrations.apply(tx, store.has_meta, store.keyed)
    return migrations.LATEST


def _refuse_if_in_use(store: Upgradable, tx: Tx) -> None:
    if not migrations.version(tx, store.has_meta):
        return
    dead = store.dead_owners(tx)
    users = []
    for owner, info in owners(tx).items():
        if owner in dead:
            continue
        if info.api_url:
            what = f"the server at {info.api_url}"
        elif sessions := tx.rows("SELECT session FROM keys WHERE owner = ? AND revoked = 0", (owner,)):
            what = f"the session {Scope(SESSION, sessions[0][0])}"
        else:
            what = "a process"
        users.append(f"{what} of an older Brake ({store.whereabouts(tx, owner)})")
    if users:
        raise UpgradeBlocked(users)


def _say(progress: str) -> None:
    print(f"brake: {progress}", file=sys.stderr, flush=True)
