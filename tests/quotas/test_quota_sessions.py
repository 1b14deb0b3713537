"""`--quota`, as a subscriber meets it."""

import json
import sys
import time

import pytest

from tests.support.client import STANDARD_MICROS, standard
from tests.support.fake_provider import Reply, claude_plan
from tests.support.sessions import summary
from tests.support.waiting import wait_until

LOGIN, OTHER_LOGIN, API_KEY = "sk-ant-oat01-made-up", "sk-ant-oat01-another", "sk-ant-api03-made-up"

# Makes a call with each credential that it is given, and prints the status and the body's type.
CALLER = """
import json, os, sys, urllib.error, urllib.request, uuid
for token in sys.argv[1:]:
    messages = [{"role": "user", "content": uuid.uuid4().hex}]
    body = {"model": "test-model", "max_tokens": 1000, "messages": messages}
    headers = {"authorization": "Bearer " + token, "x-brake-key": os.environ["BRAKE_KEY"]}
    headers |= {"anthropic-version": "2023-06-01", "content-type": "application/json"}
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    try:
        reply = urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers))
    except urllib.error.HTTPError as error:
        reply = error
    print(json.dumps(json.load(reply) | {"status": reply.status}), flush=True)
"""


def calls(*tokens):
    return ("--", sys.executable, "-c", CALLER, *tokens)


