"""The proxy port by itself, on real sockets and the loop that a session runs."""

import asyncio
import http.client
import os
import random
import socket
import ssl
import threading
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import pytest
import uvloop
from hypothesis import given, settings
from hypothesis import strategies as st

from brake.intercept import request
from brake.intercept.gate import intercepting
from brake.intercept.plan import Plan, paid_patterns
from tests.support.certificates import Authority
from tests.support.company_proxy import CompanyProxy
from tests.support.origin import Origin
from tests.support.sessions import proxy_variables
from tests.support.waiting import PATIENCE_SECONDS, wait_until

LOGIN = f"Proxy-Authorization: Basic {b64encode(b'brake:made-up').decode()}\r\n"
PAID, GRPC = "api.cohere.com", "generativelanguage.googleapis.com"


class Port:
    """A gate on a thread of its own. It stands in for the opener too, and hangs up on what it is given."""

    ca_pem = b""

    def __init__(self, stack):
        self._stack = stack
        self.opened = []
        self.stopped = False

    async def open(self, connection, host, port):
        self.opened.append((host, port))

    async def is_stopped(self):
        if isinstance(self.stopped, Exception):
            raise self.stopped
        return self.stopped

    @contextmanager
    def running(self, plan):
        ready, done, faults = threading.Event(), threading.Event(), []

        async def serve():
            asyncio.get_running_loop().set_exception_handler(lambda _, context: faults.append(context))
            async with intercepting(plan, self, is_stopped=self.is_stopped) as self.gate:
                self.tally = self.gate.tally
                ready.set()
                await asyncio.to_thread(done.wait)

        with ThreadPoolExecutor(1) as thread:
            serving = thread.submit(uvloop.run, serve())
            try:
                assert ready.wait(PATIENCE_SECONDS)
                yield self
            finally:
                done.set()
            serving.result()
        assert faults == []

    def send(self, text):
        client = socket.create_connection(("127.0.0.1", self.gate.port), PATIENCE_SECONDS)
        self._stack.enter_context(client).sendall(text if isinstance(text, bytes) else text.encode())
        return client

    def ask(self, text):
        return to_the_end(self.send(text)).decode()

    def refusal(self, target):
        return self.ask(connect(target))

    def tunnel(self, target):
        client = self.send(connect(target))
        assert client.recv(len(request.ESTABLISHED), socket.MSG_WAITALL) == request.ESTABLISHED
        return client


def connect(target, login=LOGIN):
    return f"CONNECT {target} HTTP/1.1\r\n{login}\r\n"


def to_the_end(connection):
    return b"".join(iter(lambda: connection.recv(1 << 20), b""))


def get(connection):
    connection.sendall(b"GET / HTTP/1.1\r\n\r\n")
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    return reply.read()


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def origin(stack):
    return stack.enter_context(Origin(lambda exchange: exchange.reply(200, exchange.body or b"hello")))


@pytest.fixture
def company(stack, origin):
    return stack.enter_context(CompanyProxy(dict.fromkeys(("example.com", PAID), origin), "p@ss/word"))


@pytest.fixture
def start(stack, company):
    """Behind the company's proxy, so that no name is ever looked up."""

    def started(environ=None, **more):
        variables = proxy_variables(company.url) | (environ or {})
        plan = Plan(["api.openai.com", GRPC], variables, "made-up", **more)
        return stack.enter_context(Port(stack).running(plan))

    return started


@pytest.fixture
def listener(stack):
    listening = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    listening.settimeout(PATIENCE_SECONDS)
    return listening


def address(listener):
    return f"127.0.0.1:{listener.getsockname()[1]}"


def test_nothing_passes_without_the_credential(start, company):
    port = start()
    wrong = f"Basic {b64encode(b'brake:made-u').decode()}"
    logins = ["", *(f"Proxy-Authorization: {each}\r\n" for each in (wrong, "Basic é", "Basic a", "Basic"))]
    for login in [*logins, LOGIN.replace("Basic", "Bearer")]:
        for line in ("CONNECT example.com:443", "CONNECT api.openai.com:443", "GET http://example.com/"):
            answer = port.ask(f"{line} HTTP/1.1\r\n{login}\r\n")
            assert answer.startswith("HTTP/1.1 407 ") and "Proxy-Authenticate: Basic" in answer
    assert (company.requests, port.opened, port.tally.troubles) == ([], [], [])


