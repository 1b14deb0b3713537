"""The caps of the settings file, and what happens when one is reached."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.accounts import Account
from tests.support.client import OK, STANDARD_MICROS, call, get, in_parallel
from tests.support.waiting import wait_until

CAP_REACHED = (429, "budget_exceeded")
SESSION = {"X-Claude-Code-Session-Id": "one"}


def caps(brake):
    return {
        (cap["scope"], cap["period"]): cap["hard"]
        for cap in brake.json("status")["scopes"]
        if cap["hard"] is not None
    }


@pytest.mark.parametrize("budget", [{}, {"budget": {"enabled": False, "dailyUsd": 1, "sessionCapUsd": 1}}])
def test_with_budgets_off_no_hidden_cap_applies(brake, budget):
    brake.configure(**budget)
    server = brake.start()
    assert {call(server.url, headers=SESSION).outcome for _ in range(100)} == {OK}
    assert (brake.spent_micros(), caps(brake)) == (100 * STANDARD_MICROS, {})


def test_setting_a_cap_shows_every_cap_then_in_force(brake):
    shown = brake.ok("cap", "set", "--day", "50")
    assert all(text in shown for text in ("$50.00", "$10.00", "--hour none"))
    assert caps(brake) == {("org", "day"): 50_000_000, ("org", "hour"): 10_000_000}
    brake.ok("cap", "set", "--hour", "none")
    assert caps(brake) == {("org", "day"): 50_000_000}


@pytest.mark.parametrize(
    ("setting", "period", "longest"), [("dailyUsd", "day", 24), ("hourlyUsd", "hour", 1)]
)
def test_a_refusal_names_the_cap_and_when_it_resets(brake, provider, setting, period, longest):
    brake.configure(budget={"dailyUsd": 50, setting: 0.02})
    server = brake.start()
    assert call(server.url).outcome == OK
    refusal = call(server.url)
    assert (refusal.outcome, refusal.json["scope"], refusal.json["period"]) == (CAP_REACHED, "org", period)
    until_reset = datetime.fromisoformat(refusal.json["resetsAt"]) - datetime.now(UTC)
    assert timedelta(0) < until_reset <= timedelta(hours=longest)
    assert "reset" in refusal.json["error"]["message"].lower()
    assert (refusal.headers["x-should-retry"], refusal.headers["Retry-After"]) == ("false", None)
    assert call(server.url, "responses").outcome == (402, "budget_exceeded")
    assert len(provider.calls) == 1


def test_a_cap_counts_spend_from_before_it_was_set_and_a_new_time_zone_forgets_none(brake):
    server = brake.start()
    assert call(server.url).outcome == OK
    brake.ok("cap", "set", "--day", "0.02")
    wait_until(lambda: get(server.url, "/control/budget").json["limit_usd"] == 0.02)
    assert call(server.url).outcome == CAP_REACHED
    brake.ok("org", "set", "--time-zone", "Asia/Tokyo" if brake.env["TZ"] == "UTC" else "Australia/Darwin")
    assert call(server.url).outcome == CAP_REACHED


@pytest.mark.parametrize(("scope", "period"), [("prov:anthropic", "--month"), ("sess:one", "--total")])
def test_a_cap_on_one_scope_leaves_the_others_alone_and_can_be_removed(brake, scope, period):
    server = brake.start()
    brake.ok("cap", "set", scope, period, "0.02")
    assert [call(server.url, headers=SESSION).outcome for _ in range(2)] == [OK, CAP_REACHED]
    assert call(server.url, "chat").outcome == OK
    assert scope in brake.ok("cap", "list")
    brake.ok("cap", "rm", scope)
    assert call(server.url, headers=SESSION).outcome == OK


def test_the_environments_cap_blocks_and_switches_on_nothing_else(brake):
    brake.configure(budget={"enabled": False, "dailyUsd": 50, "hourlyUsd": 0, "onBreach": "warn"})
    server = brake.start(env={"BRAKE_DAILY_CAP_USD": "0.04"})
    assert [call(server.url).outcome for _ in range(3)] == [OK, OK, CAP_REACHED]


def test_the_environments_cap_replaces_a_lower_one_in_the_file(brake):
    brake.configure(budget={"dailyUsd": 0})
    assert call(brake.start(env={"RELAYPLANE_DAILY_CAP_USD": "50"}).url).outcome == OK


def test_warn_forwards_past_the_cap_with_a_header(brake):
    brake.configure(budget={"dailyUsd": 0.02, "onBreach": "warn"})
    server = brake.start()
    within, _, past = call(server.url), call(server.url), call(server.url, limit=64_000)
    assert (within.outcome, within.headers["X-Brake-Budget-Warning"]) == (OK, None)
    assert (past.outcome, past.headers["X-Brake-Output-Limit"]) == (OK, None)
    assert past.headers["X-Brake-Budget-Warning"]
    assert any(word in brake.ok("status") for word in ("soft", "warn"))


@pytest.mark.parametrize("mode", ["warn", "downgrade"])
def test_session_and_key_caps_block_whatever_the_breach_mode(brake, provider, mode):
    brake.configure(budget={"dailyUsd": 50, "onBreach": mode, "sessionCapUsd": 0})
    server = brake.start()
    assert call(server.url, model="claude-haiku-5-5", headers=SESSION).outcome == CAP_REACHED
    assert Account.create(brake, server, "0").call(model="claude-haiku-5-5").outcome == (
        402,
        "budget_exceeded",
    )
    assert provider.calls == []


def test_each_alert_threshold_fires_once_in_a_window(brake):
    def thresholds(server):
        server.stop()
        return [line["percent"] for line in server.log() if "percent" in line]

    brake.configure(budget={"dailyUsd": 0.155, "alertThresholds": [50, 80, 95]})
    server = brake.start()
    assert in_parallel(lambda _: call(server.url).outcome, range(7)) == [OK] * 7
    wait_until(lambda: any("percent" in line for line in server.log()), "the first alert")
    assert thresholds(server) == [50]
    server = brake.start()
    assert [call(server.url).outcome for _ in range(4)] == [OK, OK, OK, CAP_REACHED]
    wait_until(lambda: any(line.get("percent") == 95 for line in server.log()), "the last alert")
    assert thresholds(server) == [80, 95]


def test_amounts_are_typed_as_people_do(brake):
    for typed, usd in [("$5", 5), ("0.50", 0.5), ("1,000", 1000), ("0", 0)]:
        brake.ok("cap", "set", "--day", typed)
        assert json.loads(brake.settings_path.read_text())["budget"]["dailyUsd"] == usd


def test_a_bad_amount_is_named_and_changes_nothing(brake):
    brake.configure(budget={"dailyUsd": 50})
    before = brake.settings_path.read_bytes()
    for typed in ("5,50", "-1", "NaN", "five"):
        result = brake.run("cap", "set", f"--day={typed}")
        assert (result.returncode, typed in result.stderr) == (2, True), result
    assert brake.settings_path.read_bytes() == before


def test_a_cap_on_a_provider_that_does_not_exist_is_refused(brake):
    result = brake.run("cap", "set", "prov:google-places", "--day", "0")
    assert (result.returncode, "google-maps" in result.stderr) == (2, True)


def test_removing_a_cap_switches_on_no_default(brake):
    assert brake.json("cap", "set", "--day", "none")["items"] == []
