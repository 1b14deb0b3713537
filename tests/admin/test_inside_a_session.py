"""What a local session's key may do on its port, and what commands may do inside the session."""

import json
import subprocess
import sys

import pytest

from brake.admin.registry import OPERATIONS
from tests.support.client import Request, bearer, post
from tests.support.needs import require
from tests.support.sessions import summary

WAIT = "import json, os; print(json.dumps(dict(os.environ)), flush=True); input()"


def test_only_kills_and_pauses_tighten_and_only_gets_read():
    tightening = {each.path for each in OPERATIONS if each.effect == "tightens"}
    assert tightening == {"/v1/kill", "/control/kill", "/v1/me/pause"}
    assert [each.path for each in OPERATIONS if (each.effect == "reads") != (each.method == "GET")] == []


def test_the_key_reads_and_stops_only_its_own_session(brake):
    other = brake.json("keys", "create", "--name", "other")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = brake.popen("session", "--", sys.executable, "-c", WAIT, **pipes)
    env = json.loads(process.stdout.readline())
    url, key = env["BRAKE_API_URL"], bearer(env["BRAKE_KEY"])

    def status(each):
        path = each.path.format(**dict.fromkeys(each.path_fields, other["id"]))
        return Request(url, path, None, key, each.method).send().status

    served = [each for each in OPERATIONS if each.path.startswith("/v1/")]
    reports = {"/v1/spend", "/v1/calls", "/v1/runs", "/v1/runs/{session}"}
    assert {each.path for each in served if status(each) != 403} == {"/v1/me", "/v1/me/pause", *reports}
    assert post(url, "/v1/unkill", None, bearer(brake.json("init")["adminToken"])).status == 403
    assert post(url, "/v1/kill", {"target": f"key:{other['id']}"}, key).status == 403
    own = f"sess:{env['BRAKE_SESSION']}"
    assert post(url, "/v1/kill", {"target": own}, key).json["killed"] == [own]
    assert Request(url, f"/v1/sessions/{env['BRAKE_SESSION']}", None, key, "DELETE").send().status == 200
    process.communicate("\n")


def test_commands_read_and_kill_but_loosen_nothing(brake):
    commands = ["status", "status --scope org", "spend", "calls", "kill", "resume", "cap set --day 1"]
    each_exit_code = "for each; do brake $each >/dev/null; echo $?; done"
    result = brake.run("session", "--", "sh", "-c", each_exit_code, "sh", *commands)
    assert result.stdout.split() == ["0", "0", "0", "0", "0", "3", "3"], result.stderr
    assert brake.json("status")["killed"] == ["org"]
    (kill,) = (event for event in brake.json("org", "audit")["items"] if event["action"] == "kill")
    assert kill["actor"].startswith("key_")


@pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")
def test_in_the_sandbox_commands_have_only_the_keys_rights(brake):
    require("bwrap", "install bubblewrap")
    commands = 'for it in status spend kill "kill sess:$BRAKE_SESSION"; do brake $it >&2 && echo $it; done'
    result = brake.run("session", "--isolate", "--", "sh", "-c", commands)
    own = f"sess:{summary(result.stderr)['session']}"
    assert result.stdout == f"status\nspend\nkill {own}\n", result.stderr
    assert f"It can kill its own session: brake kill {own}" in result.stderr
    assert brake.json("status")["killed"] == [own]
