"""The session's proxy port: takes its connections, owns their tasks, and hands them over at the end."""

import asyncio
import socket
from collections.abc import AsyncIterator, Coroutine, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from brake.intercept import hosts, request, sockets, tunnel
from brake.intercept.admission import Admission, StopCheck
from brake.intercept.passage import Opener, Passages
from brake.intercept.plan import Plan
from brake.intercept.tally import Tally

_SETTLE_SECONDS = 1


@asynccontextmanager
async def intercepting(
    plan: Plan, opener: Opener, tally: Tally | None = None, is_stopped: StopCheck | None = None
) -> AsyncIterator["Gate"]:
    """`is_stopped` is asked before each paid tunnel and while one is open, so an idle session never asks."""
    listener = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
    gate = Gate(plan, opener, listener, tally or Tally(), is_stopped)
    try:
        yield gate
    finally:
        await gate.close()


class Gate:
    """With no opener, the session has ended, and every host that bills is refused."""

    def __init__(
        self,
        plan: Plan,
        opener: Opener | None,
        listener: socket.socket,
        tally: Tally,
        is_stopped: StopCheck | None = None,
    ) -> None:
        self.tally = tally
        self.port: int = listener.getsockname()[1]
        self.url = f"http://{request.USER}:{plan.credential}@127.0.0.1:{self.port}"
        self._plan, self._listener = plan, listener
        self._admission = Admission(plan, tally, is_stopped, has_ended=opener is None)
        self._passages = Passages(plan, opener, self._admission, tally, self._start)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._start(self._admission.watch_for_stop())
        listener.setblocking(False)
        self._listening = self._start(self._listen(listener))

    def serve(self, listener: socket.socket) -> None:
        """Takes proxy requests from another listening socket too, which is closed with the gate."""
        listener.setblocking(False)
        self._start(self._listen(listener), listener)

    def accept(self, connection: socket.socket, host: str, port: int) -> None:
        """Takes over a connection that came without a CONNECT."""
        connection.setblocking(False)
        if name := hosts.spelling(host):
            self._start(self._passages.direct(connection, name, port), connection)
        else:
            connection.close()

    def resume(self, client: socket.socket, server: socket.socket) -> None:
        """Takes over a tunnel from another process."""
        self._start(tunnel.carry(client, server), client, server)

    def reaches(self, host: str, port: int | None = None) -> bool:
        """Whether the lock lets a host be reached: on any port, if none is given. A refusal is tallied."""
        name = hosts.spelling(host)
        return name is not None and self._admission.reaches(name, port)

    async def linger(self, folders: Iterable[Path]) -> bool:
        """Hands the port to a lingering process, if anything outlives the session. Call it last.

        If it returns True, that process removes `folders` when it ends.
        """
        from brake.intercept import survivors
        from brake.intercept.handover import Handover

        plan = self._plan
        if plan.locked or not (pids := survivors.find(plan.credential)):
            return False
        await self._settle()
        handover = Handover(
            credential=plan.credential,
            metered=list(plan.metered),
            unmetered=list(plan.unmetered),
            listener=self._listener.fileno(),
            tunnels=[(client.fileno(), server.fileno()) for client, server in self._passages.movable],
            survivors=pids,
            folders=[str(folder.absolute()) for folder in folders],
        )
        try:
            handover.start(plan.environ)
        except OSError as problem:
            cause = f"Programs that the session left running have lost their proxy ({problem.strerror})."
            self.tally.trouble("", cause, "Start them again.")
            return False
        for task in self._tasks:
            task.cancel()  # Two processes must not move the same bytes.
        return True

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._listener.close()

    async def _settle(self) -> None:
        """Leaves new clients in the backlog, and lets those that were taken get as far as their tunnels."""
        self._listening.cancel()
        await asyncio.wait([self._listening])
        with suppress(TimeoutError):
            async with asyncio.timeout(_SETTLE_SECONDS):
                while self._passages.unsettled:
                    await asyncio.sleep(0.01)

    def _start(self, work: Coroutine[Any, Any, None], *owned: socket.socket) -> asyncio.Task[None]:
        async def run() -> None:
            with suppress(OSError, EOFError):  # Either side may hang up at any time.
                await work

        def finish(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            work.close()  # The task may have been cancelled before it began.
            for connection in owned:
                connection.close()

        task = asyncio.create_task(run())
        self._tasks.add(task)
        task.add_done_callback(finish)
        return task

    async def _listen(self, listener: socket.socket) -> None:
        while True:
            try:
                client = listener.accept()[0]
            except BlockingIOError:
                await sockets.readable(listener)
            except OSError:  # Out of descriptors, most likely. The client waits in the backlog.
                await asyncio.sleep(0.1)
            else:
                client.setblocking(False)
                self._start(self._passages.answer(client), client)
