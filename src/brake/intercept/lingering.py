"""Keeps the proxy port open for processes that outlive their session, such as a dev server.

Their variables still name the port and the trust files. A small process takes over both, with the tunnels
that are open. It has no CA, key or ledger, so it refuses every host that bills. It ends when they have gone.
"""

import asyncio
import json
import os
import shutil
import signal
import socket
import sys
from contextlib import suppress

import psutil

from brake.core import open_files
from brake.intercept import survivors
from brake.intercept.gate import Gate
from brake.intercept.handover import Handover
from brake.intercept.plan import Plan
from brake.intercept.tally import Tally

_POLL_SECONDS = 0.5


async def _serve(given: Handover) -> None:
    plan = Plan(given.metered, os.environ, given.credential, given.unmetered)
    gate = Gate(plan, None, _adopt(given.listener), Tally())
    for client, server in given.tunnels:
        gate.resume(_adopt(client), _adopt(server))
    waiting = asyncio.create_task(_outlast(given.survivors, given.credential))
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, waiting.cancel)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())  # A session blocks these, and its children inherit that.
    await asyncio.wait([waiting])
    await gate.close()


async def _outlast(pids: list[int], credential: str) -> None:
    while True:
        watched = []
        for pid in pids:
            with suppress(psutil.Error):
                watched.append(psutil.Process(pid))
        while any(map(survivors.is_alive, watched)):
            await asyncio.sleep(_POLL_SECONDS)
        # They may have started others. One look can miss a daemon that forks and exits just then.
        if not (pids := survivors.find(credential)):
            await asyncio.sleep(_POLL_SECONDS)
            if not (pids := survivors.find(credential)):
                return


def _adopt(descriptor: int) -> socket.socket:
    adopted = socket.socket(fileno=descriptor)
    adopted.setblocking(False)
    return adopted


def _main() -> None:
    given = Handover(**json.load(sys.stdin))
    open_files.raise_limit()
    try:
        asyncio.run(_serve(given))
    finally:
        for folder in given.folders:
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _main()
