"""Who may read the dashboard and the metrics, and who may press what."""

from urllib.parse import urlencode

import pytest

from tests.support.client import OK, bearer, call, get, post

FOREIGN = [
    {"Origin": "https://evil.example"},
    {"Origin": "null"},
    {"Origin": "http://127.0.0.1:3000"},
    {"Host": "evil.example"},
    {"Sec-Fetch-Site": "same-site"},
    {"X-Forwarded-For": "192.0.2.1"},
]
LOOSENING = [
    ("raise", {"scope": "org", "amount": "5"}),
    ("cap", {"scope": "org", "period": "day", "amount": "none"}),
    ("resume", {"target": "org"}),
]


def press(site, action, headers=None, **form):
    return post(site.url, f"/dashboard/{action}", urlencode(form).encode(), headers)


def state(site):
    status = get(site.url, "/v1/status", bearer(site.admin)).json
    return status["killed"], {(cap["scope"], cap["period"]): cap["hard"] for cap in status["scopes"]}


@pytest.fixture(autouse=True)
def capped_and_running(site):
    assert press(site, "cap", bearer(site.admin), scope="org", period="day", amount="10").status == 200
    site.api("/v1/unkill")


def test_a_local_caller_reads_kills_and_lifts_only_its_own_kill(site):
    assert "of $10.00" in get(site.url, "/").text
    assert get(site.url, "/metrics").status == 200
    assert press(site, "kill", target="org").status == 200
    assert call(site.proxy, "responses").outcome == (403, "killed")
    assert press(site, "resume", target="org").status == 200
    assert call(site.proxy).outcome == OK
    assert press(site, "kill", target="agent:claude").status == 401


@pytest.mark.parametrize(("action", "form"), LOOSENING)
def test_loosening_needs_the_admin_token(site, action, form):
    site.api("/v1/kill")
    before = state(site)
    secrets = (
        site.viewer,
        site.api("/v1/keys", {"name": "a"})["token"],
        site.api("/v1/tickets")["token"],
        "x",
    )
    for headers in ({}, *FOREIGN, *map(bearer, secrets)):
        assert press(site, action, headers, **form).status in (401, 403), headers
    assert state(site) == before
    assert press(site, action, bearer(site.admin), **form).status == 200
    assert state(site) != before


@pytest.mark.parametrize("headers", FOREIGN, ids=str)
def test_another_site_can_neither_read_nor_kill(site, headers):
    page = get(site.url, "/", headers)
    assert (page.status, "Sign in" in page.text, "$" in page.text) == (403, True, False)
    assert get(site.url, "/metrics", headers).status == 403
    assert press(site, "kill", headers, target="org").status == 403
    assert state(site)[0] == []
    assert "Access-Control-Allow-Origin" not in page.headers


def test_a_viewer_reads_and_cannot_kill_and_a_key_cannot_read(site):
    key = site.api("/v1/keys", {"name": "a"})["token"]
    for path in ("/", "/metrics"):
        assert get(site.url, path, bearer(site.viewer) | FOREIGN[-1]).status == 200
        assert get(site.url, path, bearer(key)).status == 403
        assert get(site.proxy, path).status == 404
    assert press(site, "kill", bearer(site.viewer), target="org").status == 403


def test_a_ticket_works_once_and_only_to_be_redeemed(site):
    ticket = bearer(site.api("/v1/tickets")["token"])
    assert [get(site.url, path, ticket).status for path in ("/", "/metrics", "/v1/status")] == [403] * 3
    token = post(site.url, "/v1/tickets/redeem", {}, ticket).json
    assert token["expiresAt"]
    assert get(site.url, "/v1/tokens", bearer(token["token"])).status == 200
    assert post(site.url, "/v1/tickets/redeem", {}, ticket).status == 401
    for headers in ({}, bearer(site.viewer)):
        assert post(site.url, "/v1/tickets", {}, headers).status in (401, 403)


@pytest.mark.parametrize(
    ("action", "form", "cause"),
    [
        ("cap", {"scope": "org", "period": "day", "amount": ""}, "not a dollar amount"),
        ("cap", {"scope": "org", "period": "day", "amount": "-1"}, "negative"),
        ("cap", {"scope": "org", "period": "year", "amount": "1"}, "period"),
        ("cap", {"scope": "claude", "period": "day", "amount": "1"}, "agent:NAME"),
        ("cap", {"scope": "key:nope", "period": "day", "amount": "1"}, "no key nope"),
        ("raise", {"scope": "org", "amount": "0"}, "more than $0"),
        ("raise", {"scope": "agent:uncapped", "amount": "1"}, "no cap to raise"),
        ("resume", {"target": "sess:"}, "target"),
        ("kill", {}, "target"),
    ],
)
def test_a_bad_form_names_the_cause_and_changes_nothing(site, action, form, cause):
    before = state(site)
    response = press(site, action, bearer(site.admin), **form)
    assert 400 <= response.status < 500
    assert cause in response.json["message"]
    assert state(site) == before


def test_a_cap_of_zero_is_a_cap(site):
    assert "$0.00" in press(site, "cap", bearer(site.admin), scope="org", period="day", amount="0").text
    assert call(site.proxy, "responses").outcome == (402, "budget_exceeded")
    assert "Nothing is left of the daily cap" in get(site.url, "/").text


def test_the_page_can_load_and_run_only_its_own_files(site):
    policy = get(site.url, "/").headers["Content-Security-Policy"]
    assert {source for rule in policy.split(";") for source in rule.split()[1:]} == {"'none'", "'self'"}
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert get(site.url, "/dashboard/../site.py").status == 404


@pytest.mark.parametrize("brake", ["relayplane"], indirect=True)
def test_a_server_that_requires_the_token_asks_for_it_on_its_one_port(brake):
    brake.configure(control={"requireToken": True})
    token, server = brake.json("init")["adminToken"], brake.start(ports=("--port", 0))
    for path in ("/", "/dashboard", "/metrics"):
        assert get(server.url, path).status == 401
        assert get(server.url, path, bearer(token)).status == 200
    assert post(server.url, "/dashboard/kill", b"target=org").status == 401
    assert "brake keys create" in get(server.url, "/", bearer(token)).text
