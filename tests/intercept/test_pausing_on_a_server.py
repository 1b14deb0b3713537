"""`--on-cap` where the session's wrapper is not the proxy: on a server, and in a child session."""

import signal
from urllib.parse import urlsplit

import pytest

from tests.support import release
from tests.support.client import STANDARD, STANDARD_MICROS
from tests.support.minting import minting_env
from tests.support.pausing import Run
from tests.support.sessions import caller, summary

WAIT = ("--on-cap", "wait")


@pytest.fixture(autouse=True)
def standard_calls(provider):
    provider.script = STANDARD


@pytest.fixture
def server(brake):
    return brake.start()


@pytest.fixture
def env(brake, server):
    return minting_env(brake, server)


def test_a_pause_shows_on_the_server_and_outlasts_its_restart(brake, provider, server, env):
    with Run(brake, *WAIT, "--isolate", "--budget", "0.02", "--", *caller(3), env=env) as run:
        run.wait_for_pause()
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
