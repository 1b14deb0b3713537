"""The limits on bodies and on idle connections, scaled down, on real sockets and a stepped clock."""

import asyncio
import gzip
import json
import socketserver
import threading
from contextlib import asynccontextmanager

import psutil
import pytest
from aiohttp import web

from brake.core.errors import BrakeError
from brake.intercept.gate import intercepting
from brake.intercept.plan import Plan
from brake.proxy.ingress import bodies, idle, room, ticker
from brake.proxy.ingress.listener import Listener
from brake.proxy.refusals import of_call
from tests.support.client import Request
from tests.support.waiting import PATIENCE_SECONDS, wait_until

KB = 1024
SMALL, LIMIT = 100 * KB, 1000 * KB


@pytest.fixture(autouse=True)
def scaled_down(monkeypatch):
    """There is room for two small bodies and for three large ones."""
    monkeypatch.setattr(ticker, "TICK_SECONDS", 1e6)
    monkeypatch.setattr(room, "SMALL_BYTES", SMALL)
    monkeypatch.setattr(room, "SMALL_POOL_BYTES", 2 * SMALL)
    monkeypatch.setattr(room, "LARGE_POOL_BYTES", 3 * LIMIT)


class Port:
    """A call to `/park` keeps its body until `go` is set. One to `/stream` lets go of it first."""

    def __init__(self):
        self.go = asyncio.Event()
        self.begun = self.parked = self.held = self.most_held = 0
        self.writers = []
        self.room = room.of_loop(asyncio.get_running_loop())

    async def handle(self, request):
        self.begun += 1
        try:
            size = len(await bodies.read_body(request, LIMIT))
        except BrakeError as error:
            return of_call(error, request.headers, None, is_keyless=False)
        self.held += size
        self.most_held = max(self.most_held, self.held)
        if request.path == "/stream":
            bodies.release(request)
        if request.path != "/":
            self.parked += 1
            await self.go.wait()
        self.held -= size
        return web.Response(headers={"Size": str(size)})

    async def connect(self, data=b"", port=None):
        reader, writer = await asyncio.open_connection("127.0.0.1", port or self.number)
        self.writers.append(writer)
        writer.write(data)
        return reader

    async def post(self, size, path="/", how="plain", withheld=0):
        body, begun = b"x" * size, self.begun
        if how == "gzip":
            body = gzip.compress(body)
        framing = f"Content-Length: {len(body)}" + ("\r\nContent-Encoding: gzip" if how == "gzip" else "")
        if how == "chunked":
            framing, body = "Transfer-Encoding: chunked", b"%x\r\n%s\r\n0\r\n\r\n" % (size, body)
        head = f"POST {path} HTTP/1.1\r\nHost: here\r\n{framing}\r\n\r\n".encode()
        reader = await self.connect(head + body[: len(body) - withheld])
        await until(lambda: self.begun > begun)
        return reader

    def pass_seconds(self, seconds):
        for _ in range(seconds):
            self.room._ticker._tick()
            idle.of_loop(asyncio.get_running_loop())._ticker._tick()


@asynccontextmanager
async def serving():
    port = Port()
    listener = Listener(port.handle, lambda _: None)
    async with asyncio.timeout(PATIENCE_SECONDS):
        server = await asyncio.get_running_loop().create_server(listener, "127.0.0.1", 0)
        port.number = server.sockets[0].getsockname()[1]
        try:
            yield port
        finally:
            port.go.set()
            for writer in port.writers:
                writer.transport.abort()
            server.close()
            await listener.shutdown(0.1)
    assert (port.room._small.free, port.room._large.free) == (2 * SMALL, 3 * LIMIT)


async def until(condition):
    while not condition():
        await asyncio.sleep(0.001)


async def reply(reader):
    return (await reader.readuntil(b"\r\n\r\n")).decode()


async def status(reader):
    return int((await reply(reader)).split()[1])


@pytest.mark.parametrize("how", ["plain", "gzip", "chunked"])
def test_fifteen_large_bodies_take_turns_and_small_ones_pass_them(how):
    async def main():
        async with serving() as port:
            large = [await port.post(LIMIT - KB, "/park", how) for _ in range(4)]
            await until(lambda: port.parked == 3 and port.room._large.waiting)
            assert await status(await port.post(SMALL, how=how)) == 200
            large += [await port.post(LIMIT - KB, "/park", how) for _ in range(11)]
            assert port.parked == 3
            port.go.set()
            for reader in large:
                assert f"Size: {LIMIT - KB}" in await reply(reader)
            assert port.most_held <= 3 * LIMIT + SMALL

    asyncio.run(main())