def test_a_bad_request_is_refused_with_its_cause_and_never_quoted(start, company, monkeypatch):
    port = start()
    targets = ["secret", "secret:0", "secret:65536", "secret:x", "u@secret:443", "*.secret:443", "[secret]:1"]
    post = f"POST http://example.com/secret HTTP/1.1\r\n{LOGIN}"
    lengths = ["Content-Length: -1", "Content-Length: 1\r\nTransfer-Encoding: chunked"]
    cases = {
        "400 brake: A request to the session's proxy did not name a valid HOST:PORT": [
            connect(each) for each in [*targets, "a..secret:443", "sécret:443", ":443"]
        ],
        "was not HTTP/1.1": [
            "CONNECT secret:443\r\n\r\n",
            "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
            connect("example.com:443", "secret\r\n"),
            b"\x16\x03\x01secret",
            b"\x05\x01\x00",
        ],
        "neither a CONNECT nor": ["GET /secret HTTP/1.1\r\n\r\n", "GET ftp://secret/ HTTP/1.1\r\n\r\n"],
        "one clear length": [f"{post}{each}\r\n\r\n" for each in lengths],
        "431 brake": [connect("example.com:443", f"X: {'secret' * 200_000}\r\n")],
    }
    for words, requests in cases.items():
        for each in requests:
            answer = port.ask(each)
            assert words in answer and "--no-intercept" in answer and "secret" not in answer, each[:80]
    assert company.requests == []

    dripping = port.send("")
    for byte in connect("example.com:443").replace("\r", "").encode() + b"GET / HTTP/1.0\r\n\r\n":
        dripping.sendall(bytes([byte]))
    assert to_the_end(dripping).endswith(b"hello")

    monkeypatch.setattr(request, "HEAD_SECONDS", 0.2)
    assert port.ask("") == ""
    wait_until(lambda: port.ask("CONNECT secret").startswith("HTTP/1.1 408 "), "a slow request's refusal")
    assert len(port.tally.troubles) == len(cases) + 1 and "secret" not in repr(port.tally)


@settings(max_examples=200)
@given(st.sampled_from([b"CONNECT ", b"GET http://", b"GET https://[", b""]), st.binary(), st.binary())
def test_any_head_is_a_request_or_a_refusal(beginning, target, header):
    try:
        asked = request.parse(beginning + target + b":1 HTTP/1.1\r\nX:" + header + b"\r\n\r\n")
    except request.Refusal as refusal:
        assert refusal.status == 400
    else:
        assert asked.host.isascii() and asked.host == asked.host.lower() and 0 < asked.port < 65536


def test_a_tunnel_carries_every_byte_both_ways_and_leaves_nothing_open(start, listener):
    port, up, down = start(), *(random.Random(seed).randbytes(20_000_000) for seed in (1, 2))
    before = len(os.listdir("/dev/fd"))
    with (
        port.tunnel(address(listener)) as client,
        listener.accept()[0] as server,
        ThreadPoolExecutor() as pool,
    ):
        sending = pool.submit(lambda: (client.sendall(up), client.shutdown(socket.SHUT_WR)))
        with port.tunnel(address(listener)) as other, listener.accept()[0] as far:  # While that one is full.
            other.sendall(b"x")
            assert far.recv(1) == b"x"
        assert to_the_end(server) == up
        sending.result()
        pool.submit(lambda: (server.sendall(down), server.shutdown(socket.SHUT_WR)))
        assert to_the_end(client) == down
    wait_until(lambda: len(os.listdir("/dev/fd")) <= before, "the sockets to close")
    assert "127.0.0.1" not in repr(port.tally)
    closed = address(listener)
    listener.close()
    assert "502 brake: Cannot reach 127.0.0.1 (connection refused)." in port.refusal(closed)


def test_plain_http_carries_one_request_and_never_the_credential(start, origin, company, listener):
    port = start()
    bodies = {
        "Content-Length: 5": "abcde",
        "Transfer-Encoding: chunked": "2;x=y\r\nab\r\n3\r\ncde\r\n0\r\n\r\n",
        "Expect: 100-continue\r\nContent-Length: 5": "abcde",
    }
    for host in (f"127.0.0.1:{origin.port}", "example.com"):
        for framing, body in bodies.items():
            answer = port.ask(
                f"POST http://{host}/a?b HTTP/1.1\r\nHost: other\r\n{LOGIN}{framing}\r\n\r\n{body}"
            )
            seen = origin.requests.pop()
            assert (seen.path, seen.body, seen.headers["Host"]) == ("/a?b", b"abcde", host)
            assert "Proxy-Authorization" not in seen.headers
            assert "abcde" in answer and "Connection: close" in answer
    assert [seen.path for seen in company.requests] == ["http://example.com/a?b"] * 3

    # This server would keep the connection, and this client sends its next request at once.
    first = f"GET http://{address(listener)}/ HTTP/1.1\r\n{LOGIN}"
    client = port.send(f"{first}\r\n{connect('api.openai.com:443')}")
    with listener.accept()[0] as server:
        server.sendall(b"HTTP/1.1 204 OK\r\nConnection: keep-alive\r\nKeep-Alive: timeout=5\r\n\r\n")
        assert client.recv(1000) == b"HTTP/1.1 204 OK\r\nConnection: close\r\n\r\n"
        client.close()
        expected = f"GET / HTTP/1.1\r\nHost: {address(listener)}\r\nConnection: close\r\n\r\n"
        assert to_the_end(server).decode() == expected

    client = port.send(f"{first}Upgrade: websocket\r\n\r\n")
    with listener.accept()[0] as server:
        assert b"Connection: Upgrade" in server.recv(1000)
        server.sendall(b"HTTP/1.1 101 OK\r\n\r\n")
        assert client.recv(1000) == b"HTTP/1.1 101 OK\r\n\r\n"
        client.sendall(b"frame")
        assert server.recv(1000) == b"frame"

    client = port.send(f"{first}\r\n")
    listener.accept()[0].close()
    assert b"502 brake: 127.0.0.1 gave no HTTP answer." in to_the_end(client)
    assert "403 brake: A call came over plain" in port.ask(
        f"GET http://api.openai.com/ HTTP/1.1\r\n{LOGIN}\r\n"
    )


