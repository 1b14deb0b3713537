"""A session with no server: its flags, its child's environment and what it tells the person."""

import json
import os
import subprocess
import sys

import pytest

from brake.core.http_client import fetch
from tests.support.client import get
from tests.support.fake_provider import Reply
from tests.support.harness import PROVIDER_KEYS
from tests.support.sessions import PRINT_ENVIRONMENT, caller, script, summary

REAL = PROVIDER_KEYS["ANTHROPIC_API_KEY"]


def test_summary_is_the_last_line_and_equals_the_bill(brake, provider, session):
    saved = brake.root / "summary.json"
    result = session("--summary-file", saved, "--", *caller(2))
    found = summary(result.stderr)
    assert found == {
        "session": found["session"],
        "keyId": found["keyId"],
        "exitCode": 0,
        "spentMicros": 30_060,
        "spent": "$0.0301",
        "budget": "$5.00",
        "calls": 2,
        "refused": 0,
        "cutReplies": 0,
        "overrunMicros": 0,
        "stoppedBy": None,
        "pausedSeconds": 0,
        "waitedSeconds": 0,
        "unmeteredHosts": [],
        "blockedHosts": [],
    }
    assert provider.bill_micros == 30_060
    assert {call.key for call in provider.calls} == {REAL}
    assert json.loads(saved.read_text()) == {"brakeSession": found}
    assert found["session"] in result.stderr.splitlines()[0]


def test_stop_line_names_the_command_that_raises_the_cap(session):
    result = session("--budget", "$0.02", "--", *caller(2))
    found = summary(result.stderr)
    assert (result.returncode, result.stdout.split()) == (0, ["200", "402"])
    assert (found["refused"], found["stoppedBy"]) == (1, "budget_exceeded")
    assert f"brake: STOP. Spend cap reached for sess:{found['session']} (cap $0.02)." in result.stderr
    assert "--budget" in result.stderr


def test_fail_on_stop_changes_only_a_zero(brake, session):
    assert session("--fail-on-stop", "--", *caller(1)).returncode == 0
    stopped = session("--fail-on-stop", "--budget", 0, "--", *caller(1))
    assert stopped.returncode == summary(stopped.stderr)["exitCode"] == 3
    assert session("--fail-on-stop", "--", *caller(21, "same")).returncode == 4
    failing = ("sh", "-c", '"$@"; exit 9', "sh", *caller(1))
    assert session("--fail-on-stop", "--budget", 0, "--", *failing).returncode == 9


def test_a_reply_cut_by_the_cap_is_reported(provider, session):
    provider.script = Reply(exhaust=True)
    result = session(
        "--fail-on-stop", "--budget", "0.10", "--", *caller(1), env={"MORE": '{"max_tokens": 64000}'}
    )
    assert (result.returncode, summary(result.stderr)["cutReplies"]) == (3, 1)
    assert "1 reply was cut short" in result.stderr


def test_an_overrun_is_reported_and_strict_refuses_the_call(provider, session):
    provider.script = Reply(searches=100)
    search = {
        "MORE": json.dumps({"tools": [{"type": "web_search_20250305", "name": "web_search", "max_uses": 1}]})
    }
    assert session("--strict", "--", *caller(1), env=search).stdout.split() == ["402"]
    assert provider.calls == []
    result = session("--", *caller(1), env=search)
    assert summary(result.stderr)["overrunMicros"] > 0
    assert "more than Brake had held" in result.stderr


def test_a_run_that_made_no_call_says_so(session):
    assert "no call was charged or stopped" in session("--", "true").stderr


def test_day_budget_spans_an_agents_sessions_and_is_announced(session):
    first = session("--agent", "night", "--day-budget", "0.02", "--", *caller(1))
    second = session("--agent", "night", "--", *caller(1))
    other = session("--agent", "noon", "--", *caller(1))
    raised = session("--agent", "night", "--day-budget", 10, "--", *caller(1))
    assert [run.stdout.strip() for run in (first, second, other, raised)] == ["200", "402", "200", "200"]
    assert "agent:night has only $0.00497 left of its day cap" in second.stderr
    assert "has only" not in other.stderr


