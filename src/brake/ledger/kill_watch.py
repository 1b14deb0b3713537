"""Tells a running call, within a tick, that it is killed, that its key is dead or that the ledger is lost."""

import asyncio
import logging
from collections.abc import Callable

from brake.core.errors import BrakeError
from brake.core.scopes import Payer
from brake.ledger.rules import Rules
from brake.ledger.store import LedgerLost, Tx
from brake.ledger.view import TICK_SECONDS, View

log = logging.getLogger("brake")

_Watched = tuple[Payer, str]

_EXPIRY_MS = 400  # A key's expiry changes nothing in the ledger, so keys are checked this often regardless.


class KillWatch:
    def __init__(self, view: View) -> None:
        self._view = view
        self._calls: dict[str, tuple[_Watched, Callable[[BrakeError], None]]] = {}
        self._checked_revision = -1
        self._checked_at = 0

    def __len__(self) -> int:
        return len(self._calls)

    def add(self, call_id: str, payer: Payer, stop: Callable[[BrakeError], None], model: str = "") -> None:
        """`stop` may be called more than once. Add a call again once its model is known."""
        self._calls[call_id] = ((payer, model), stop)

    def discard(self, call_id: str) -> None:
        self._calls.pop(call_id, None)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            try:
                if self._calls:
                    await self._check()
            except LedgerLost as lost:
                for _, stop in list(self._calls.values()):
                    stop(lost)
            except BrakeError:
                pass  # An outage, which the writer reports. Running calls have their holds, and go on.
            except Exception:
                log.exception("The watch for kills failed")

    async def _check(self) -> None:
        calls = dict(self._calls)

        def barred(tx: Tx, rules: Rules) -> dict[_Watched, BrakeError | None]:
            if rules.revision == self._checked_revision and 0 <= tx.now - self._checked_at < _EXPIRY_MS:
                return {}
            distinct = {watched for watched, _ in calls.values()}
            rules.load_keys(tx, {scope for payer, _ in distinct for scope in payer.scopes()})
            found = {
                (payer, model): rules.bar(tx, payer, rules.scopes(payer, model)) for payer, model in distinct
            }
            self._checked_revision, self._checked_at = rules.revision, tx.now
            return found

        if refusals := await self._view.look(barred):
            for call_id, (watched, stop) in calls.items():
                if (refusal := refusals[watched]) and call_id in self._calls:
                    stop(refusal)