@pytest.mark.parametrize("stop", [True, OSError("no ledger")])
def test_a_stop_cuts_and_blocks_paid_hosts_alone(start, stop):
    port = start()
    for _ in range(2):
        paid, ordinary = port.tunnel("API.Cohere.com.:443"), port.tunnel("example.com:443")
        assert get(paid) == b"hello"
        port.stopped = stop
        assert paid.recv(1) == b""
        assert f"403 brake: STOP. {PAID} is a paid host" in port.refusal(f"{PAID}:8443")
        assert "403 brake: STOP." in port.ask(f"GET http://{PAID}/ HTTP/1.1\r\n{LOGIN}\r\n")
        assert get(ordinary) == get(port.tunnel("example.com:443")) == b"hello"
        port.stopped = False
    assert (port.tally.unmetered, port.tally.blocked) == ([PAID], [PAID])


def test_strict_passes_only_the_paid_hosts_that_are_named(start, company, origin):
    company.hosts["api.openai.com"] = origin
    port = start(strict=True, unmetered=["api.openai.com"])
    for pattern in paid_patterns():
        host = pattern.replace("*", "x")
        assert f"with --unmetered {host}." in port.refusal(f"{host}:443")
    assert company.requests == []
    assert get(port.tunnel("api.openai.com:443")) == get(port.tunnel("example.com:443")) == b"hello"
    assert (port.tally.unmetered, port.opened) == (["api.openai.com"], [])


def test_grpc_counts_as_paid_and_other_clients_of_its_host_are_opened(start, stack, company, tmp_path):
    authority = Authority(tmp_path)
    company.hosts[GRPC] = stack.enter_context(Origin(tls=authority.server_context(GRPC)))

    def passes(port, host, *protocols):
        context = ssl.create_default_context(cafile=authority.path)
        context.set_alpn_protocols(protocols)
        with suppress(OSError), context.wrap_socket(port.tunnel(f"{host}:443"), server_hostname=host) as tls:
            return get(tls) == b"{}"
        return False

    port, strict = start(), start(strict=True)
    assert not passes(port, GRPC, "h2", "http/1.1") and not passes(port, "api.openai.com", "h2")
    assert port.opened == [(GRPC, 443), ("api.openai.com", 443)]
    assert passes(port, GRPC, "grpc-exp", "h2")
    assert port.tally.unmetered == [GRPC] and "passed uncapped" in port.tally.troubles[0].cause
    port.stopped = True
    assert not passes(port, GRPC, "h2") and not passes(strict, GRPC, "h2")
    assert port.tally.blocked == strict.tally.blocked == [GRPC]
    assert f"--unmetered {GRPC}" in strict.tally.troubles[0].advice
    assert len(company.requests) == 1


def test_the_users_own_proxy_is_named_when_it_is_at_fault(start, company, listener):
    assert "403 brake: The proxy in https_proxy refused" in start().refusal("example.org:443")
    closed = address(listener)
    listener.close()
    causes = {
        f"http://me:secret@{company.address}": "refused the user and password",
        company.address: "asks for a password",
        f"http://me:secret@{closed}": "(connection refused)",
        "socks5://me:secret@127.0.0.1:1": "names a SOCKS proxy",
    }
    for url, cause in causes.items():
        port = start(proxy_variables(url))
        for answer in (
            port.refusal("example.com:443"),
            port.ask(f"GET http://example.com/ HTTP/1.1\r\n{LOGIN}\r\n"),
        ):
            assert answer.startswith("HTTP/1.1 502 ") and cause in answer and "secret" not in answer
        assert [cause in trouble.cause for trouble in port.tally.troubles] == [True, True]


def test_no_proxy_goes_round_the_users_proxy_and_exempts_nothing_from_brake(
    start, company, origin, monkeypatch
):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *more, **named: resolve("127.0.0.1", *more, **named))
    port = start({"NO_PROXY": "example.com, .openai.com,cohere.com"})
    assert (
        get(port.tunnel(f"example.com:{origin.port}"))
        == get(port.tunnel(f"{PAID}:{origin.port}"))
        == b"hello"
    )
    assert to_the_end(port.tunnel("api.openai.com:443")) == b""
    assert (company.requests, port.opened, port.tally.unmetered) == ([], [("api.openai.com", 443)], [PAID])
