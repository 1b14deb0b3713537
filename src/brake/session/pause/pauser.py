"""Pauses or ends the command when its session is stopped.

A pause goes: calls park, running calls finish, the processes stop, the cause goes away, the processes
continue, clients hang up on calls that they think too old, and the calls that are left are tried again.
A parked call has no hold. From the first parked call to the last step, no call is admitted.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress
from signal import SIGHUP, SIGINT, SIGQUIT, SIGTERM

from brake.core.errors import KINDS, STOPS, BrakeError
from brake.core.on_cap import OnCap
from brake.session import report
from brake.session.child import Child
from brake.session.hosts import Host
from brake.session.pause.ask import Asker
from brake.session.pause.keyboard import Keyboard
from brake.session.pause.standing import Standing
from brake.session.pause.tree import Tree

POLL_SECONDS = 0.5
READ_SECONDS = 1.0
"""For a client to read a reply that was just sent. Stopped before that, it might time out and pay again."""
HANG_UP_SECONDS = 2.0
FINISH_SECONDS = 10.0
"""For running calls, when the run is ending."""
DECLINED_SECONDS = 3.0
"""After a no, calls that follow each other this closely belong to the same turn, and are refused too."""

_PASSING = ("budget_exceeded", "loop_detected", "quota_reached")
_ENDING_SIGNALS = (SIGHUP, SIGINT, SIGQUIT, SIGTERM)


class Pauser:
    def __init__(self, host: Host, mode: OnCap) -> None:
        self.waits = mode != "exit"
        self.holds_command = False
        """A stop of the command is the pauser's doing, and no part of job control."""
        self.tree = Tree()
        self._host = host
        self._standing = Standing(host)
        self._keyboard = Keyboard()
        self._asker = Asker(self._standing, self.tree, enabled=mode == "ask")
        self._declined_until = 0.0
        self._calls = 0
        self._cause: BrakeError | None = None
        self._over: asyncio.Future[bool] | None = None  # During a pause. True if its calls may go again.
        self._ending: BrakeError | None = None
        self._exit_code = 0
        self._news = asyncio.Event()

    @property
    def is_pausing(self) -> bool:
        return self._over is not None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self.unpaused()
        if ending := self._ending:
            raise BrakeError(ending.kind, ending.message, advice=ending.advice, **ending.fields)
        self._calls += 1
        try:
            yield
        finally:
            self._calls -= 1

    async def unpaused(self) -> None:
        while self._over is not None:
            await asyncio.shield(self._over)

    async def park(self, refusal: BrakeError, of_child: bool = False) -> bool:
        if self._ending or not self.waits or refusal.kind not in _PASSING:
            self.note(refusal, of_child)
            return False
        if of_child and not self._standing.binds_parent(refusal):
            return False
        if time.monotonic() < self._declined_until:
            self._declined_until = time.monotonic() + DECLINED_SECONDS
            return False
        if self._over is None:
            self._cause, self._over = refusal, asyncio.get_running_loop().create_future()
            self._news.set()
        return await asyncio.shield(self._over)

    def note(self, refusal: BrakeError, of_child: bool = False) -> None:
        ends = refusal.kind == "killed" or (refusal.kind in STOPS and not self.waits)
        if ends and (not of_child or self._standing.binds_parent(refusal)):
            self._end_with(refusal)

    def signalled(self, number: int) -> None:
        """A stopped command cannot answer a signal, so one that asks it to end ends the run."""
        if self.holds_command and self._cause and number in _ENDING_SIGNALS:
            self._end_with(self._cause, 128 + number)

    async def supervise(self, command: Child) -> int:
        """Returns the session's exit code, once the command has ended."""
        exited = asyncio.create_task(command.wait(self))
        exited.add_done_callback(lambda _: self._news.set())
        try:
            while not (exited.done() or self._ending):
                if self._cause:
                    await self._pause(self._cause, exited)
                else:
                    await self._rest()
                    await self._may_go_on()
        finally:
            self._release(False)
        if self._ending:
            await self._end(exited)
            return self._exit_code
        return exited.result()

    async def _pause(self, cause: BrakeError, exited: "asyncio.Task[int]") -> None:
        def is_moot() -> bool:
            return exited.done() or self._ending is not None

        while self._calls and not is_moot():
            await self._rest(0.05)
        await self._rest(READ_SECONDS)
        if is_moot():
            return
        try:
            await asyncio.to_thread(self._stop)
            await self._standing.record_pause(cause.cause)
            await self._may_go_on()  # For the cause as it is now, which the question shows.
            if not self._asker.can_ask():
                report.say(["", f"brake: paused. {cause.advice}"])
            async with self._asker.asking():
                while not (is_moot() or await self._may_go_on() or self._asker.no):
                    if self.tree.has_stirred():
                        await asyncio.to_thread(self._stop)
                    await self._rest()
            if self._asker.no in ("exit", "interrupt"):
                self._end_with(cause, 128 + SIGINT if self._asker.no == "interrupt" else 0)
        finally:
            self._keyboard.give_back()
            self.tree.resume()
            self.holds_command = False
        await self._standing.record_going_on()
        if is_moot():
            return
        self._asker.redraw()
        if self._asker.no:
            self._declined_until = time.monotonic() + DECLINED_SECONDS
            self._release(False)
            return
        if not self._asker.covered_screen:
            report.say(["brake: going on."])
        await asyncio.sleep(HANG_UP_SECONDS)
        self._release(True)

    def _stop(self) -> None:
        self.holds_command = True
        # While this process has the ledger's write lock, none that it stops can have it.
        embedded = self._host.embedded
        with suppress(BrakeError), embedded.node.store.write() if embedded else nullcontext():
            self.tree.stop()
        self.tree.stop()
        self._keyboard.borrow([each.pid for each in self.tree.members()])

    async def _end(self, exited: "asyncio.Task[int]") -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(FINISH_SECONDS):
                while self._calls and not exited.done():
                    await asyncio.sleep(0.05)
        await asyncio.wait([exited], timeout=READ_SECONDS)
        self.holds_command = True
        await asyncio.to_thread(self.tree.end)
        await exited

    async def _may_go_on(self) -> bool:
        verdict = await self._standing.look()
        if isinstance(verdict, BrakeError):
            self._end_with(verdict)
        return verdict is True

    async def _rest(self, seconds: float = POLL_SECONDS) -> None:
        self._news.clear()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._news.wait(), seconds)

    def _end_with(self, refusal: BrakeError, exit_code: int = 0) -> None:
        if self._ending is None:
            kind = "loop_detected" if refusal.kind == "loop_detected" else "budget_exceeded"
            self._ending, self._exit_code = refusal, exit_code or KINDS[kind].exit_code
            self._news.set()

    def _release(self, again: bool) -> None:
        if self._over is not None:
            self._over.set_result(again)
        self._cause = self._over = None
