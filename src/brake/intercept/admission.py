"""Whether a tunnel may go to a host now: by the session's stop, its lock and `--strict`."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from brake.intercept import hosts
from brake.intercept.plan import Kind, Plan, Sorter
from brake.intercept.request import Refusal
from brake.intercept.tally import Tally

_STOP_POLL_SECONDS = 0.25

StopCheck = Callable[[], Awaitable[bool]]


class Admission:
    """Every refusal is tallied."""

    def __init__(self, plan: Plan, tally: Tally, is_stopped: StopCheck | None, has_ended: bool) -> None:
        self.sorter = Sorter(plan)
        self._plan, self._tally, self._is_stopped, self._has_ended = plan, tally, is_stopped, has_ended
        self._paid: dict[asyncio.Task[object], str] = {}
        self._some_are_open = asyncio.Event()

    async def admit(self, host: str, port: int, paid: bool) -> None:
        """Raises `Refusal` if no tunnel may go there."""
        if paid and self._has_ended:
            cause = f"STOP. {host} is a paid host, and the session that started this program has ended."
            advice = "Start the program again, in a session that is running."
        elif paid and await self._cut_if_stopped():
            cause = f"STOP. {host} is a paid host, and this session is stopped."
            advice = "Do not retry; ask the user."
        elif self._plan.locked and not self.sorter.allows(host, port):
            cause = f"This session's network is locked, and {_shown(host, port)} is not allowed."
            advice = f"The user can allow it with --allow-host {_shown(host, port)}."
        elif paid and self._plan.strict and not self.sorter.unmetered.has(host, port):
            cause = f"{host} is a paid host that Brake cannot meter, and this session is strict."
            advice = f"The user can let it pass, uncapped, with --unmetered {host}."
        else:
            return
        self._note_refusal(host, port, paid)
        raise Refusal(403, cause, advice)

    def reaches(self, host: str, port: int | None) -> bool:
        """Whether the lock lets a host be reached: on any port, if none is given."""
        kind = self.sorter.kind(host, port)
        if kind is Kind.METERED or not self._plan.locked or self.sorter.allows(host, port):
            return True
        self._note_refusal(host, port, kind is Kind.PAID)
        return False

    @contextmanager
    def until_stopped(self, host: str) -> Iterator[None]:
        """Around a paid tunnel. A stop cancels the task that is inside."""
        task = asyncio.current_task()
        if task is None:
            raise RuntimeError("a tunnel needs a task of its own")
        self._paid[task] = host
        self._some_are_open.set()
        try:
            yield
        finally:
            self._paid.pop(task, None)

    async def watch_for_stop(self) -> None:
        """Runs until it is cancelled, and asks only while a paid tunnel is open."""
        while await self._some_are_open.wait():
            await asyncio.sleep(_STOP_POLL_SECONDS)
            if self._paid:
                await self._cut_if_stopped()
            else:
                self._some_are_open.clear()

    async def _cut_if_stopped(self) -> bool:
        try:
            stopped = self._is_stopped is not None and await self._is_stopped()
        except Exception:  # There is no telling, and the watch must outlast the fault.
            stopped = True
        while stopped and self._paid:
            task, host = self._paid.popitem()
            self._tally.block(host)
            task.cancel()
        return stopped

    def _note_refusal(self, host: str, port: int | None, paid: bool) -> None:
        if paid:
            self._tally.block(host)
        else:
            self._tally.lock_out(_shown(host, port))


def _shown(host: str, port: int | None) -> str:
    """As `--allow-host` takes it."""
    return hosts.join(host, None if port in (443, 80) else port)
