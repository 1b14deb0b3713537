"""`brake webhooks`, /v1/webhooks, and alerts from commands and sessions."""

import json

import pytest

from tests.support.certificates import Authority
from tests.support.client import OK, Request, bearer, call, get, post
from tests.support.origin import Origin
from tests.support.receiver import TOKEN
from tests.support.sessions import caller, summary
from tests.support.waiting import wait_until


def test_a_kill_with_no_server_sends_signed_json_and_stores_no_secret(brake, receiver):
    hook = brake.json("webhooks", "add", "--name", "ops", input=f"\ufeff{receiver.url}\r\n")
    brake.ok("kill", "agent:claude", "--reason", "ask @here")
    (sent,) = receiver.posts
    assert sent.path == f"/hook/{TOKEN}"
    assert sent.is_signed_with(hook["secret"])
    assert list(sent.json) == ["id", "type", "title", "text", "data", "actions"]
    assert sent.json["title"] == "The kill switch is on for agent:claude"
    assert sent.json["data"]["reason"] == "ask @here"
    assert "@here" not in sent.json["text"]
    assert sent.json["actions"] == [
        {"action": "resume", "label": "Resume", "command": "brake resume agent:claude", "url": None}
    ]
    (delivery,) = brake.json("webhooks", "deliveries", hook["id"])["items"]
    assert (delivery["alertId"], delivery["ok"], delivery["httpStatus"]) == (sent.json["id"], True, 200)
    stored = b"".join(path.read_bytes() for path in brake.ledger_path.parent.glob("ledger.db*"))
    shown = stored.decode(errors="replace") + brake.ok("webhooks", "list")
    assert TOKEN not in shown
    assert hook["secret"] not in shown


def test_a_url_in_the_settings_has_a_secret_to_look_up_and_can_be_tried(alerting, receiver):
    (hook,) = alerting.json("webhooks", "list")["items"]
    alerting.ok("webhooks", "test", hook["id"])
    assert receiver.wait_for("test").is_signed_with(alerting.ok("webhooks", "secret", hook["id"]).strip())
    receiver.status = 307
    failed = alerting.run("webhooks", "test", hook["id"])
    assert (failed.returncode, len(receiver.posts)) == (1, 2)
    assert "answered 307, and redirects are not followed" in failed.stderr
    assert "Remove it from the settings file" in alerting.run("webhooks", "rm", hook["id"]).stderr
    assert alerting.run("webhooks", "secret", hook["id"], env={"BRAKE_SESSION": "sess_a"}).returncode == 3


def test_a_kill_succeeds_and_says_so_when_its_alert_fails(alerting, receiver):
    receiver.status = 500
    killed = alerting.run("kill", "--json")
    assert (killed.returncode, json.loads(killed.stdout)["killed"]) == (0, ["org"])
    assert "An alert has not reached url_" in killed.stderr
    assert TOKEN not in killed.stderr
    last = alerting.json("webhooks", "list")["items"][0]["lastDelivery"]
    assert (last["ok"], last["httpStatus"], last["attempt"]) == (False, 500, 1)
    assert last["nextAttemptAt"] > last["at"]


def test_the_api_filters_events_refuses_bad_input_and_sends_messages(brake, receiver):
    admin = bearer(brake.json("init")["adminToken"])
    server = brake.start()

    def add(**body):
        return post(server.api_url, "/v1/webhooks", body, admin)

    for url in (TOKEN, f"nothing://{TOKEN}", f"http:///{TOKEN}", f"https://a:b/{TOKEN}", "http://a/\n\0b"):
        refused = add(url=url)
        assert (refused.status, refused.json["field"]) == (400, "url")
        assert TOKEN not in refused.text
    assert add(url=receiver.url, events=["everything"]).status == 400
    assert add(url=receiver.url, preset="slack").json["field"] == "preset"
    assert post(server.api_url, "/v1/webhooks", {"url": receiver.url}).status == 401

    loops = add(url=receiver.url, events=["loop"]).json
    chat = add(url=f"json://{receiver.address}/chat").json
    assert (chat["preset"], chat["secret"]) == ("apprise", None)
    post(server.api_url, "/v1/kill", {"target": "org"}, admin)
    wait_until(lambda: receiver.posts, "the message")
    assert receiver.posts[0].json["title"] == "Brake: The kill switch is on for org"
    assert "brake resume" in receiver.posts[0].json["message"]
    assert get(server.api_url, f"/v1/webhooks/{loops['id']}/deliveries", admin).json["items"] == []
    assert Request(server.api_url, f"/v1/webhooks/{chat['id']}", None, admin, "DELETE").send().status == 200
    assert [each["id"] for each in get(server.api_url, "/v1/webhooks", admin).json["items"]] == [loops["id"]]
    assert TOKEN not in server.output() + get(server.api_url, "/v1/events?source=audit", admin).text


def test_calls_go_on_while_a_receiver_hangs_and_two_servers_send_once(alerting, receiver):
    alerting.configure(budget={"dailyUsd": 1, "alertThresholds": [1, 4]})
    servers = [alerting.start(), alerting.start()]
    receiver.answering.clear()
    assert call(servers[0].url).outcome == OK
    assert receiver.wait_for("threshold").json["title"] == "org has spent 1% of its daily cap"
    assert [call(server.url).outcome for server in servers * 2] == [OK] * 4
    receiver.answering.set()
    receiver.wait_for("threshold", 2)
    assert [server.stop() for server in servers] == [0, 0]
    assert [sent.json["data"]["percent"] for sent in receiver.posts] == [1, 4]


def test_a_session_sends_what_it_has_queued_before_it_exits(alerting, receiver):
    result = alerting.run("session", "--budget", 0, "--", *caller(1), env={"ANTHROPIC_API_KEY": "made-up"})
    (blocked,) = receiver.alerts("blocked")
    assert blocked.json["data"]["scope"] == f"sess:{summary(result.stderr)['session']}"
    assert blocked.json["title"].startswith("A call was blocked by the total cap on the run of python")
    assert "The run ended on " in blocked.json["text"]
    assert "Start its command again" in blocked.json["text"]
    assert blocked.json["actions"] == []


def test_a_session_with_nothing_to_send_loads_nothing_to_send_it_with(alerting):
    imported = alerting.run(
        "session", "--no-intercept", "--", "true", env={"PYTHONPROFILEIMPORTTIME": "1"}
    ).stderr
    assert "brake.alerts.sender" in imported
    assert "apprise" not in imported
    assert "cryptography" not in imported


@pytest.mark.parametrize("scheme", ["https", "jsons"])
def test_a_destination_under_a_companys_ca_is_trusted_once_a_variable_names_it(brake, tmp_path, scheme):
    authority = Authority(tmp_path)
    with Origin(tls=authority.server_context("127.0.0.1")) as origin:
        added = brake.json("webhooks", "add", f"{scheme}://127.0.0.1:{origin.port}/hook")
        assert (brake.run("webhooks", "test", added["id"]).returncode, origin.requests) == (1, [])
        brake.ok("webhooks", "test", added["id"], env={"NODE_EXTRA_CA_CERTS": str(authority.path)})
        assert len(origin.requests) == 1
