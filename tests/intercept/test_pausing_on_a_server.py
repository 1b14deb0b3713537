"""`--on-cap` where the session's wrapper is not the proxy: on a server, and in a child session."""

import json
import re
import signal
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.support import release
from tests.support.client import STANDARD, STANDARD_MICROS, call, get, standard
from tests.support.fake_provider import Reply, claude_plan
from tests.support.harness import PROVIDER_KEYS
from tests.support.minting import minting_env
from tests.support.pausing import PAUSED, Run
from tests.support.sessions import caller, summary
from tests.support.waiting import wait_until

WAIT = ("--on-cap", "wait")
LEAK = 'echo "$BRAKE_URL $BRAKE_KEY"; cat'

SUBSCRIBER = """
curl -s -o /dev/null -w '%{http_code}' "$ANTHROPIC_BASE_URL/v1/messages" -H "X-Brake-Key: $BRAKE_KEY" \\
  -H 'Authorization: Bearer sk-ant-oat01-made-up-login' -H 'anthropic-version: 2023-06-01' \\
  --json '{"model": "test-model", "max_tokens": 1000, "messages": [{"role": "user", "content": "Hi"}]}'
"""

AROUND_A_PAUSE = """
import subprocess, sys, httpx
client = httpx.Client(timeout=60, limits=httpx.Limits(keepalive_expiry=None))
print(client.get("https://api.cohere.com/").text, flush=True)
subprocess.run(sys.argv[1:])
print(client.get("https://api.cohere.com/").text)
"""


@pytest.fixture(autouse=True)
def standard_calls(provider):
    provider.script = STANDARD


@pytest.fixture
def server(brake):
    return brake.start()


@pytest.fixture
def env(brake, server):
    return minting_env(brake, server)


def test_a_pause_shows_on_the_server_and_outlasts_its_restart(brake, provider, receiver):
    brake.configure(alerts={"urls": [receiver.url]})
    server = brake.start()
    env = minting_env(brake, server)
    with Run(brake, *WAIT, "--isolate", "--budget", "0.02", "--", *caller(3), env=env) as run:
        run.wait_for_pause()
        assert f"PAUSED: {run.scope}" in brake.ok("status")
        wait_until(lambda: any(post.json["data"].get("paused") for post in receiver.posts), "the alert")
        server.stop(signal.SIGKILL)
        run.raise_by(1)  # In the ledger itself, while no server can tell of it.
        run.wait_for_pause()
        brake.start(ports=("--port", urlsplit(server.url).port, "--api-port", urlsplit(server.api_url).port))
        found = run.finish()
    assert run.stdout.split() == ["200"] * 3
    assert found["spentMicros"] == provider.bill_micros == 3 * STANDARD_MICROS
    assert found["stoppedBy"] is None


def test_exit_and_a_kill_during_a_pause_end_the_run(brake, provider, env):
    forever = ("sh", "-c", 'while :; do "$@"; done', "sh", *caller(1))
    result = brake.run("session", "--on-cap", "exit", "--budget", "0.02", "--", *forever, env=env)
    assert (result.returncode, result.stdout.split()[:2]) == (3, ["200", "402"]), result.stderr
    assert summary(result.stderr)["stoppedBy"] == "budget_exceeded"

    with Run(brake, *WAIT, "--budget", "0.02", "--", *forever, env=env) as run:
        run.wait_for_pause()
        brake.ok("kill", run.scope)
        run.finish(3)
    assert brake.spent_micros() == provider.bill_micros == 2 * STANDARD_MICROS


def test_a_server_cuts_no_reply_short_for_a_session_that_would_pause(brake, provider, env):
    """$0.05 would buy a limit of about 3,000 tokens."""
    env |= {"MORE": json.dumps({"max_tokens": 8000})}
    with Run(brake, *WAIT, "--budget", "0.05", "--", *caller(1), env=env) as run:
        run.wait_for_pause()
        run.raise_by(1)
        run.finish()
    assert [each.limit for each in provider.calls] == [8000]


@pytest.mark.parametrize("flags", [[], ["--quota", "100"]], ids=["plain", "quota"])
def test_a_plans_own_refusal_is_slept_through(brake, provider, env, flags):
    came_at = []

    def script(_):
        came_at.append(time.time())
        full = Reply(status=429, headers=claude_plan(100, resets_in=4, now=came_at[0]))
        return full if len(came_at) == 1 else standard(headers=claude_plan(1))

    provider.script = script
    with Run(brake, *WAIT, *flags, "--", "sh", "-c", SUBSCRIBER, env=env) as run:
        run.finish()
    assert (run.stdout, len(came_at)) == ("200", 2)
    assert came_at[1] >= int(came_at[0]) + 4


