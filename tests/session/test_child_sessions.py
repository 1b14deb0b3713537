"""`brake session` inside a session."""

import shlex

import pytest

from tests.support.needs import require
from tests.support.sessions import caller, summary

CALL_MICROS = 15_030
TWO_CALLS = "0.04"


def child(*args):
    return shlex.join(map(str, ("brake", "session", *args)))


def summaries(stderr):
    return [summary(line) for line in stderr.splitlines() if line.startswith('{"brakeSession"')]


def on_server(brake):
    server = brake.start()
    key = brake.json("keys", "create", "--name", "laptop", "--can-mint-sessions")["token"]
    return {"BRAKE_KEY": key, "BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url}


@pytest.fixture(autouse=True)
def whole_replies(brake):
    brake.configure(fitOutput=False)


@pytest.mark.parametrize(
    ("where", "flags"),
    [("embedded", ()), ("embedded", ("--isolate",)), ("server", ()), ("server", ("--lock-network",))],
)
def test_a_task_has_its_own_budget_inside_the_nights(brake, session, where, flags):
    if flags:
        require("bwrap", "install bubblewrap")
    env = on_server(brake) if where == "server" else {}
    task = child("--budget", TWO_CALLS, "--", "brake", "session", "--budget", 9, "--", *caller(3))
    night = f"{task}; {shlex.join(caller(1))}"
    result = session("--budget", 1, "--fail-on-stop", *flags, "--", "sh", "-c", night, env=env)
    assert (result.stdout.split(), result.returncode) == (["200", "200", "402", "200"], 0), result.stderr
    figures = [(s["spentMicros"], s["calls"], s["refused"], s["stoppedBy"]) for s in summaries(result.stderr)]
    stopped = (2 * CALL_MICROS, 2, 1, "budget_exceeded")
    assert figures == [stopped, stopped, (3 * CALL_MICROS, 3, 1, None)]
    assert brake.spent_micros() == 3 * CALL_MICROS
