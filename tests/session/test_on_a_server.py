"""Sessions that are minted on a running `brake start`."""

import json
import os
import signal
import subprocess

import pytest

from tests.support.client import STANDARD, call, get
from tests.support.sessions import PRINT_ENVIRONMENT, caller, summary
from tests.support.waiting import wait_until


@pytest.fixture
def server(brake, provider):
    provider.script = STANDARD
    return brake.start()


@pytest.fixture
def minter(brake):
    return brake.json("keys", "create", "--name", "minter", "--can-mint-sessions", "--total", "0.04")


@pytest.fixture
def env(brake, server, minter):
    """A user on another account, who has only the minting key and the two addresses."""
    (brake.root / "other").mkdir()
    urls = {"BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url}
    return urls | {"BRAKE_KEY": minter["token"], "HOME": str(brake.root / "other")}


def test_session_spends_from_its_parent_and_is_revoked_at_exit(brake, provider, server, minter, env):
    result = brake.run("session", "--", "sh", "-c", 'echo "$BRAKE_KEY"; "$@"', "sh", *caller(3), env=env)
    key, *statuses = result.stdout.split()
    assert statuses == ["200", "200", "402"]
    assert f"key:{minter['id']} has only $0.04 left" in result.stderr
    assert f"Spend cap reached for key:{minter['id']}" in result.stderr
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros == 30_060
    assert call(server.url, key=key).status == 401


def test_child_has_neither_the_minting_key_nor_a_real_one(brake, minter, env):
    own = {
        "OPENAI_API_KEY": "sk-made-up-own-key",
        "BRAKE_DATABASE_URL": "postgresql://made-up",
        "COPY": minter["token"],
    }
    output = brake.ok("session", "--", *PRINT_ENVIRONMENT, env=env | own)
    assert minter["token"] not in output
    assert "made-up" not in output
    child = json.loads(output)
    assert child["ANTHROPIC_AUTH_TOKEN"] == child["OPENAI_API_KEY"] == child["BRAKE_KEY"]
    assert (child["BRAKE_URL"], child["BRAKE_API_URL"]) == (env["BRAKE_URL"], env["BRAKE_API_URL"])


def test_admin_token_mints_under_a_parent_key_and_draws_a_warning_if_readable(brake, minter, env):
    token = brake.json("init")["adminToken"]
    admin = env | {"BRAKE_KEY": "", "BRAKE_ADMIN_TOKEN": token}
    assert brake.run("session", "--", "true", env=admin).returncode == 2
    result = brake.run("session", "--parent-key", minter["id"], "--", *PRINT_ENVIRONMENT, env=admin)
    assert result.returncode == 0
    assert token not in result.stdout
    assert "admin token" not in result.stderr

    same_user = env | {"HOME": str(brake.home), "XDG_CONFIG_HOME": str(brake.root / "other")}
    warned = brake.run("session", "--", "true", env=same_user)
    assert f"can read the admin token in {brake.home}/.config/brake/config.json" in warned.stderr


def test_day_budget_does_not_change_a_cap_that_exists(brake, env):
    assert "warning" not in brake.run("session", "--day-budget", 1, "--", "true", env=env).stderr
    assert (
        "keeps its day cap of $1.00" in brake.run("session", "--day-budget", 9, "--", "true", env=env).stderr
    )


def test_a_session_that_cannot_be_minted_runs_nothing(brake, server, env):
    plain = brake.json("keys", "create", "--name", "plain")["token"]
    cases = [({"BRAKE_KEY": ""}, 5), ({"BRAKE_KEY": "sb_live_unknown"}, 5), ({"BRAKE_KEY": plain}, 1)]
    for change, code in cases:
        result = brake.run("session", "--", "echo", "ran", env=env | change)
        assert (result.returncode, result.stdout) == (code, ""), result.stderr
    server.stop()
    result = brake.run("session", "--", "echo", "ran", env=env)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"cannot be reached at {server.url}" in result.stderr


def test_key_expires_although_brake_was_killed(brake, server, env):
    command = ("sh", "-c", 'echo "$BRAKE_KEY"; cat')
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = brake.popen("session", "--ttl", "3s", "--", *command, env=env, **pipes)
    key = process.stdout.readline().strip()
    assert key.startswith("sb_live_")
    os.kill(process.pid, signal.SIGKILL)
    wait_until(lambda: get(server.api_url, "/v1/me", {"X-Brake-Key": key}).status == 401, "the key to expire")


def test_summary_says_so_if_the_server_has_gone(brake, server, env):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = brake.popen("session", "--", "sh", "-c", "echo started; cat; exit 6", env=env, **pipes)
    process.stdout.readline()
    server.stop()
    found = summary(process.communicate()[1])
    assert process.returncode == found["exitCode"] == 6
    assert "cannot be reached" in found["revokeError"]