def replies(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def statuses(result):
    return [each["status"] for each in replies(result)]


def answers(provider, *in_order):
    waiting = iter(in_order)
    provider.script = lambda call: next(waiting)


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_a_subscriber_runs_past_the_dollar_cap_and_stops_at_the_quota(
    request, brake, provider, receiver, store
):
    if store == "postgres":
        postgres = request.getfixturevalue("postgres")
        brake.env |= {
            "BRAKE_DATABASE_URL": postgres.url(postgres.new_database()),
            "BRAKE_MASTER_KEY": "m" * 32,
        }
    brake.ok("webhooks", "add", f"http://{receiver.address}/hook")
    answers(provider, *(standard(headers=claude_plan(used)) for used in (20, 40, 60, 82.5)))
    result = brake.run("session", "--budget", 0.02, "--quota", 80, *calls(*[LOGIN] * 5))
    assert statuses(result) == [200, 200, 200, 200, 402], result.stderr
    stop = replies(result)[-1]
    assert (stop["type"], stop["window"], stop["usedPercent"]) == ("quota_reached", "5h", 82.5)
    assert summary(result.stderr)["stoppedBy"] == "quota_reached"
    assert "the subscription covered $0.0601 at list price" in result.stderr
    assert "no quota headers" not in result.stderr
    assert brake.spent_micros() == provider.bill_micros == 4 * STANDARD_MICROS

    status = brake.json("status")
    assert {cap["spent"] for cap in status["scopes"]} == {0}
    short, long = status["quotas"]
    assert short | {"seenAt": ""} == {
        **{name: stop[name] for name in ("provider", "window", "usedPercent", "resetsAt")},
        "seenAt": "",
    }
    assert (long["window"], long["usedPercent"]) == ("7d", 10)
    assert brake.ok("status", "--line").endswith(" · anthropic 5h 82%, 7d 10%\n")
    assert "82.5%" in brake.ok("status").partition("Subscription")[2]
    wait_until(lambda: len(receiver.posts) >= 3, "two thresholds' alerts, and the refusal's")
    told = sorted((post.json["type"], post.json["data"].get("percent", 0)) for post in receiver.posts)
    assert told == [("quota", 0), ("quota", 50), ("quota", 80)]

    provider.script = standard(headers=claude_plan(1))
    again = brake.run("session", "--quota", 80, *calls(LOGIN, OTHER_LOGIN, API_KEY))
    assert statuses(again) == [402, 200, 200]
    assert brake.json("status", "--scope", "agent:cli")["scopes"][0]["spent"] == STANDARD_MICROS  # The key's.
    brake.ok("verify")


def test_any_doubt_and_any_session_without_a_quota_count_at_list_price(brake, provider):
    def counted():
        return brake.json("status", "--scope", "agent:cli")["scopes"][0]["spent"] / STANDARD_MICROS

    provider.script = standard()
    result = brake.run("session", "--quota", 80, *calls(LOGIN))
    assert "--quota saw no quota headers" in result.stderr and counted() == 1

    odd = claude_plan(5) | {"anthropic-ratelimit-unified-5h-utilization": "NaN"}
    answers(provider, standard(headers=claude_plan(5, overflow=True)), standard(headers=odd))
    assert statuses(brake.run("session", "--quota", 80, *calls(LOGIN, LOGIN))) == [200, 200]
    assert counted() == 3

    provider.script = standard(headers=claude_plan(90))
    assert statuses(brake.run("session", *calls(LOGIN, LOGIN))) == [200, 200]
    assert counted() == 5 and brake.json("status")["quotas"][0]["usedPercent"] == 90


def test_a_gateway_that_the_agent_names_frees_no_cap(brake, provider):
    sign = f"""
import os
from brake.agents import connection, gateways
proxy = os.environ["ANTHROPIC_BASE_URL"].removesuffix("/anthropic")
own = connection.Connection(proxy, os.environ["BRAKE_KEY"], {{}}, [], {{}}, [], "")
gateway = connection.Gateway({provider.base_url("anthropic")!r}, "anthropic", "a file", True)
os.environ["ANTHROPIC_BASE_URL"] = gateways.address(own, gateway)
"""
    provider.script = standard(headers=claude_plan(1))
    command = (sys.executable, "-c", sign + CALLER, LOGIN, LOGIN, LOGIN)
    result = brake.run("session", "--budget", 0.016, "--quota", 80, "--", *command)
    assert (statuses(result)[0], replies(result)[-1]["type"]) == (200, "budget_exceeded"), result.stderr
    assert "subscription covered" not in result.stderr


def test_the_plans_own_429_passes_on_unless_the_session_would_stop(brake, provider):
    provider.script = Reply(status=429, headers=claude_plan(100))
    assert statuses(brake.run("session", *calls(OTHER_LOGIN))) == [429]
    result = brake.run("session", "--quota", 100, *calls(LOGIN, LOGIN))
    assert [each["type"] for each in replies(result)] == ["quota_reached"] * 2
    assert (len(provider.calls), brake.spent_micros()) == (2, 0)
    assert brake.run("session", "--on-cap", "exit", *calls(OTHER_LOGIN)).returncode == 3


@pytest.mark.parametrize(
    ("where", "quota"), [("embedded", ()), ("embedded", ("--quota", 80)), ("server", ())]
)
def test_wait_sleeps_through_the_plans_own_429(brake, provider, where, quota):
    full = {}

    def script(call):
        if len(provider.calls) == 1:
            full.update(claude_plan(100, resets_in=4))
        if time.time() < int(full["anthropic-ratelimit-unified-5h-reset"]):
            return Reply(status=429, headers=full)
        return standard(headers=claude_plan(1))

    provider.script, env = script, {}
    if where == "server":
        server, minter = brake.start(), brake.json("keys", "create", "--name", "m", "--can-mint-sessions")
        env = {"BRAKE_KEY": minter["token"], "BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url}
    result = brake.run("session", "--on-cap", "wait", *quota, *calls(LOGIN), env=env)
    assert (statuses(result), result.returncode, len(provider.calls)) == ([200], 0, 2), result.stderr
    assert brake.spent_micros() == provider.bill_micros


def test_a_child_session_has_its_parents_quota(brake, provider):
    answers(provider, standard(headers=claude_plan(40)), standard(headers=claude_plan(60)))
    child = brake.argv("session", *calls(LOGIN, LOGIN, LOGIN))
    result = brake.run("session", "--quota", 50, "--", *child)
    assert statuses(result) == [200, 200, 402], result.stderr
    assert result.stderr.count("the subscription covered $0.0301") == 2, result.stderr
