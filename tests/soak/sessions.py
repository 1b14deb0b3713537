"""Real `brake session` processes that intercept HTTPS, and that pause their commands at their budgets."""

import asyncio
import base64
import json
import ssl
import sys
from contextlib import suppress
from urllib.parse import urlsplit

import psutil

from brake.admin import keys
from tests.soak.caps import Cap, Wallet
from tests.soak.teams import YEAR_SECONDS
from tests.soak.wire import Connection

# The callers use its proxy and its trust file, as its own code would.
_COMMAND = """
import json, os, sys
print(json.dumps({"pid": os.getpid(), **os.environ}), flush=True)
sys.stdin.read()
"""
_END_SECONDS = 20


class LiveSession:
    def __init__(self, fleet, name, budget_micros, env=None):
        self._fleet, self._name, self._budget_micros, self._env = fleet, name, budget_micros, env
        self._ready = asyncio.Event()
        self.wallets = []
        """One for each time that it started. The last is in use."""

    async def run(self):
        options = ("--on-cap", "wait", "--budget", self._budget_micros / 10**6, "--day-budget", 100_000)
        options += ("--ttl", YEAR_SECONDS)
        command = ("session", *options, "--agent", self._name, "--", sys.executable, "-S", "-c", _COMMAND)
        while True:
            process, log = self._fleet.spawn(self._name, command, self._env)
            try:
                while process.poll() is None:
                    if not self._ready.is_set():
                        self._read_environment(log)
                    await asyncio.sleep(0.1)
                if self._ready.is_set():  # One that starts during a fault may fail to.
                    self._fleet.crashes.append(f"{self._name}: {log.read_text()[-600:]}")
            finally:
                self._ready.clear()
                await _end(process)
                self._fleet.note_bugs(log)

    def _read_environment(self, log):
        for line in log.read_text().split("\n")[:-1]:
            if line.startswith('{"pid"'):
                env = json.loads(line)
                self._command, self._proxy = psutil.Process(env["pid"]), urlsplit(env["HTTPS_PROXY"])
                self._trust = ssl.create_default_context(cafile=env["NODE_EXTRA_CA_CERTS"])
                self.budget = Cap(
                    "live session", f"sess:{env['BRAKE_SESSION']}", "total", self._budget_micros
                )
                self.wallets.append(Wallet(f"intercepted, {self._name}", "", (self.budget,)))
                self._ready.set()

    @property
    def is_paused(self):
        with suppress(psutil.NoSuchProcess):
            return self._ready.is_set() and self._command.status() == psutil.STATUS_STOPPED

    async def ready(self):
        await self._ready.wait()

    async def connect(self, host):
        await self.ready()
        wallet, connection = self.wallets[-1], await Connection.to(self._proxy.port)
        credential = base64.b64encode(f"{self._proxy.username}:{self._proxy.password}".encode()).decode()
        await connection.tunnel(host, credential, self._trust)
        return connection, wallet


async def _end(process):
    process.terminate()
    process.stdin.close()
    with suppress(TimeoutError):
        async with asyncio.timeout(_END_SECONDS):
            while process.poll() is None:
                await asyncio.sleep(0.05)
    process.kill()
    process.wait()


def live_sessions(fleet, store, budget_micros):
    """One with a proxy of its own on the ledger, and one that sends its calls to the first node."""
    key = fleet.client(store)(keys.create_key, name="laptop", user="laptop", canMintSessions=True)
    node = fleet.nodes[0]
    server = {
        "BRAKE_URL": f"http://127.0.0.1:{node.port}",
        "BRAKE_API_URL": f"http://127.0.0.1:{node.api_port}",
    }
    return [
        LiveSession(fleet, "embedded", budget_micros),
        LiveSession(fleet, "relayed", budget_micros, server | {"BRAKE_KEY": key.token}),
    ]
