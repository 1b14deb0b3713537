import asyncio
import os
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
import uvloop
from multidict import CIMultiDict

from brake.core import trust_roots
from brake.core.errors import BrakeError
from brake.providers.auth import UpstreamRequest
from brake.proxy.upstream import Attempt, Upstream, breaker, client, connections
from tests.support.certificates import Authority


@pytest.fixture(autouse=True)
def no_network_settings(monkeypatch):
    """This machine's own proxy and CA variables play no part."""
    named = (*trust_roots.CA_FILE_VARIABLES, trust_roots.CA_FOLDERS_VARIABLE)
    for name in list(os.environ):
        if name in named or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    trust_roots._roots.cache_clear()
    yield
    trust_roots._roots.cache_clear()


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def trusted(authority, monkeypatch):
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(authority.path))
    return authority


@pytest.fixture
def serve():
    """Starts a stand-in, and stops it when the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def clock(monkeypatch):
    """Add to `clock.ahead` to let time pass for the pool and the breaker."""
    fake = SimpleNamespace(ahead=0, monotonic=lambda: time.monotonic() + fake.ahead)
    for module in (breaker, client, connections):
        monkeypatch.setattr(module, "time", fake)
    return fake


class Sender:
    """A real `Upstream`. Its loop stands still between calls, as a busy one would."""

    KEY = "sk-made-up-key"

    def __init__(self, runner):
        self.run = runner.run
        self.provider = SimpleNamespace(id="acme", silence_seconds=30)
        self.upstream = self.run(self._open())

    async def _open(self):
        return Upstream()

    def send(self, base_url, **options):
        """`sent`, and the reply's `status` or the `error` with its `text`."""
        return self.run(self.call(base_url, **options))

    async def call(self, base_url, size=2, method="POST", key=KEY, attempt=None):
        headers = CIMultiDict({"x-api-key": key})
        request = UpstreamRequest(base_url, method, "/v1/paid", [("key", self.KEY)], headers, b"x" * size)
        attempt = attempt or Attempt()
        try:
            with closing(await self.upstream.send(self.provider, request, attempt)) as reply:
                while await self.upstream.read(self.provider, reply):
                    pass
        except BrakeError as error:
            text = f"{error.message} {error.advice}"
            assert self.KEY not in text
            return SimpleNamespace(sent=attempt.sent, status=None, error=error.kind, text=text)
        return SimpleNamespace(sent=attempt.sent, status=reply.status, error=None, text="")

    def cancel_when(self, condition, base_url):
        """Whether a call that is cancelled at that moment was sent."""

        async def cancel():
            attempt = Attempt()
            task = asyncio.create_task(self.call(base_url, attempt=attempt))
            while not condition():
                assert not task.done()
                await asyncio.sleep(0.005)
            task.cancel()
            await asyncio.wait([task])
            assert task.cancelled()
            return attempt.sent

        return self.run(cancel())


@pytest.fixture
def sender():
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        sender = Sender(runner)
        yield sender
        sender.run(sender.upstream.close())
