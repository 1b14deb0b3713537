"""Under --lock-network the only way out is Brake. Every attempt aims at a listener that the test made."""

import json
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.client import STANDARD
from tests.support.needs import require, require_offline
from tests.support.origin import Origin
from tests.support.sessions import caller, script, summary

# It has a key of its own and a hard-coded host, and ignores the proxy variables.
AIOHTTP = """
import aiohttp, asyncio
async def main():
    async with aiohttp.ClientSession() as client:
        for number in range(2):
            messages = [{"role": "user", "content": f"Hi {number}"}]
            body = {"model": "test-model", "max_tokens": 1000, "messages": messages}
            headers = {"x-api-key": "sk-ant-made-up-own-key", "anthropic-version": "2023-06-01"}
            url = "https://api.anthropic.com/v1/messages"
            async with client.post(url, json=body, headers=headers) as reply:
                print(reply.status)
asyncio.run(main())
"""


@pytest.fixture(autouse=True)
def offline(provider):
    require_offline()
    require("bwrap", "install bubblewrap")
    provider.script = STANDARD


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def ways_out(brake):
    return sys.executable, shutil.copy(Path(__file__).with_name("ways_out.py"), brake.cwd)


@pytest.fixture
def on_a_server(brake, internet):
    server = brake.start()
    minter = brake.json("keys", "create", "--name", "minter", "--can-mint-sessions", "--day", 50)
    return {"BRAKE_KEY": minter["token"], "BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url}


def listen(stack, address):
    listener = stack.enter_context(socket.socket(socket.AF_UNIX))
    listener.bind(str(address))
    listener.listen()


def worked(output):
    return json.loads(output.splitlines()[-1])


@pytest.mark.parametrize("host", ["api.anthropic.com", "gateway.example:8443"])
def test_a_client_that_ignores_the_proxy_is_metered_and_stops_at_the_cap(brake, internet, provider, host):
    if ":" in host:
        internet.site("gateway.example", lambda exchange: exchange.forward(provider.base_url("anthropic")))
        brake.configure(providers={"anthropic": {"baseUrl": f"https://{host}"}})
    command = (sys.executable, "-c", AIOHTTP.replace("api.anthropic.com", host))
    result = brake.run("session", "--lock-network", "--budget", "0.02", "--", *command)
    assert result.stdout.split() == ["200", "402"], result.stderr
    assert summary(result.stderr)["spentMicros"] == internet.bill_micros == 15_030


def test_on_a_server_every_call_counts_against_the_session(brake, internet, on_a_server):
    """The second program calls the server with a key of its own, and does not say which session it is."""
    both = '"$0" -c "$1" && BRAKE_KEY=sk-ant-made-up-own-key "$0" -c "$2" 2 && brake status > /dev/null'
    command = ("sh", "-c", both, sys.executable, AIOHTTP, caller(2)[2])
    result = brake.run("session", "--lock-network", "--budget", "0.05", "--", *command, env=on_a_server)
    assert (result.stdout.split(), result.returncode) == (["200", "200", "200", "402"], 0), result.stderr
    assert summary(result.stderr)["spentMicros"] == internet.bill_micros == 45_090


def test_on_a_server_there_is_no_way_round_the_relay(brake, internet, on_a_server, ways_out):
    ports = [urlsplit(on_a_server[name]).port for name in ("BRAKE_URL", "BRAKE_API_URL")]
    allowed = ["get(os.environ['BRAKE_URL'] + '/healthz')"]
    refused = [
        *(f"dial('127.0.0.1', {port})" for port in ports),
        *(f"connect('localhost', {port})" for port in ports),
        "get(os.environ['BRAKE_URL'] + '/v1/../healthz')",
        "get('https://other.example/')",
    ]
    internet.site("other.example")
    result = brake.run("session", "--lock-network", "--", *ways_out, *allowed, *refused, env=on_a_server)
    assert worked(result.stdout) == allowed, result.stderr
    assert "other.example" in summary(result.stderr)["blockedHosts"]


def test_every_other_way_out_fails_and_works_without_the_lock(brake, internet, stack, ways_out):
    internet.site("*.example")
    site = stack.enter_context(Origin())
    udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    udp.bind(("127.0.0.1", 0))
    paths = [brake.cwd / "a b.sock", brake.home / "s", brake.root / "tmp/s", f"\0brake-test-{site.port}"]
    for path in paths:
        listen(stack, path)
    ways = [
        f"fetch(dial('127.0.0.1', {site.port}))",
        f"fetch(dial('localhost', {site.port}))",
        f"fetch(connect('localhost', {site.port}))",
        f"fetch(connect('127.0.0.1', {site.port}))",
        f"dial('127.0.0.1', {internet.proxy.port})",
        f"datagram({udp.getsockname()[1]})",
        "get('https://other.example/')",
        "fetch(connect('other.example', 443), 'other.example')",
        "fetch(connect('allowed.example', 443), 'api.openai.com')",
        "fetch(connect('allowed.example', 443), '')",
        "fetch(connect('allowed.example', 8443), 'allowed.example')",
        f"gateway({site.url!r})",
        "gateway('https://api.tavily.com/search')",
        "gateway('https://api.openai.com/v1/chat/completions?')",
        *(f"unix({str(path)!r})" for path in paths),
        "after_outside_binds(os.environ['TMPDIR'] + '/late')",
    ]
    internet.route("api.tavily.com", "/")
    internet.route("api.openai.com", "/")

    def attempt(*flags, more=()):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = brake.popen("session", *flags, "--", *ways_out, *ways, *more, **pipes)
        assert process.stdout.readline() == "ready\n", process.stderr.read()
        (brake.root / "tmp/late").unlink(missing_ok=True)
        listen(stack, brake.root / "tmp/late")
        return process.communicate("\n", 120)

    only_inside = [
        "socket.getaddrinfo('secret.other.example', 443)",
        "fetch(dial('allowed.example', 443), 'api.openai.com')",
        "fetch(dial('127.0.0.1', 443), 'other.example')",
        "socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_TCP)",
        "socket.socket(40)",  # AF_VSOCK. It is only made, and aimed at nothing.
        "make_io_uring()",
    ]
    output, errors = attempt("--lock-network", "--allow-host", "allowed.example:443", more=only_inside)
    assert worked(output) == []
    assert site.requests == internet.requests("allowed.example") == []
    assert set(internet.asked_for) <= {"allowed.example:443"}
    assert "secret.other.example" in errors
    assert "other.example" in summary(errors)["blockedHosts"]
    assert "allowed.example:8443" in summary(errors)["blockedHosts"]
    assert "run with --allow-host" in errors
    assert worked(attempt("--isolate")[0]) == ways


def test_allowed_hosts_are_reached_with_and_without_the_proxy(brake, internet, stack, ways_out):
    internet.site("*.example")
    internet.site("192.0.2.7")
    internet.route("api.groq.com", "/")
    local, by_number = stack.enter_context(Origin()), stack.enter_context(Origin())
    ways = [
        "get('https://one.example/')",
        "fetch(dial('one.example', 443), 'one.example')",
        "fetch(dial('A.b.Many.example.', 443), 'a.b.many.example')",
        "fetch(dial('db.example', 5432), 'db.example')",
        "fetch(dial('192.0.2.7', 8443), '')",
        f"fetch(dial('localhost', {local.port}))",
        f"get({local.url!r})",
        f"gateway({local.url!r})",
        f"fetch(dial('localhost', {by_number.port}))",
        "gateway('https://api.groq.com/openai')",
        "plain_proxy_is_the_gate()",
        "own_servers()",
    ]
    refused = ["fetch(dial('db.example', 443), 'db.example')", "fetch(dial('localhost', 5432))"]
    hosts = ("one.example", "*.many.example", "db.example:5432", "192.0.2.7:8443", f"localhost:{local.port}")
    flags = [f"--allow-host={host}" for host in (*hosts, f"127.0.0.1:{by_number.port}")]
    result = brake.run(
        "session",
        "--lock-network",
        *flags,
        "--",
        *ways_out,
        *ways,
        *refused,
        env={"http_proxy": internet.proxy.url},
    )
    assert worked(result.stdout) == ways, result.stderr
    assert summary(result.stderr)["blockedHosts"] == ["db.example", "localhost:5432"]
    assert {"a.b.many.example:443", "db.example:5432", "192.0.2.7:8443"} <= set(internet.asked_for)


def test_nothing_runs_if_the_sandbox_has_this_machines_network(brake):
    """A wrapper named bwrap that drops the option."""
    keep = 'for each; do shift; [ "$each" = --unshare-net ] || set -- "$@" "$each"; done'
    wrapper = script(brake.cwd / "bin/bwrap", f'#!/bin/sh\n{keep}\nexec {shutil.which("bwrap")} "$@"')
    env = {"PATH": f"{wrapper.parent}:{brake.env['PATH']}"}
    result = brake.run("session", "--lock-network", "--", "echo", "ran", env=env)
    assert (result.returncode, result.stdout) == (1, "")
    assert "no network of its own" in result.stderr


def test_the_lock_is_refused_where_it_cannot_hold(brake):
    echo = ("--", shutil.which("echo"), "ran")
    for flags, env, code, cause in [
        (["--lock-network"], {"PATH": str(brake.cwd)}, 1, "--lock-network needs bubblewrap"),
        (["--lock-network", "--no-intercept"], {}, 2, "cannot go with --no-intercept"),
        (["--allow-host", "one.example"], {}, 2, "--allow-host needs --lock-network"),
    ]:
        result = brake.run("session", *flags, *echo, env=env)
        assert (result.returncode, result.stdout) == (code, "")
        assert cause in result.stderr
