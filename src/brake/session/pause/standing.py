"""The pauser's dealings with the ledger or the server, all made as the session's key."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from brake.admin.operation import In, Nothing, Operation, Out
from brake.admin.pauses import PauseRequest, pause_session, unpause_session
from brake.admin.status import me
from brake.core.errors import BrakeError
from brake.core.scopes import Scope
from brake.ledger import messages
from brake.session.hosts import Host

ANSWER_SECONDS = 5.0


class Standing:
    def __init__(self, host: Host) -> None:
        self._host = host
        # A server that hangs must not use up the loop's own threads, which pass signals on.
        self._thread = ThreadPoolExecutor(1, "pauser")

    async def look(self) -> BrakeError | bool:
        """The refusal that ends the run, or else whether it may go on. With no answer, it may not."""
        try:
            now = await self._call(me, Nothing())
        except BrakeError as error:
            return error if error.kind == "invalid_key" else False
        except TimeoutError:
            return False
        return messages.killed(Scope.parse(now.killed[0]), "") if now.killed else not now.stopped

    def binds_parent(self, refusal: BrakeError) -> bool:
        """Whether what refused a child session's call stands in this session's way too."""
        return refusal.fields.get("scope") in {cap.scope for cap in self._host.allowed.scopes}

    async def record_pause(self, waiting_for: str) -> None:
        with suppress(BrakeError, TimeoutError):
            await self._call(pause_session, PauseRequest(waiting_for[:500]))

    async def record_going_on(self) -> None:
        with suppress(BrakeError, TimeoutError):
            await self._call(unpause_session, Nothing())

    async def _call(self, operation: Operation[In, Out], value: In) -> Out:
        async with asyncio.timeout(ANSWER_SECONDS):
            return await asyncio.wrap_future(self._thread.submit(self._host.own.call, operation, value))
