"""A real server inside the test's process, so that its ledger can run on an injected clock."""

import asyncio
import threading
from datetime import datetime
from types import SimpleNamespace

import pytest

from brake.admin.caps import Amount, CapChange, set_caps
from brake.admin.client import cli_actor
from brake.admin.reports import CallsQuery, calls
from brake.admin.status import StatusQuery, status
from brake.ledger import policy
from brake.ledger.owners import OwnerInfo
from brake.ledger.stores.sqlite import SqliteStore
from brake.policy.adoption import adopt
from brake.policy.settings import file
from brake.server.node import Node
from tests.support.client import STANDARD
from tests.support.harness import PROVIDER_KEYS
from tests.support.waiting import wait_until


class InProcess:
    def __init__(self, brake):
        self._brake = brake
        self.clock = SimpleNamespace(now=0)
        self.go_to("2027-01-15T12:00:00Z")
        self.store = SqliteStore(brake.ledger_path, lambda: self.clock.now)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.start()

    def go_to(self, timestamp):
        self.clock.now = int(datetime.fromisoformat(timestamp).timestamp() * 1000)

    def run(self, operation, value):
        return operation(self.node.context(cli_actor()), value)

    def cap(self):
        return next(each for each in self.run(status, StatusQuery()).scopes if each.scope == "org")

    def rows(self):
        wait_until(lambda: self.cap().held == 0, "every hold to end")
        return self.run(calls, CallsQuery(1000)).items

    def start(self):
        self._await(self._start())

    def stop(self):
        self._await(self._stop())

    def close(self):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self.store.close()

    def _await(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        path = self._brake.settings_path
        settings = file.load(path)
        policy.ensure_org(self.store)
        adopt(self.store, path, settings)
        self.node = Node(self.store, path, settings, PROVIDER_KEYS, OwnerInfo("http://in-process"))
        self.node.proxy.on_loopback = True
        self._listener = await self._loop.create_server(
            self.node.http(self.node.proxy.handle), "127.0.0.1", 0
        )
        self.url = f"http://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"

    async def _stop(self):
        self._listener.close()
        await self.node.drain(0)
        await self.node.close()


@pytest.fixture
def server(brake, provider, monkeypatch):
    monkeypatch.setenv("BRAKE_HOME", str(brake.ledger_path.parent))
    provider.script = STANDARD
    running = InProcess(brake)
    yield running
    running.close()


@pytest.fixture
def roomy_cap(server):
    server.run(set_caps, CapChange("org", total=Amount(10_000_000)))
