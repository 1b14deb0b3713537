"""Who may kill, and who may lift a kill."""

import pytest

from tests.support.accounts import Account
from tests.support.client import OK, Request, bearer, call, get, post

KILLED = (503, "kill_switch_active")
EVERYTHING = {"all": True}
NOT_LOCAL = [
    {"Origin": "https://pages.example"},
    {"Origin": "null"},
    {"Origin": "http://localhost:3000"},
    {"Host": "pages.example"},
    {"Host": "localhost.pages.example"},
    {"X-Forwarded-For": "203.0.113.7"},
    {"Forwarded": "for=203.0.113.7"},
]


@pytest.fixture
def token(brake):
    return bearer(brake.json("init")["adminToken"])


def denied(response):
    return response.status in (401, 403) and "Access-Control-Allow-Origin" not in response.headers


def test_only_the_token_or_the_cli_lifts_a_kill_made_by_the_cli(brake, token):
    server = brake.start()
    agent = Account.create(brake, server)
    brake.ok("kill")
    assert post(server.url, "/control/kill", EVERYTHING).status == 200
    for url in (server.url, server.api_url):
        for headers in (
            {},
            bearer(agent.token),
            {"X-Brake-Key": agent.token},
            bearer("sbt_guess"),
            *NOT_LOCAL,
        ):
            assert denied(post(url, "/control/resume", b"{}", headers | {"Content-Type": "text/plain"})), (
                headers
            )
    assert denied(post(server.api_url, "/v1/unkill", {"target": "org"}))
    assert call(server.url).outcome == KILLED
    assert post(server.url, "/control/resume", headers=token).status == 200
    assert call(server.url).outcome == OK


def test_a_kill_with_the_token_outranks_one_without(brake, token):
    server = brake.start()
    assert post(server.url, "/control/kill", EVERYTHING).status == 200
    assert post(server.url, "/control/kill", EVERYTHING, token).status == 200
    assert denied(post(server.url, "/control/resume"))
    assert call(server.url).outcome == KILLED
    brake.ok("resume")
    assert call(server.url).outcome == OK


def test_a_kill_with_no_token_stays_while_a_session_is_live(brake):
    server = brake.start()
    parent = {"X-Brake-Key": Account.create(brake, server, "10", "--can-mint-sessions").token}
    session = post(server.api_url, "/v1/sessions", {}, parent).json
    assert post(server.url, "/control/kill", EVERYTHING).status == 200
    assert denied(post(server.url, "/control/resume"))
    assert (
        Request(server.api_url, f"/v1/sessions/{session['keyId']}", None, parent, "DELETE").send().status
        == 200
    )
    assert post(server.url, "/control/resume").status == 200


def test_a_web_page_can_neither_read_nor_kill_nor_lift_nor_spend(brake, provider):
    server = brake.start()
    for headers in NOT_LOCAL:
        assert denied(get(server.url, "/control/kills", headers)), headers
        assert denied(post(server.url, "/control/kill", EVERYTHING, headers)), headers
        assert denied(call(server.url, headers=headers)), headers
    assert provider.requests == []
    assert call(server.url).outcome == OK
    post(server.url, "/control/kill", EVERYTHING)
    for headers in NOT_LOCAL:
        assert denied(post(server.url, "/control/resume", None, headers)), headers
    assert get(server.url, "/control/resume").status in (404, 405)
    asking = {"Origin": "https://pages.example", "Access-Control-Request-Method": "POST"}
    preflight = Request(server.url, "/control/resume", None, asking, "OPTIONS").send()
    assert not [name for name in preflight.headers if name.lower().startswith("access-control-")]
    assert call(server.url).outcome == KILLED


def test_nothing_loosens_a_limit_without_an_admin_token(brake):
    brake.configure(budget={"dailyUsd": 0})
    server = brake.start()
    viewer = bearer(brake.json("tokens", "create", "--role", "viewer")["token"])
    assert get(server.api_url, "/v1/status", viewer).status == 200
    for headers in ({}, viewer):
        for method, path, body in [
            ("PUT", "/v1/caps/org", {"day": {"hard": 10**9}}),
            ("DELETE", "/v1/caps/org", None),
            ("POST", "/v1/keys", {"name": "mine"}),
            ("PUT", "/v1/org", {"timeZone": "Asia/Tokyo"}),
        ]:
            assert denied(Request(server.api_url, path, body, headers, method).send()), path
    assert call(server.url).outcome == (429, "budget_exceeded")


def test_require_token_closes_control_and_keyless_calls(brake, token, provider):
    brake.configure(control={"requireToken": True})
    server = brake.start()
    assert denied(get(server.url, "/control/status"))
    assert denied(post(server.url, "/control/kill", EVERYTHING))
    assert call(server.url).outcome == (401, "invalid_key")
    assert provider.requests == []
    assert get(server.url, "/control/status", token).json["killSwitch"]["active"] is False
    assert Account.create(brake, server).call().outcome == OK


def test_a_kill_request_that_cannot_be_read_says_so(brake):
    server = brake.start()
    for body in (b"{", b"[]", b'{"all":false}'):
        assert post(server.url, "/control/kill", body).status == 400, body
    assert call(server.url).outcome == OK


def test_the_budget_route_reports_the_day(brake):
    brake.configure(budget={"dailyUsd": 0.1, "alertThresholds": [90]})
    server = brake.start()
    call(server.url)
    expected = {
        "enabled": True,
        "today_usd": 0.01503,
        "limit_usd": 0.1,
        "remaining_usd": 0.08497,
        "hourly_limit_usd": 10,
        "on_breach": "block",
        "alert_thresholds": [90],
        "breached": False,
    }
    report = get(server.api_url, "/control/budget").json
    assert {name: report[name] for name in expected} == expected
