"""A settings file as people save it gives the same caps, and no broken one lifts any."""

import json

import pytest

from tests.support.client import OK, call
from tests.support.waiting import wait_until

CAP_REACHED = (429, "budget_exceeded")
CLEAN = '{\n  "budget": {\n    "dailyUsd": 50,\n    "onBreach": "block"\n  }\n}\n'
OTHER_KEYS = {"config_version": 4, "cache": {"enabled": True}, "routing": {"mode": "auto"}, "enabled": True}
AS_SAVED = {
    "comments": "// mine\n" + CLEAN.replace("50,", "50, /* a day */"),
    "trailing comma": CLEAN.replace('"block"', '"block",'),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "quoted number": CLEAN.replace("50", '"50"'),
    "dollar sign": CLEAN.replace("50", '"$50"'),
    "capital": CLEAN.replace("block", "Block"),
    "another tool's keys": json.dumps(json.loads(CLEAN) | OTHER_KEYS),
}
BROKEN = {
    "cut short": (CLEAN[:30], "line"),
    "misspelt": (CLEAN.replace("dailyUsd", "dialyUsd"), "dialyUsd"),
    "ambiguous": (CLEAN.replace("50", '"5,50"'), "dailyUsd"),
    "negative": (CLEAN.replace("50", "-50"), "dailyUsd"),
    "not a number": (CLEAN.replace("50", "NaN"), "dailyUsd"),
    "given twice": (CLEAN.replace("50,", '50, "dailyUsd": 500,'), "dailyUsd"),
    "unknown mode": (CLEAN.replace("block", "blok"), "onBreach"),
    "not an object": ('{"budget": 50}', "budget"),
}


def daily_cap(brake):
    return next((cap["hard"] for cap in brake.json("status")["scopes"] if cap["period"] == "day"), None)


@pytest.mark.parametrize("kind", AS_SAVED)
def test_a_file_as_people_save_it_gives_the_same_cap(brake, kind):
    brake.save_settings(AS_SAVED[kind])
    assert daily_cap(brake) == 50_000_000


@pytest.mark.parametrize("kind", BROKEN)
def test_a_broken_file_stops_the_start_and_names_the_cause(brake, kind):
    text, cause = BROKEN[kind]
    brake.save_settings(text)
    result = brake.run("start", "--port", 0, "--api-port", 0)
    assert result.returncode in (1, 2)
    assert (cause in result.stderr, brake.settings_path.name in result.stderr) == (True, True), result
    assert "Traceback" not in result.stderr


def test_a_running_server_keeps_the_last_good_settings(brake, provider):
    brake.configure(budget={"dailyUsd": 0})
    server = brake.start()
    for text, cause in (BROKEN["cut short"], BROKEN["misspelt"]):
        brake.save_settings(text)
        wait_until(lambda cause=cause: cause in server.output(), "the server to report the file")
        assert call(server.url).outcome == CAP_REACHED
    brake.configure(budget={"dailyUsd": 1})
    wait_until(lambda: call(server.url).outcome == OK, "the repaired file to apply")
    assert len(provider.calls) == 1


@pytest.mark.parametrize("loss", ["removed", "emptied"])
def test_a_lost_file_lifts_no_cap(brake, loss):
    brake.save_settings(CLEAN)
    assert daily_cap(brake) == 50_000_000
    if loss == "removed":
        brake.settings_path.unlink()
    else:
        brake.save_settings("")
    assert daily_cap(brake) == 50_000_000


def test_the_kill_switch_works_while_the_file_is_broken(brake):
    server = brake.start()
    brake.save_settings("{")
    brake.ok("kill")
    assert call(server.url).outcome == (503, "kill_switch_active")


def test_setting_a_cap_keeps_the_keys_that_brake_does_not_know(brake):
    brake.save_settings(AS_SAVED["another tool's keys"])
    brake.ok("cap", "set", "--day", "7")
    saved = json.loads(brake.settings_path.read_text())
    assert (saved.pop("budget")["dailyUsd"], saved) == (7, OTHER_KEYS)


def test_setting_a_cap_does_not_overwrite_a_file_that_cannot_be_read(brake):
    text, _ = BROKEN["cut short"]
    brake.save_settings(text)
    assert brake.run("cap", "set", "--day", "7").returncode in (1, 2)
    assert brake.settings_path.read_text() == text


@pytest.mark.parametrize("brake", ["relayplane"], indirect=True)
def test_brake_reads_relayplanes_file_when_it_has_none_of_its_own(brake):
    brake.save_settings(CLEAN)
    brake.command = "brake"
    assert daily_cap(brake) == 50_000_000


def test_brake_home_holds_every_file_and_no_other_is_read(brake):
    brake.save_settings(CLEAN)
    brake.env["BRAKE_HOME"] = str(brake.root / "elsewhere")
    assert daily_cap(brake) is None
    brake.ok("init")
    brake.ok("cap", "set", "--day", "7")
    assert {path.name for path in (brake.root / "elsewhere").iterdir()} >= {
        "ledger.db",
        "settings.json",
        "config.json",
    }
    assert not brake.ledger_path.exists()


def test_what_looks_like_a_cap_or_an_upstream_and_is_not_one_is_reported(brake):
    brake.configure(budget={"perDayCapUsd": 5}, providers={"antropic": {"baseUrl": "http://127.0.0.1:1"}})
    warnings = brake.run("status").stderr
    assert "budget.perDayCapUsd" in warnings and "providers.antropic" in warnings


def test_a_built_in_provider_keeps_its_base_url_when_it_is_given_a_format(brake, provider):
    brake.configure(providers={"deepseek": {"format": "openai", "baseUrl": provider.base_url("deepseek")}})
    assert call(brake.start().url, "deepseek").status == 200
