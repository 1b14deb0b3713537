"""`brake session` inside a session."""

import json
import shlex
import subprocess

import pytest

from brake.admin.inheritance import MOST_AT_ONCE
from brake.ledger.keys import DEEPEST_CHILD
from tests.support.client import OK, STANDARD, Request, bearer, get, model_call, post
from tests.support.harness import PROVIDER_KEYS
from tests.support.needs import require
from tests.support.pausing import PAUSED, Run, calling
from tests.support.sessions import PRINT_ENVIRONMENT, caller, script, summary
from tests.support.waiting import wait_until

CALL_MICROS = 15_030
TWO_CALLS = "0.04"
STOP = "budget_exceeded"


def child(*args):
    return shlex.join(map(str, ("brake", "session", *args)))


def summaries(stderr):
    return [summary(line) for line in stderr.splitlines() if line.startswith('{"brakeSession"')]


def on_server(brake):
    server = brake.start()
    key = brake.json("keys", "create", "--name", "laptop", "--can-mint-sessions")["token"]
    return {"BRAKE_KEY": key, "BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url}


@pytest.fixture(autouse=True)
def whole_replies(brake):
    brake.configure(fitOutput=False)


@pytest.mark.parametrize(
    ("where", "flags"),
    [("embedded", ()), ("embedded", ("--isolate",)), ("server", ()), ("server", ("--lock-network",))],
)
def test_a_task_has_its_own_budget_inside_the_nights(brake, session, where, flags):
    if flags:
        require("bwrap", "install bubblewrap")
    env = on_server(brake) if where == "server" else {}
    task = child("--budget", TWO_CALLS, "--", "brake", "session", "--budget", 9, "--", *caller(3))
    night = f"{task}; {shlex.join(caller(1))}"
    result = session("--budget", 1, "--fail-on-stop", *flags, "--", "sh", "-c", night, env=env)
    assert (result.stdout.split(), result.returncode) == (["200", "200", "402", "200"], 0), result.stderr
    figures = [(s["spentMicros"], s["calls"], s["refused"], s["stoppedBy"]) for s in summaries(result.stderr)]
    stopped = (2 * CALL_MICROS, 2, 1, "budget_exceeded")
    assert figures == [stopped, stopped, (3 * CALL_MICROS, 3, 1, None)]
    assert brake.spent_micros() == 3 * CALL_MICROS


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_children_side_by_side_never_pass_their_parents_budget(request, brake, provider, session, store):
    if store == "postgres":
        database = request.getfixturevalue("postgres")
        brake.env["BRAKE_DATABASE_URL"] = database.url(database.new_database())
    tasks = f"{child('--budget', 1, '--no-intercept', '--', *caller(4))} & " * 3 + "wait"
    result = session("--budget", "0.10", "--fail-on-stop", "--", "sh", "-c", tasks)
    night = summary(result.stderr)
    assert (result.returncode, night["stoppedBy"], night["calls"], night["refused"]) == (3, STOP, 6, 6)
    assert night["spentMicros"] == provider.bill_micros == 6 * CALL_MICROS


def test_a_child_loosens_nothing_and_does_not_get_its_parents_key(brake, provider, session):
    loose = (
        "--max-output",
        900,
        "--identical",
        "none",
        "--per-minute",
        9,
        "--day-budget",
        500,
        "--ttl",
        "9d",
    )
    search = {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}
    night = f"""echo "$BRAKE_KEY"; {child("--", *PRINT_ENVIRONMENT)}
        {child(*loose, "--agent", "task", "--", *caller(3, "same"))}
        MORE='{json.dumps(search)}' {child("--", *caller(1))}"""
    flags = ("--max-output", 50, "--identical", 2, "--strict")
    result = session(*flags, "--", "sh", "-c", night, env={"ANTHROPIC_CUSTOM_HEADERS": "X-Team: blue"})
    parents_key, printed, *statuses = result.stdout.splitlines()
    env = json.loads(printed)
    assert parents_key not in printed and env["ANTHROPIC_API_KEY"] == env["BRAKE_KEY"]
    assert env["ANTHROPIC_CUSTOM_HEADERS"] == f"X-Team: blue\nX-Brake-Key: {env['BRAKE_KEY']}"
    assert statuses[:3] == ["200", "200", "429"] and statuses[3] != "200"
    assert [call.limit for call in provider.calls] == [50, 50]
    for said in ("--max-output stays at 50", "--identical stays at 2", "keeps its day cap of $20"):
        assert said in result.stderr
    assert "start its parent session with a higher --identical" in result.stderr
    assert summary(result.stderr)["stoppedBy"] is None


OWN_LOGIN = "say(*(call(f'Hi {n}', {'x-api-key': 'sk-made-up-own-key'}) for n in range(3)))"
HARD_CODED = (
    "for n in 1 2 3; do curl -so /dev/null -w '%{http_code} ' https://api.anthropic.com/v1/messages "
    "-H \"x-api-key: $ANTHROPIC_API_KEY\" -H 'anthropic-version: 2023-06-01' "
    "-H 'content-type: application/json' "
    """-d '{"model":"test-model","max_tokens":1000,"messages":[{"role":"user","content":"Hi '$n'"}]}'; done"""
)


@pytest.mark.parametrize(("outer", "inner"), [((), ()), (("--lock-network",), ()), ((), ("--lock-network",))])
def test_a_call_with_its_own_login_or_a_hard_coded_host_is_the_childs(session, outer, inner):
    require("curl", "install curl")
    if outer or inner:
        require("bwrap", "install bubblewrap")
    commands = (calling(OWN_LOGIN), ("sh", "-c", HARD_CODED))
    night = "; ".join(child("--budget", TWO_CALLS, *inner, "--", *each) for each in commands)
    result = session(*outer, "--", "sh", "-c", night)
    assert result.stdout.split() == ["200", "200", "402"] * 2, result.stderr
    assert [each["calls"] for each in summaries(result.stderr)] == [2, 2, 4]


def test_only_the_parents_own_cap_pauses_the_parent(brake, provider):
    provider.script = STANDARD
    night = f"{child('--budget', '0.02', '--', *caller(2))}; {child('--', *caller(2))}"
    flags = ("--budget", TWO_CALLS, "--on-cap", "wait", "--fail-on-stop")
    with Run(brake, *flags, "--", "sh", "-c", night, env=PROVIDER_KEYS) as run:
        run.wait_for_pause()
        assert len(provider.calls) == 2
        run.raise_by(1)
        assert (run.finish()["stoppedBy"], run.stdout.split()) == (None, ["200", "402", "200", "200"])
        assert run.stderr.count(PAUSED) == 1


def test_children_are_bounded_and_stop_and_end_with_their_parent(brake, provider):
    env = on_server(brake)
    url, api = env["BRAKE_URL"], env["BRAKE_API_URL"]

    def mint(parent, key=None, **asked):
        return post(api, f"/v1/sessions/{parent['keyId']}/children", asked, bearer(key or parent["token"]))

    def outcome(session, **options):
        return model_call(url, key=session["token"], **options).send().outcome

    asked = {"ttlSec": 600, "identical": 1}
    night, other = (post(api, "/v1/sessions", asked, bearer(env["BRAKE_KEY"])).json for _ in range(2))
    assert [mint(night, key).status for key in (other["token"], env["BRAKE_KEY"])] == [403, 403]
    line = [night]
    for _ in range(DEEPEST_CHILD):
        line.append(mint(line[-1]).json)
    assert "nested only 8 deep" in mint(line[-1]).text
    assert (line[-1]["expiresAt"], outcome(line[-1])) == (night["expiresAt"], OK)
    assert {mint(night).status for _ in range(MOST_AT_ONCE - DEEPEST_CHILD)} == {201}
    assert "256 child sessions running at once" in mint(line[1]).text

    outward = {"X-Brake-Inner-Keys": f"{night['token']}, {other['token']}"}
    assert get(api, "/v1/me", bearer(line[1]["token"]) | outward).json["keyId"] == line[1]["keyId"]

    assert [outcome(night, prompt="Again") for _ in range(2)] == [OK, (429, "loop_detected")]
    assert outcome(line[-1]) == (429, "loop_detected")
    brake.ok("resume", f"sess:{night['sessionId']}")
    brake.ok("kill", f"sess:{line[2]['sessionId']}")
    assert [outcome(each)[1] for each in line[:4]] == [None, None, "killed", "killed"]
    ended = Request(api, f"/v1/sessions/{night['keyId']}", None, bearer(night["token"]), "DELETE").send().json
    assert (ended["calls"], ended["spentMicros"]) == (4, provider.bill_micros)
    assert [outcome(each)[1] for each in (line[1], other)] == ["invalid_key", None]


@pytest.mark.parametrize(("where", "mode"), [("embedded", "wait"), ("server", "refuse")])
def test_a_child_that_is_left_behind_ends_even_if_it_is_paused(brake, session, where, mode):
    task = calling("say(call('Hi')); signal.pause()")
    background = f"{child('--budget', 0, '--on-cap', mode, '--', *task)} >task.txt 2>&1 &"
    night = f"{background} until grep -qs -e ^402 -e '{PAUSED}' task.txt; do sleep 0.05; done"
    assert session("--", "sh", "-c", night, env=on_server(brake) if where == "server" else {}).returncode == 0
    said = brake.cwd / "task.txt"
    wait_until(lambda: said.read_text().endswith("}}\n"), "the child's summary")
    assert "the parent session has ended" in said.read_text()
    assert summary(said.read_text())["exitCode"] in (3, 143)


def test_an_agent_that_brake_enable_started_can_start_a_child(brake):
    starts_a_child = f'[ "$INNER" ] || INNER=1 exec {child("--", "claude")}'
    script(brake.root / "bin/claude", f"#!/bin/sh\n{starts_a_child}\necho $BRAKE_SESSION")
    brake.env["PATH"] += f":{brake.root / 'bin'}"
    brake.ok("enable", "claude")
    ran = subprocess.run(["bash", "-ic", "claude"], env=brake.env, capture_output=True, text=True, input="")
    inner, outer = summaries(ran.stderr)
    assert ran.stdout.split()[-1] == inner["session"]
    assert f"It is a child of {outer['session']}" in ran.stderr
