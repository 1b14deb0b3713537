"""What the pauser asks of the ledger or the server: as the session's key, or as its minter for a raise."""

from contextlib import suppress

import msgspec

from brake.admin.caps import TopUp, list_caps, raise_caps
from brake.admin.me import me
from brake.admin.operation import Nothing
from brake.admin.pauses import PauseRequest, pause_session, unpause_session
from brake.admin.session_state import SessionStop
from brake.core.errors import BrakeError
from brake.core.money import micros_down
from brake.core.scopes import Scope
from brake.core.windows import iso, now_ms
from brake.ledger import messages
from brake.session.admin_thread import AdminThread
from brake.session.hosts import Host


class Standing:
    def __init__(self, host: Host) -> None:
        self.stop: SessionStop | None = None
        """What stopped the session at the last look."""
        self._host = host
        self._capped = {cap.scope for cap in host.allowed.scopes}
        self._admin = AdminThread("pauser")

    async def look(self) -> BrakeError | bool:
        """The refusal that ends the run, or else whether it may go on. With no answer, it may not."""
        try:
            now = await self._admin.call(self._host.own, me, Nothing())
        except BrakeError as error:
            return error if error.kind == "invalid_key" else self._unanswered()
        except TimeoutError:
            return self._unanswered()
        self._capped = {cap.scope for cap in now.scopes}
        self.stop = now.session.stop if now.session else None
        if self.stop and self.stop.type == "killed":
            return messages.killed(Scope.of(self.stop.scope), "")
        return self.stop is None

    def _unanswered(self) -> BrakeError | bool:
        """A server may come back, so it is waited for as long as the key lasts."""
        if iso(now_ms()) < self._host.session.expires_at:
            return False
        return messages.invalid_key("has expired")

    async def binds_parent(self, refusal: BrakeError) -> bool:
        """Whether what refused a child session's call stands in this session's way too."""
        await self.look()
        is_ours = self.stop is not None and self.stop.type == refusal.kind == "quota_reached"
        return is_ours or refusal.fields.get("scope") in self._capped

    async def record_pause(self, waiting_for: str) -> None:
        with suppress(BrakeError, TimeoutError):
            await self._admin.call(self._host.own, pause_session, PauseRequest(waiting_for[:500]))

    async def record_going_on(self) -> None:
        with suppress(BrakeError, TimeoutError):
            await self._admin.call(self._host.own, unpause_session, Nothing())

    async def may_raise(self) -> bool:
        """Whether an admin minted the session. A key that can only mint cannot even list the caps."""
        with suppress(BrakeError, TimeoutError):
            await self._admin.call(self._host.minter, list_caps, Nothing())
            return True
        return False

    async def raise_cap(self, stop: SessionStop, amount: int) -> None:
        asked = {"scope": stop.scope, "byMicros": micros_down(amount), "period": stop.period}
        await self._admin.call(self._host.minter, raise_caps, msgspec.convert(asked, TopUp))