def test_with_no_room_a_call_gets_a_retryable_refusal_and_parked_calls_stay(monkeypatch):
    monkeypatch.setattr(room, "MOST_SMALL_WAITING", 1)

    async def main():
        async with serving() as port:
            kept = [await port.post(SMALL, path) for path in ("/stream", "/stream", "/park", "/park")]
            await until(lambda: port.parked == 4)
            larger, smaller = await port.post(SMALL), await port.post(SMALL // 2)
            refusal = await reply(larger)
            assert " 503 " in refusal and "Retry-After: 2" in refusal
            assert await status(await port.post(room.UNCOUNTED_BYTES)) == 200
            port.pass_seconds(room.WAIT_SECONDS + 1)
            assert await status(smaller) == 503
            port.pass_seconds(idle.IDLE_SECONDS + 1)
            port.go.set()
            assert [await status(reader) for reader in kept] == [200] * 4

    asyncio.run(main())


def test_a_stalled_body_gives_way_at_once_and_otherwise_after_a_minute():
    async def main():
        async with serving() as port:
            stalled = [await port.post(SMALL, withheld=SMALL - 1) for _ in range(2)]
            unwanted = await port.post(LIMIT, withheld=LIMIT - 1)
            waiting = await port.post(SMALL)
            port.pass_seconds(idle.GRACE_SECONDS + 1)
            assert [await status(reader) for reader in (*stalled, waiting)] == [408, 408, 200]
            assert len(port.room._arriving) == 1
            port.pass_seconds(room.STALL_SECONDS)
            assert await status(unwanted) == 408

    asyncio.run(main())


def test_nothing_runs_out_during_a_pause():
    async def main():
        async with serving() as port:
            half_a_head = await port.connect(b"GET / HTTP/1.1\r\n")
            half_a_body = await port.post(SMALL, withheld=1)
            with ticker.standing_still():
                port.pass_seconds(idle.IDLE_SECONDS + 1)
            port.writers[0].write(b"Host: here\r\n\r\n")
            port.writers[1].write(b"x")
            assert (await status(half_a_head), await status(half_a_body)) == (200, 200)

    asyncio.run(main())


def test_idle_and_half_sent_connections_are_closed():
    async def main():
        async with serving() as port:
            silent, half_sent = await port.connect(), await port.connect(b"POST / HT")
            begun_again, kept = await port.post(1), await port.post(1)
            assert (await status(begun_again), await status(kept)) == (200, 200)
            port.writers[2].write(b"POST / HT")
            listed = idle.of_loop(asyncio.get_running_loop())
            await until(lambda: len(listed._heads) == 3)
            port.pass_seconds(idle.HEAD_SECONDS + 1)
            assert [await reader.read() for reader in (silent, half_sent, begun_again)] == [b""] * 3
            assert len(listed._kept) == 1
            port.pass_seconds(idle.IDLE_SECONDS)
            assert await kept.read() == b""

    asyncio.run(main())


def test_of_too_many_silent_connections_the_oldest_go_on_the_gate_too(monkeypatch):
    monkeypatch.setattr(idle, "MOST_CONNECTIONS", 1)

    async def main():
        async with serving() as port, intercepting(Plan([], {}), None) as gate:
            listed, readers = idle.of_loop(asyncio.get_running_loop()), []
            for number in (gate.port, port.number, port.number):
                readers.append(await port.connect(port=number))
                await until(lambda: len(listed._heads) == len(readers))
            port.pass_seconds(idle.GRACE_SECONDS)
            assert len(listed._heads) == 3
            port.pass_seconds(1)
            assert (await readers[0].read(), await readers[1].read()) == (b"", b"")
            port.writers[2].write(b"GET / HTTP/1.1\r\nHost: here\r\n\r\n")
            assert await status(readers[2]) == 200

    asyncio.run(main())


@pytest.fixture
def hanging_up():
    """The port of a provider that closes each connection at once."""
    with socketserver.TCPServer(("127.0.0.1", 0), socketserver.BaseRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server.server_address[1]
        server.shutdown()


def test_a_refused_call_leaves_no_body_in_memory(brake, hanging_up):
    size = 34_000_000  # So large that the allocator returns it to the system.
    brake.configure(providers={"anthropic": {"baseUrl": f"http://127.0.0.1:{hanging_up}"}})
    server = brake.start()
    poor, rich = (
        brake.json("keys", "create", "--name", cap, "--total", cap)["token"] for cap in ("0.01", "1000")
    )
    asked = {"model": "test-model", "max_tokens": 10, "messages": [{"role": "user", "content": "x" * size}]}
    body, memory = json.dumps(asked).encode(), psutil.Process(server.process.pid).memory_info
    before = memory().rss
    for key, sent, kind in (
        (poor, body, "budget_unavailable"),  # Near its cap, so the provider is asked for a count.
        (poor, body[:-1], "invalid_request"),
        (rich, body, "upstream_unavailable"),
    ):
        headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
        assert Request(server.url, "/v1/messages", sent, headers).send().json["type"] == kind
        wait_until(lambda: memory().rss < before + size, f"the body of the {kind} call to be freed")


def test_of_half_sent_heads_that_are_too_large_together_the_largest_goes(monkeypatch):
    monkeypatch.setattr(idle, "ALL_HEADS_BYTES", 50 * KB)

    async def main():
        async with serving() as port:
            listed, start = idle.of_loop(asyncio.get_running_loop()), b"GET / HTTP/1.1\r\nHost: here\r\nA: "
            largest = await port.post(1)
            assert await status(largest) == 200
            port.writers[0].write(start + b"x" * 40 * KB)
            await until(lambda: listed._all_head_bytes > 40 * KB)
            smaller = await port.connect(start + b"x" * 20 * KB)
            assert await largest.read() == b""
            port.writers[1].write(b"\r\n\r\n")
            assert await status(smaller) == 200
            assert listed._all_head_bytes == 0

    asyncio.run(main())


def test_a_body_is_not_counted_as_a_head_even_after_its_refusal(monkeypatch):
    monkeypatch.setattr(idle, "ALL_HEADS_BYTES", KB)

    async def main():
        async with serving() as port:
            assert await status(await port.post(LIMIT)) == 200
            refused = await port.post(2 * LIMIT, withheld=2 * LIMIT)
            assert await status(refused) == 413
            port.writers[1].write(b"x" * 2 * LIMIT + b"GET / HTTP/1.1\r\nHost: here\r\n\r\n")
            await refused.readuntil(b"HTTP/1.1 200")

    asyncio.run(main())