def test_a_released_server_cannot_pause_and_says_so(brake, provider, tmp_path):
    older = release.installed_beside(brake, release.unpack(tmp_path))
    env = minting_env(older, older.start())
    for mode in ("wait", "exit"):
        result = brake.run("session", "--on-cap", mode, "--", "echo", "ran", env=env)
        assert (result.returncode, result.stdout) == (1, "")
        assert f"too old for --on-cap {mode}" in result.stderr
    result = brake.run("session", "--on-cap", "ask", "--budget", "0.02", "--", *caller(2), env=env)
    assert (result.returncode, result.stdout.split()) == (0, ["200", "402"])
    assert "At a cap, calls are refused" in result.stderr


def test_a_paid_tunnel_waits_with_the_command(brake, internet):
    internet.site("api.cohere.com", lambda exchange: exchange.reply(200, b"%d" % exchange.client_address[1]))
    command = (sys.executable, "-c", AROUND_A_PAUSE, *caller(2))
    with Run(brake, *WAIT, "--budget", "0.02", "--", *command, env=minting_env(brake, brake.start())) as run:
        run.wait_for_pause()
        run.raise_by(1)
        found = run.finish()
    port_before, *statuses, port_after = run.stdout.split()
    assert (statuses, port_after) == (["200", "200"], port_before)
    assert (found["unmeteredHosts"], found["blockedHosts"]) == (["api.cohere.com"], [])


def test_a_call_whose_client_left_is_dropped_and_the_port_lends_nothing(brake, provider, server, env):
    with Run(brake, *WAIT, "--budget", "0", "--", "sh", "-c", LEAK, env=env, stdin=subprocess.PIPE) as run:
        url, key = wait_until(lambda: run.stdout.endswith("\n") and run.stdout.split(), "the address")
        assert url != server.url
        assert call(url, key="").status == 401
        page = {"Host": "rebound.example", "Sec-Fetch-Site": "same-origin"}
        assert (get(url, "/control/status").status, get(url, "/control/status", page).status) == (200, 403)
        body = json.dumps({"model": "test-model", "max_tokens": 9, "messages": []})
        with closing(HTTPConnection(urlsplit(url).netloc)) as client:
            client.putrequest("POST", "/anthropic/v1/messages")
            client.putheader("Content-Length", str(1 << 30))
            client.endheaders()
            assert client.getresponse().status == 413
        with closing(HTTPConnection(urlsplit(url).netloc)) as client:
            client.request("POST", "/anthropic/v1/messages", body, {"x-api-key": key})
            run.wait_for_pause()
        run.raise_by(1)
        assert call(url, key=key).status == 200
        run.process.stdin.close()
        assert run.finish()["calls"] == provider.billed_calls == 1


@pytest.mark.parametrize("where", ["embedded", "server", "locked-on-a-server"])
def test_only_the_parents_own_budget_pauses_the_parent(brake, provider, where):
    env = PROVIDER_KEYS if where == "embedded" else minting_env(brake, brake.start())
    tasks = 'brake session --budget 0.02 -- "$@"; brake session --budget 1 --on-cap exit -- "$@"'
    flags = (*WAIT, "--budget", "0.04", *(["--lock-network"] if "locked" in where else []))
    with Run(brake, *flags, "--", "sh", "-c", tasks, "sh", *caller(2), env=env) as run:
        run.wait_for_pause()
        assert len(provider.calls) == 2
        run.raise_by(1)
        found = run.finish()
    assert (run.stdout.split(), run.stderr.count(PAUSED)) == (["200", "402", "200", "200"], 1)
    assert found["spentMicros"] == provider.bill_micros == 3 * STANDARD_MICROS


def test_a_child_pauses_at_its_own_budget_and_at_its_parents(brake, provider):
    child = ("brake", "session", *WAIT, "--budget", "0.02", "--", *caller(3))
    with Run(brake, "--budget", "0.04", "--", *child, env=PROVIDER_KEYS) as run:
        for number in (1, 2):
            wait_until(lambda number=number: run.stderr.count(PAUSED) == number, f"pause {number}")
            assert len(provider.calls) == number
            scope = re.findall(r"brake raise (\S+)", run.stderr)[-1]
            assert (scope == run.scope) == (number == 2)
            brake.ok("raise", scope, "--by", 1)
        found = run.finish()
    assert run.stdout.split() == ["200"] * 3
    assert found["spentMicros"] == provider.bill_micros == 3 * STANDARD_MICROS
