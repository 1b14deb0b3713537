"""Starting, stopping, crashing, and a ledger that cannot be written."""

import signal
import socket
import sqlite3
import subprocess
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest

from tests.support.client import OK, OWN_KEY, STANDARD_MICROS, call, finish, model_call, standard
from tests.support.fake_provider import Gate
from tests.support.waiting import wait_until


def held(brake):
    return max(cap["held"] for cap in brake.json("status")["scopes"])


def accepts_connections(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def test_start_prints_its_addresses_its_caps_and_how_to_point_a_client_at_it(brake):
    brake.configure(budget={"dailyUsd": 50})
    log = brake.root / "text.log"
    with log.open("w") as out:
        brake.popen("start", "--port", 0, "--api-port", 0, stdout=out, stderr=subprocess.STDOUT)
    wanted = ("http://127.0.0.1:", "$50.00", "$10.00", "ANTHROPIC_BASE_URL=", "OPENAI_BASE_URL=")
    wait_until(lambda: all(text in log.read_text() for text in wanted), f"{wanted} to be printed")
    url = log.read_text().partition("ANTHROPIC_BASE_URL=")[2].split()[0]
    assert call(url).outcome == OK
    wait_until(lambda: "test-model" in log.read_text(), "the call's log line")


def test_each_call_has_one_log_line(brake):
    brake.configure(budget={"dailyUsd": 0.04})
    server = brake.start()
    replies = [call(server.url, stream=True), call(server.url), call(server.url)]
    assert [response.status for response in replies] == [200, 200, 429]
    server.stop()
    for response in replies:
        assert server.output().count(response.headers["X-Brake-Request-Id"]) == 1
    assert OWN_KEY not in server.output()


@pytest.mark.parametrize("flag", ["--port", "--api-port"])
def test_a_taken_port_is_a_clear_error(brake, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = brake.run("start", "--port", 0, "--api-port", 0, flag, port)
    assert result.returncode == 1
    assert (str(port) in result.stderr, "in use" in result.stderr) == (True, True), result
    assert "Traceback" not in result.stderr


def test_sigterm_lets_running_calls_finish(brake, provider):
    gate = Gate()
    provider.script = lambda seen: standard(pause=gate) if seen.stream else standard(gate=gate)
    server = brake.start()
    running = [model_call(server.url, stream=stream).begin() for stream in (False, True)]
    wait_until(lambda: len(provider.calls) == 2)
    server.process.terminate()
    wait_until(lambda: not accepts_connections(server.url), "the server to stop listening")
    gate.open()
    assert all("end_turn" in finish(connection).text for connection in running)
    assert server.process.wait(30) == 0
    assert [(row["costMicros"], row["estimated"]) for row in brake.calls()] == [(STANDARD_MICROS, False)] * 2


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_spend_survives_a_sudden_stop(brake, how):
    brake.configure(budget={"dailyUsd": 0.05})
    server = brake.start()
    assert [call(server.url).outcome for _ in range(3)] == [OK] * 3
    server.stop(how)
    assert call(brake.start().url).outcome == (429, "budget_exceeded")
    assert brake.spent_micros() == 3 * STANDARD_MICROS


def test_a_call_in_flight_at_a_crash_is_charged_its_hold(brake, provider):
    brake.configure(budget={"dailyUsd": 1})
    provider.script = standard(gate=Gate())
    server = brake.start()
    with closing(model_call(server.url).begin()):
        wait_until(lambda: provider.calls)
        hold = held(brake)
        server.stop(signal.SIGKILL)
    brake.start()
    wait_until(lambda: held(brake) == 0, "the dead server's hold to be charged", timeout=60)
    assert [(row["costMicros"], row["estimated"]) for row in brake.calls()] == [(hold, True)]
    assert hold >= STANDARD_MICROS


def test_a_locked_ledger_refuses_calls_and_loses_nothing(brake, provider):
    brake.configure(budget={"dailyUsd": 0.05})
    server = brake.start()
    gate = Gate()
    provider.script = standard(gate=gate)
    running = model_call(server.url).begin()
    wait_until(lambda: provider.calls)
    with closing(sqlite3.connect(brake.ledger_path, timeout=30)) as ledger:
        ledger.execute("BEGIN IMMEDIATE")
        gate.open()
        refusal = call(server.url)
    assert refusal.outcome == (503, "budget_unavailable")
    assert refusal.headers["x-should-retry"] != "false"
    assert (finish(running).outcome, len(provider.calls)) == (OK, 1)
    assert [call(server.url).status for _ in range(3)] == [200, 200, 429]
    wait_until(
        lambda: brake.spent_micros() == provider.bill_micros == 3 * STANDARD_MICROS, "the totals to agree"
    )


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux can limit another process's file size")
def test_a_full_disk_refuses_calls_and_loses_nothing(brake, provider):
    brake.configure(budget={"dailyUsd": 0.05})
    server = brake.start()
    assert call(server.url).outcome == OK
    process = psutil.Process(server.process.pid)
    soft, hard = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, hard))  # every write to a file fails, the log's too
    assert [call(server.url).outcome for _ in range(2)] == [(503, "budget_unavailable")] * 2
    assert len(provider.calls) == 1
    process.rlimit(psutil.RLIMIT_FSIZE, (soft, hard))
    assert [call(server.url).status for _ in range(3)] == [200, 200, 429]
    assert brake.spent_micros() == provider.bill_micros


def test_a_file_that_is_no_ledger_is_refused_and_left_alone(brake):
    brake.ledger_path.parent.mkdir(parents=True)
    brake.ledger_path.write_text("not a database " * 100)
    result = brake.run("start", "--port", 0, "--api-port", 0)
    assert (result.returncode, "ledger" in result.stderr, "Traceback" in result.stderr) == (1, True, False)
    assert brake.ledger_path.read_text() == "not a database " * 100


def test_a_proxy_that_cannot_be_used_is_refused_at_start_only_if_a_provider_needs_it(brake):
    socks = {"ALL_PROXY": "socks5://127.0.0.1:1"}
    assert call(brake.start(env=socks).url).outcome == OK
    brake.configure(providers={"anthropic": {"baseUrl": "https://api.acme.test"}}, prices={})
    result = brake.run("start", "--port", 0, "--api-port", 0, env=socks)
    assert (result.returncode, "ALL_PROXY names a SOCKS proxy" in result.stderr) == (2, True), result