def test_child_gets_the_session_key_and_no_secret(session):
    secrets = {
        "BRAKE_ADMIN_TOKEN": "sbt_made-up-admin-token",
        "BRAKE_MASTER_KEY": "a made-up master key",
        "TAVILY_API_KEY": "tvly-made-up-real-key",
        "CODEX_API_KEY": "sk-made-up-key-for-codex",
        "MY_HEADER": f"x-api-key: {REAL}",
    }
    result = session("--", *PRINT_ENVIRONMENT, env=secrets | {"UNRELATED": "kept"})
    env = json.loads(result.stdout)
    assert "made-up" not in result.stdout + result.stderr
    assert env["BRAKE_KEY"].startswith("sb_live_")
    for name in ("ANTHROPIC_AUTH_TOKEN", *PROVIDER_KEYS, "TAVILY_API_KEY", "CODEX_API_KEY"):
        assert env[name] == env["BRAKE_KEY"]
    assert env["BRAKE_SESSION"] == summary(result.stderr)["session"]
    assert env["BRAKE_API_URL"] == env["BRAKE_URL"]
    assert env["ANTHROPIC_BASE_URL"] == env["BRAKE_URL"] + "/anthropic"
    assert env["OPENAI_BASE_URL"] == env["BRAKE_URL"] + "/openai/v1"
    assert env["GOOGLE_GEMINI_BASE_URL"] == env["BRAKE_URL"] + "/gemini"
    assert env["UNRELATED"] == "kept"
    assert "ANTHROPIC_API_KEY" in result.stderr
    assert "MY_HEADER" in result.stderr


def test_no_key_is_set_for_a_provider_whose_credential_brake_lacks(brake):
    env = json.loads(brake.ok("session", "--", *PRINT_ENVIRONMENT, env={"OPENAI_API_KEY": "x"}))
    assert {name for name in env if env[name] == env["BRAKE_KEY"]} == {"BRAKE_KEY", "OPENAI_API_KEY"}
    assert env["ANTHROPIC_CUSTOM_HEADERS"] == f"X-Brake-Key: {env['BRAKE_KEY']}"


def test_keep_env_passes_one_real_key(session):
    env = json.loads(session("--keep-env", "ANTHROPIC_API_KEY", "--", *PRINT_ENVIRONMENT).stdout)
    assert env["ANTHROPIC_API_KEY"] == REAL
    assert env["OPENAI_API_KEY"] == env["BRAKE_KEY"]


