"""Pauses or ends the command when its session is stopped.

A pause goes: calls park, running calls finish, the processes stop, the cause goes away, the processes
continue, clients hang up on calls that they think too old, and the calls that are left are tried again.
"""

import asyncio
import time
from contextlib import nullcontext, suppress
from signal import SIGHUP, SIGINT, SIGQUIT, SIGTERM

from brake.core.errors import BrakeError, stopped_exit_code
from brake.core.on_cap import OnCap
from brake.proxy.ingress import ticker
from brake.session import report
from brake.session.child import Child
from brake.session.hosts import Host
from brake.session.pause import wording
from brake.session.pause.ask import Asker
from brake.session.pause.calls import Calls
from brake.session.pause.keyboard import Keyboard
from brake.session.pause.standing import Standing
from brake.session.pause.tree import Tree
from brake.session.pause.watchdog import last_act

POLL_SECONDS = 0.5
READ_SECONDS = 1.0
"""For a client to read a reply that was just sent. Stopped before that, it might time out and pay again."""
HANG_UP_SECONDS = 2.0
SLOW_HANG_UP_SECONDS = 5.0
"""After a long pause, when clients' timeouts have passed and their memory may have been swapped out."""
LONG_PAUSE_SECONDS = 60.0
FINISH_SECONDS = 10.0
"""For running calls, when the run is ending."""

_TICK_SECONDS = 0.05
_ENDING_SIGNALS = (SIGHUP, SIGINT, SIGQUIT, SIGTERM)


class Pauser:
    def __init__(self, host: Host, mode: OnCap) -> None:
        self._host = host
        self._standing = Standing(host)
        self.tree = Tree(last_act(host))
        self._keyboard = Keyboard()
        self._asker = Asker(self._standing, self.tree, enabled=mode == "ask")
        self._exited: asyncio.Task[int]
        self._signal = 0
        self.calls = Calls(mode != "exit", self._standing.binds_parent)
        self.holds_command = False
        """A stop of the command is the pauser's doing, and no part of job control."""

    async def supervise(self, command: Child) -> int:
        """Returns the session's exit code, once the command has ended."""
        calls = self.calls
        self._exited = asyncio.create_task(command.wait(self))
        self._exited.add_done_callback(lambda _: calls.news.set())
        try:
            while not self._is_over:
                if calls.cause:
                    with ticker.standing_still():
                        await self._pause(calls.cause)
                else:
                    await self._rest()
                    await self._may_go_on()
            await self._may_go_on()  # A kill may be what the command has just died of.
        except Exception:
            self.tree.end()  # The proxy is about to go, and nothing would wait for the command.
            raise
        finally:
            calls.close()
        return await self._end(calls.ending) if calls.ending else self._exited.result()

    def signalled(self, number: int) -> None:
        """A stopped command cannot answer a signal, so one that asks it to end ends the run."""
        if self.holds_command and self.calls.cause and not self.calls.ending and number in _ENDING_SIGNALS:
            self._signal = number
            self.calls.end_with(self.calls.cause)

    @property
    def _is_over(self) -> bool:
        return self._exited.done() or self.calls.ending is not None

    async def _pause(self, cause: BrakeError) -> None:
        while self.calls.under_way and not self._is_over:
            await self._rest(_TICK_SECONDS)
        await self._rest(READ_SECONDS)
        if await self._may_go_on():
            return self.calls.release(again=True)
        if self._is_over:
            return None
        began = time.time()  # Unlike the monotonic clock, this one counts the machine's own sleep.
        try:
            await self._keep_stopped(cause)
        finally:
            self._keyboard.give_back()
            self.tree.resume()
            self.holds_command = False
        await self._standing.record_going_on()
        if not self._is_over:
            await self._wake(is_long=time.time() - began > LONG_PAUSE_SECONDS)

    async def _keep_stopped(self, cause: BrakeError) -> None:
        """Returns when the run may go on, is to end, or was told no."""
        await asyncio.to_thread(self._stop)
        await self._standing.record_pause(cause.cause)
        if not self._asker.can_ask():
            report.say(["", *wording.paused(self._standing.stop, cause)])
        async with self._asker.asking():
            while not (self._is_over or (goes_on := await self._may_go_on()) or self._asker.no):
                if self.tree.has_stirred():
                    await asyncio.to_thread(self._stop)
                await self._rest()
        if self._asker.no == "interrupt":
            self.signalled(SIGINT)
        elif self._asker.no == "exit":
            self.calls.end_with(cause)
        elif not self._is_over and goes_on and not self._asker.covered_screen:
            report.say(["brake: going on."])

    async def _wake(self, is_long: bool) -> None:
        self._asker.redraw()
        if self._asker.no:
            return self.calls.decline()
        await asyncio.sleep(SLOW_HANG_UP_SECONDS if is_long else HANG_UP_SECONDS)
        self.calls.release(again=True)

    def _stop(self) -> None:
        self.holds_command = True
        embedded = self._host.embedded
        try:
            # While this process has the ledger's write lock, none that it stops can have it.
            with suppress(BrakeError), embedded.node.store.write() if embedded else nullcontext():
                self.tree.stop()
            self.tree.stop()  # In case the ledger was out of reach.
        except OSError as problem:
            report.say([wording.not_stopped(problem)])
        self._keyboard.borrow([each.pid for each in self.tree.members()])

    async def _end(self, refusal: BrakeError) -> int:
        with suppress(TimeoutError):
            async with asyncio.timeout(FINISH_SECONDS):
                while self.calls.under_way and not self._exited.done():
                    await asyncio.sleep(_TICK_SECONDS)
        _, still_running = await asyncio.wait([self._exited], timeout=READ_SECONDS)
        self.holds_command = True
        await asyncio.to_thread(self.tree.end)
        await self._exited
        if self._signal:
            return 128 + self._signal
        if still_running:
            report.say(["", wording.ended(refusal)])
        return stopped_exit_code(refusal.kind)

    async def _may_go_on(self) -> bool:
        verdict = await self._standing.look()
        if isinstance(verdict, BrakeError):
            self.calls.end_with(verdict)
        return verdict is True

    async def _rest(self, seconds: float = POLL_SECONDS) -> None:
        """Cut short by news, and when the run is over."""
        if not self._is_over:
            self.calls.news.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self.calls.news.wait(), seconds)
