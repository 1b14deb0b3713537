import json
import re
import ssl
import subprocess
import urllib.request
from pathlib import Path

import pytest

from tests.support.client import OK, STANDARD_MICROS, call
from tests.support.needs import require

STORED = "sk-ant-api03-made-up-stored-secret"


def test_a_session_counts_against_its_agent_and_its_parent_and_is_summed_up(api):
    parent = api.key(canMintSessions=True, dayMicros=1_000_000)
    session = api.make("/v1/sessions", {"agentId": "bot", "budgetMicros": 20_000}, parent["token"])
    assert [call(api.server.url, key=session["token"]).status for _ in range(2)] == [200, 402]
    scopes = api.send("GET", "/v1/me", secret=session["token"]).json["scopes"]
    expected = [f"sess:{session['sessionId']}", f"key:{parent['id']}", "agent:bot"]
    assert [(each["scope"], each["spent"]) for each in scopes] == [
        (name, STANDARD_MICROS) for name in expected
    ]
    summary = api.send("DELETE", f"/v1/sessions/{session['keyId']}", secret=session["token"]).json
    assert (summary["spentMicros"], summary["calls"], summary["refused"]) == (STANDARD_MICROS, 1, 1)
    assert summary["stoppedBy"]["type"] == "budget_exceeded"
    assert call(api.server.url, key=session["token"]).outcome == (401, "invalid_key")


def test_a_minting_key_cannot_raise_a_day_cap_or_mint_for_another_agent(api):
    parent = api.key(canMintSessions=True, agentId="bot")
    assert "no cap is above it" in parent["warnings"][0]
    budgets = [api.make("/v1/sessions", {"dayBudgetMicros": n}, parent["token"]) for n in (5, 900)]
    assert [(each["agentId"], each["dayBudgetMicros"]) for each in budgets] == [("bot", 5)] * 2
    assert api.send("POST", "/v1/sessions", {"agentId": "other"}, parent["token"]).status == 403


def test_revoking_a_key_ends_its_sessions(api):
    parent = api.key()
    session = api.make("/v1/sessions", {"parentKeyId": parent["id"]})
    assert call(api.server.url, key=session["token"]).outcome == OK
    assert api.send("DELETE", f"/v1/keys/{parent['id']}").json["status"] == "revoked"
    assert call(api.server.url, key=session["token"]).outcome == (401, "invalid_key")
    assert api.send("GET", "/v1/sessions").json["items"] == []


def test_a_stored_credential_is_lent_and_is_never_on_disk_in_the_clear(brake, api, provider):
    stored = brake.json("credentials", "add", "anthropic", input=f"\ufeff{STORED}\r\n")
    key = brake.json("keys", "create", "--name", "k", "--credential", f"anthropic={stored['id']}")
    assert call(api.server.url, key=key["token"]).outcome == OK
    assert provider.calls[0].key == STORED
    assert stored["hint"] == STORED[-4:]
    for path in brake.root.rglob("*"):
        if path.is_file():
            assert STORED.encode() not in path.read_bytes() and key["token"].encode() not in path.read_bytes()
    brake.ok("credentials", "rm", stored["id"])
    refused = call(api.server.url, key=key["token"])
    assert (refused.status, len(provider.calls)) == (400, 1)
    assert "brake credentials add anthropic" in refused.text


def test_lists_are_paged_and_changes_say_who_made_them(brake, api):
    made = {api.key()["id"] for _ in range(5)}
    seen, cursor = [], ""
    while cursor is not None:
        page = api.send("GET", f"/v1/keys?limit=2&cursor={cursor}").json
        seen.append([each["id"] for each in page["items"]])
        cursor = page["nextCursor"]
    assert ([len(ids) for ids in seen], {each for ids in seen for each in ids}) == ([2, 2, 1], made)
    brake.ok("cap", "set", "agent:bot", "--day", "3")
    latest, earlier = api.send("GET", "/v1/events?source=audit&limit=2").json["items"]
    assert (latest["action"], latest["target"], latest["detail"]) == (
        "cap.set",
        "agent:bot",
        {"day": 3_000_000},
    )
    assert (latest["actor"][:4], earlier["actor"][:4], earlier["action"]) == ("cli:", "tok_", "key.create")


def test_commands_give_the_same_answers_through_a_server(brake, api, tmp_path):
    remote = {
        "BRAKE_API_URL": api.server.api_url,
        "BRAKE_ADMIN_TOKEN": api.token,
        "BRAKE_HOME": str(tmp_path / "far"),
    }
    key = brake.json("keys", "create", "--name", "far", "--day", "2", "--expires", "7d", env=remote)
    brake.ok("cap", "set", "--day", "9", env=remote)
    brake.ok("raise", "org", "--by", "1", "--period", "day", env=remote)
    call(api.server.url, key=key["token"])
    brake.ok("kill", "prov:openai", "--reason", "why not", env=remote)
    for command in (
        "status",
        "cap list",
        "keys list",
        "spend --by model",
        "calls",
        "kills",
        "org show",
        "org audit",
    ):
        assert brake.json(*command.split(), env=remote) == brake.json(*command.split()), command
        assert brake.ok(*command.split(), env=remote)
    assert json.loads(brake.settings_path.read_text())["budget"]["dailyUsd"] == 9
    assert not (tmp_path / "far").exists()
    refused = brake.run("resume", env=remote | {"BRAKE_ADMIN_TOKEN": "sbt_wrong"})
    assert (refused.returncode, "admin token" in refused.stderr) == (1, True)


def test_a_server_can_speak_tls(brake, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = [require("openssl", "apt-get install openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    command += ["-subj", "/CN=brake", "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    brake.ok("init")
    server = brake.start("--tls-cert", cert, "--tls-key", key)
    with urllib.request.urlopen(
        f"{server.url}/readyz", context=ssl.create_default_context(cafile=cert)
    ) as reply:
        assert (server.url[:6], reply.status) == ("https:", 200)
    assert (
        brake.json("status", env={"BRAKE_API_URL": server.api_url, "SSL_CERT_FILE": str(cert)})["killed"]
        == []
    )
    assert brake.run("status", env={"BRAKE_API_URL": server.api_url}).returncode == 1
    assert "--tls-key" in brake.run("start", "--tls-cert", cert, "--tls-key", cert).stderr


@pytest.mark.parametrize("saved", [{"note": "mine"}, {"note": "mine", "adminToken": "of another ledger"}])
def test_init_keeps_the_other_fields_of_the_token_file(brake, saved):
    path = Path(re.search(r"saved in (.*)\. An agent", brake.ok("init"))[1])
    path.write_text(json.dumps(saved))
    token = brake.json("init")["adminToken"]
    assert json.loads(path.read_text()) == {"note": "mine", "adminToken": token}
