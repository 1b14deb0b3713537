"""Caps and the kill switch, step by step, as a person who follows the manual types them."""

import json
import subprocess
from urllib.parse import urlsplit

import pytest

from tests.support.client import OK, call, get, model_call
from tests.support.fake_provider import Reply
from tests.support.needs import OFFLINE, require
from tests.support.waiting import wait_until

CLAUDE_CODE = {
    "User-Agent": "claude-cli/2.1.358 (external, cli)",
    "X-Claude-Code-Session-Id": "first-session",
}
BUDGET = """
  "budget": {
    "enabled": true,
    "dailyUsd": 50,            // hard daily cap
    "hourlyUsd": 10,           // optional hourly cap (default 10)
    "onBreach": "block",       // "block" | "warn" | "downgrade"
    "alertThresholds": [50, 80, 95],
    "sessionCapUsd": 1.0       // per Claude Code session (X-Claude-Code-Session-Id)
  },
  "downgrade": {
    "enabled": true            // step Opus -> Sonnet -> Haiku as spend approaches the cap
  },
"""
CAP_REACHED = (429, "budget_exceeded")
KILLED = (503, "kill_switch_active")


@pytest.mark.parametrize(("brake", "port"), [("relayplane", 4100), ("brake", 8080)], indirect=["brake"])
def test_from_the_first_cap_to_the_kill_history(usual_ports, brake, provider, port):
    curl_path = require("curl", "install curl")

    def start(**env):
        # The default ports are sure to be free only in the tests' own network namespace.
        server = brake.start(env=env, ports=()) if OFFLINE else brake.start(env=env)
        assert urlsplit(server.url).port == port or not OFFLINE
        return server

    def curl(path, *args):
        url = f"localhost:{urlsplit(server.url).port}{path}"
        command = [curl_path, "--silent", "--show-error", "--fail", url, *args]
        return json.loads(subprocess.run(command, env=brake.env, capture_output=True, check=True).stdout)

    def outcomes():
        return {
            model_call(server.url, shape).but(path=path).send().outcome
            for shape, path in [("messages", "/v1/messages"), ("chat", "/v1/chat/completions")]
        }

    def daily_cap():
        return get(server.url, "/control/budget").json["limit_usd"]

    # One command sets the cap, and a running proxy picks it up.
    server = start()
    brake.ok("cap", "set", "--day", "50")
    budget = json.loads(brake.settings_path.read_text())["budget"]
    assert budget.items() >= {"enabled": True, "dailyUsd": 50, "onBreach": "block"}.items()
    wait_until(lambda: daily_cap() == 50, "the cap to apply")
    assert outcomes() == {OK}

    # A call that would pass the cap is not sent.
    brake.ok("cap", "set", "--day", "0.04")
    wait_until(lambda: daily_cap() == 0.04, "the cap to apply")
    assert outcomes() == {CAP_REACHED}
    assert len(provider.calls) == 2

    # The file can be written by hand, comments included. Each session has its own dollar.
    brake.save_settings("{" + BUDGET + json.dumps(brake.settings)[1:])
    wait_until(lambda: daily_cap() == 50, "the file to be reloaded")
    assert curl("/control/budget")["hourly_limit_usd"] == 10
    provider.script = Reply(output_tokens=16_000)
    in_session = [call(server.url, limit=16_000, headers=CLAUDE_CODE).outcome for _ in range(6)]
    assert in_session == [OK] * 5 + [CAP_REACHED]
    assert 950_000 <= sum(row["costMicros"] for row in brake.calls("--session", "first-session")) <= 1_000_000
    provider.script = Reply()
    assert call(server.url, headers=CLAUDE_CODE | {"X-Claude-Code-Session-Id": "second"}).outcome == OK

    # The environment sets the cap for a single run.
    server.stop()
    server = start(RELAYPLANE_DAILY_CAP_USD="1")
    assert outcomes() == {CAP_REACHED}
    server.stop()
    server = start()
    assert outcomes() == {OK}

    # The kill switch stops everything, and outlives the proxy.
    forwarded = len(provider.calls)
    brake.ok("kill")
    assert outcomes() == {KILLED}
    server.stop()
    server = start()
    assert outcomes() == {KILLED}
    assert len(provider.calls) == forwarded
    brake.ok("resume")
    assert outcomes() == {OK}

    # The same over HTTP.
    assert curl("/control/kill", "-X", "POST", "-d", '{"all":true}')["halted"] is True
    assert outcomes() == {KILLED}
    assert curl("/control/resume", "-X", "POST") == {"halted": False}
    assert outcomes() == {OK}

    # The history has every blocked call and every manual kill.
    events = brake.json("kills", "--last", "7d")["events"]
    assert curl("/control/kills")["events"] == events
    assert [event["reason"] for event in events].count("manual") == 2
    (blocked,) = (event for event in events if event["session_id"] == "first-session")
    assert (blocked["reason"], "claude" in blocked["agent"]) == ("cap_exceeded", True)
    assert blocked["saved_usd"] > 0
    table = brake.ok("kills", "--last", "7d")
    assert all(word in table for word in ("cap_exceeded", "manual", "first-session"))
