"""One descriptor and one profile, from made_up.py, are all that a new provider and a new agent need."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.agents import save
from tests.support.fake_provider import TEST_PRICE, Reply, Usage
from tests.support.needs import require
from tests.support.sessions import PRINT_ENVIRONMENT, script, summary

REAL = "acme-made-up-real-key-0123456789"
KEY = {"ACME_API_KEY": REAL}
LAUNCHER = f"""#!{sys.executable}
import sys
sys.path.append({str(Path(__file__).parents[2])!r})
from tests.session.made_up import run_brake_with_both
run_brake_with_both()
"""
# Makes as many calls as it is told to, and prints their statuses.
WREN = f"""#!{sys.executable}
import json, os, sys, urllib.error, urllib.request
_, option, url, calls = sys.argv
headers = dict([
    ("Authorization", "Bearer " + os.environ["ACME_API_KEY"]), ("Content-Type", "application/json"),
    ("User-Agent", "wren-cli/1.0"), ("X-Wren-Session", "nest"),
])
for number in range(int(calls)):
    body = dict(model="test-model", max_tokens=1000, messages=[dict(role="user", content=str(number))])
    request = urllib.request.Request(url + "/chat/completions", json.dumps(body).encode(), headers)
    try:
        print(urllib.request.urlopen(request).status)
    except urllib.error.HTTPError as error:
        print(error.status)
"""


@pytest.fixture
def brake(brake, provider):
    provider.script = Reply(usage=Usage(input=10, output=1000))
    brake.configure(prices={"acme/test-model": TEST_PRICE})
    brake.command = script(brake.root / "launcher/brake", LAUNCHER)
    wren = script(brake.root / "bin/wren", WREN)
    brake.env["PATH"] += f":{wren.parent}"
    brake.env["FAKE_PROVIDER_URL"] = provider.base_url("local")
    return brake


@pytest.mark.parametrize("command", [("wren", "3"), ("sh", "-c", "wren 3")], ids=["directly", "by a script"])
def test_the_agent_calls_the_provider_until_the_cap_and_gets_its_own_refusal(brake, provider, command):
    result = brake.run("session", "--budget", "0.031", "--", *command, env=KEY)
    assert result.stdout.split() == ["200", "200", "409"], result.stderr
    assert "The session key replaces ACME_API_KEY." in result.stderr
    assert [call.key for call in provider.calls] == [REAL, REAL]
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros == 30_060


def test_any_command_gets_the_providers_variables_and_not_its_key(brake):
    output = brake.ok("session", "--", *PRINT_ENVIRONMENT, env=KEY)
    child = json.loads(output)
    assert child["ACME_BASE_URL"] == f"{child['BRAKE_URL']}/acme/v1"
    assert child["ACME_API_KEY"] == child["BRAKE_KEY"]
    assert REAL not in output


def test_a_gateway_in_the_providers_variable_is_the_upstream(brake, provider):
    gateway = {"ACME_BASE_URL": f"{provider.base_url('openai')}/v1"}
    assert brake.ok("session", "--", "wren", 1, env=KEY | gateway) == "200\n"
    assert [call.provider for call in provider.calls] == ["openai"]


def test_in_the_sandbox_the_agent_keeps_its_state_and_cannot_read_the_key(brake, provider):
    require("bwrap", "install bubblewrap")
    save(brake.home / ".wren/settings.json", {"key": REAL})
    command = "wren 1; cat ~/.wren/settings.json; echo kept > ~/.wren/history"
    result = brake.run("session", "--isolate", "--", "sh", "-c", command, env=KEY)
    assert result.stdout.startswith('200\n{"key": "sb_live_'), result.stderr
    assert (brake.home / ".wren/history").read_text() == "kept\n"
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros == 15_030


def test_doctor_finds_their_keys_logins_and_endpoints(brake):
    settings = save(brake.home / ".wren/settings.json", {"endpoint": "https://a.example", "key": REAL})
    login = save(brake.home / ".wren/login.json", {"access_token": "made-up"})
    dotenv = save(brake.cwd / ".env", "ACME_API_KEY=made-up-0000-1111-2222")
    shown = brake.run("doctor", env={"ACME_BASE_URL": "https://b.example"}).stdout
    assert f"{settings} holds an Acme key on line 1" in shown
    assert f"{dotenv} holds ACME_API_KEY on line 1" in shown
    assert f"{login} holds a login" in shown
    assert f"endpoint in {settings} sends Wren to https://a.example" in shown
    assert "ACME_BASE_URL in the environment sends clients to https://b.example" in shown


def test_a_server_knows_the_agent_and_its_session_by_their_headers(brake, provider):
    server = brake.start()
    wren = [brake.root / "bin/wren", "--endpoint", f"{server.url}/acme/v1", "1"]
    assert subprocess.run(wren, env=brake.env | KEY, capture_output=True, text=True).stdout == "200\n"
    (row,) = brake.calls()
    assert (row["agent"], row["session"], row["provider"]) == ("wren", "nest", "acme")