@pytest.mark.parametrize("variable", ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"])
def test_the_users_base_url_becomes_the_upstream(brake, provider, session, variable):
    brake.configure(providers={})
    result = session("--", *caller(1), env={variable: provider.base_url("anthropic")})
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros == 15_030


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.unforked
def test_real_keys_cannot_be_read_from_the_parent(session):
    result = session("--", "sh", "-c", "cat /proc/$PPID/environ 2>&1")
    assert ("HOME=" if os.geteuid() == 0 else "Permission denied") in result.stdout
    assert "made-up" not in result.stdout


@pytest.mark.parametrize(
    "way_out",
    [
        'brake session --budget 100 -- "$@"',
        'env -i HOME="$HOME" PATH="$PATH" brake session --budget 100 -- "$@"',
        'brake raise "sess:$BRAKE_SESSION" --by 100',
    ],
)
def test_a_command_inside_cannot_get_more_money(provider, session, way_out):
    result = session("--budget", 0, "--", "sh", "-c", way_out, "sh", *caller(1))
    assert result.returncode == 3
    assert "ask the user" in result.stderr.lower()
    assert provider.calls == []


def test_a_command_inside_cannot_lift_a_cap_by_moving_brakes_folders(brake, session):
    brake.ok("cap", "set", "--day", "0")
    script(brake.cwd / "own/brake/settings.json", '{"budget": {"enabled": false}}')
    attempts = """XDG_CONFIG_HOME=$PWD/own BRAKE_API_URL= brake status >/dev/null
        env -u BRAKE_SESSION -u BRAKE_API_URL XDG_DATA_HOME=$PWD/own brake cap set --day 999"""
    assert session("--", "sh", "-c", attempts).returncode == 3
    assert [cap["hard"] for cap in brake.json("status", "--scope", "org")["scopes"]] == [10_000_000, 0]


def test_a_wrapper_around_a_session_is_not_taken_for_one(brake):
    wrapper = ["sh", "-c", '"$@"; exit $?', "brake", "/usr/bin/env", *brake.argv("session", "--", "true")]
    assert subprocess.run(wrapper, env=brake.env, capture_output=True).returncode == 0


def test_a_servers_daily_cap_from_its_environment_covers_sessions_while_it_runs(brake, provider, session):
    server = brake.start(env={"BRAKE_DAILY_CAP_USD": "0"})
    assert "Spend cap reached for org" in session("--", *caller(1)).stderr
    server.stop()
    assert summary(session("--", *caller(1)).stderr)["calls"] == len(provider.calls) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")
def test_a_detached_process_with_a_cleared_environment_is_still_inside(session):
    unmarked = 'env -i HOME="$HOME" PATH="$PATH" brake session -- true'
    result = session(
        "--", "sh", "-c", f"mkfifo go; ( (read _ <go; {unmarked}; echo $?) & ) | (echo >go; cat)"
    )
    assert result.stdout == "3\n"


def test_brake_is_on_the_childs_path_however_it_was_started(brake, session):
    result = session("--", "brake", "status", "--json", env={"PATH": "/usr/bin:/bin"})
    assert f"sess:{summary(result.stderr)['session']}" in result.stdout


def test_nothing_with_the_session_key_is_left_on_disk(brake, session):
    script(brake.root / "bin/claude", '#!/bin/sh\necho "$BRAKE_KEY"')
    key = session("--", brake.root / "bin/claude").stdout.strip()
    assert key.startswith("sb_live_")
    assert [
        path for path in brake.root.rglob("*") if path.is_file() and key.encode() in path.read_bytes()
    ] == []


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("--budget", "5,50"), "ambiguous"),
        (("--day-budget", "-1"), "negative"),
        (("--ttl", "soon"), "duration"),
        (("--ttl", "400d"), "--ttl"),
        (("--agent", "two words"), "--agent"),
        (("--keep-env", "BRAKE_ADMIN_TOKEN"), "BRAKE_ADMIN_TOKEN"),
        (("--summary-file", "missing/summary.json"), "missing/summary.json"),
        (("--bugdet", "1"), "--budget"),
    ],
)
def test_bad_arguments_run_nothing(brake, session, args, cause):
    result = session(*args, "--", "touch", "ran")
    assert result.returncode == 2
    assert cause in result.stderr
    assert not (brake.cwd / "ran").exists()


@pytest.mark.parametrize("typed", ["{}", "OPENAI_API_KEY={}", "OPENAI_API_KEY {}", "{}=="])
def test_a_key_that_is_given_to_keep_env_in_place_of_its_name_is_not_printed(session, typed):
    result = session("--keep-env", typed.format("sk-proj-made-up-0123456789"), "--", "true")
    assert result.returncode == 2
    assert "only the name" in result.stderr
    assert "made-up" not in result.stderr


def test_the_session_key_reads_only_its_own_status_and_kills_no_other_key(brake):
    other = brake.json("keys", "create", "--name", "other")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = brake.popen("session", "--", "sh", "-c", 'echo "$BRAKE_API_URL" "$BRAKE_KEY"; cat', **pipes)
    url, key = process.stdout.readline().split()
    headers = {"X-Brake-Key": key}
    assert get(url, "/v1/me", headers).status == 200
    assert get(url, "/v1/keys", headers).status == 403
    for path in ("/v1/spend?groupBy=key&key=", "/v1/calls?key="):
        assert get(url, path + other["id"], headers).json["items"] == []
    body = json.dumps({"target": f"key:{other['id']}"}).encode()
    assert fetch(url, "POST", "/v1/kill", headers | {"Content-Type": "application/json"}, body).status == 403
    assert brake.json("status")["killed"] == []
