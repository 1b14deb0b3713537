"""`brake doctor --prove`."""

import json

from tests.support.client import OK, call
from tests.support.harness import PROVIDER_KEYS


def proof(brake, env=None):
    report = json.loads(brake.run("doctor", "--prove", "--json", env=env).stdout)
    return next(each for each in report["findings"] if each["check"] == "proof")


def caps(brake):
    return [(cap["scope"], cap["period"], cap["hard"]) for cap in brake.json("cap", "list")["items"]]


def test_with_no_server_the_real_ledger_refuses_the_call_and_keeps_no_cap(brake, provider):
    brake.configure(budget={"dailyUsd": 5})
    before = caps(brake)
    shown = brake.ok("doctor", "--prove", env=PROVIDER_KEYS)
    assert "402 budget_exceeded brake: STOP. Spend cap reached for key:key_" in shown
    (stop,) = brake.json("kills")["events"]
    assert (stop["agent"], stop["reason"]) == ("brake-doctor", "cap_exceeded")
    assert [key["status"] for key in brake.json("keys", "list")["items"]] == ["revoked"]
    assert caps(brake) == before
    assert provider.requests == []


def test_a_server_refuses_the_call(brake, provider):
    token = brake.json("init")["adminToken"]
    server = brake.start()
    elsewhere = {"BRAKE_HOME": str(brake.root / "elsewhere"), "BRAKE_URL": server.url}
    assert "another ledger" in proof(brake, elsewhere)["fix"]
    remote = elsewhere | {"BRAKE_API_URL": server.api_url, "BRAKE_ADMIN_TOKEN": token}
    assert "Set BRAKE_URL" in proof(brake, remote | {"BRAKE_URL": ""})["fix"]
    assert proof(brake, remote)["level"] == "ok"
    assert len(brake.json("kills")["events"]) == 1
    assert (caps(brake), provider.requests) == ([], [])
    assert call(server.url).outcome == OK


def test_a_kill_proves_nothing_about_caps(brake):
    brake.ok("kill")
    found = proof(brake)
    assert (found["level"], found["reply"][:10]) == ("problem", "403 killed")


def test_a_call_that_the_cap_lets_through_fails_the_proof_and_still_reaches_no_provider(brake, provider):
    free = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite", "cacheWrite1h"), 0)
    brake.configure(prices={"anthropic/claude-haiku-4-5": free})
    found = proof(brake, PROVIDER_KEYS)
    assert found["level"] == "problem"
    assert "would have been sent" in found["reply"]
    assert provider.requests == []


def test_a_dry_run_asks_no_token_counter_and_costs_nothing(brake, provider):
    brake.configure(budget={"dailyUsd": 0.05})
    server = brake.start()
    dry = {"X-Brake-Dry-Run": "1"}
    assert call(server.url, headers=dry).status == 412
    assert call(server.url, prompt="word " * 20_000, headers=dry).json["type"] == "budget_exceeded"
    assert (provider.requests, brake.spent_micros()) == ([], 0)
    call(server.url, prompt="word " * 20_000)
    assert provider.requests[0].api == "count"
