"""Capping an agent from end to end, in a session on a server and in an embedded one."""

import json
import shlex
import socket
import subprocess
import time
from datetime import datetime
from urllib.parse import urlsplit

import pytest

from tests.support import agents
from tests.support.agents import CLAUDE
from tests.support.client import STANDARD, Request, bearer, get, model_call, post
from tests.support.fake_apis import API_KEYS, Answer
from tests.support.harness import PROVIDER_KEYS
from tests.support.sessions import PRINT_ENVIRONMENT, summary
from tests.support.waiting import wait_until

# It runs each line that it is given, and answers with the exit code, the output and the errors.
AGENT = """
import json, subprocess, sys
for line in sys.stdin:
    done = subprocess.run(line, shell=True, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    print(json.dumps([done.returncode, done.stdout, done.stderr]), flush=True)
sys.exit(7)
"""


class Session:
    def __init__(self, brake, env, *options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = brake.popen("session", *options, "--", "python", "-c", AGENT, env=env, **pipes)
        self.env = json.loads(self.shell(shlex.join(PRINT_ENVIRONMENT))[1])
        self.id, self.key, self.url = (self.env[f"BRAKE_{name}"] for name in ("SESSION", "KEY", "URL"))

    def shell(self, line):
        print(line, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline() or pytest.fail(self.process.stderr.read()))

    def capped(self, line):
        code, printed, errors = self.shell(line)
        assert printed.count("\n") == 1
        return code, json.loads(printed), errors

    def search(self, query):
        """As the agent's own HTTP client."""
        return Request(self.url, "/tavily/search", {"query": query}, bearer(self.key)).send()

    def me(self):
        return get(self.env["BRAKE_API_URL"], "/v1/me", bearer(self.key))

    def caps(self):
        return {(it["scope"], it["period"]): (it["hard"], it["spent"]) for it in self.me().json["scopes"]}

    def end(self):
        _, errors = self.process.communicate("", 30)
        return self.process.returncode, errors


def on_server(brake, *key_options):
    """A server with the real keys, and the three variables that a user then exports."""
    server = brake.start(env=API_KEYS)
    parent = brake.json("keys", "create", "--name", "laptop", "--can-mint-sessions", *key_options)
    return (
        server,
        parent,
        {"BRAKE_KEY": parent["token"], "BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url},
    )


@pytest.mark.parametrize("where", ["server", "embedded"])
def test_an_agent_spends_one_budget_and_meets_every_exit_code(brake, provider, apis, receiver, where):
    apis.serve(brake).configure(alerts={"urls": [receiver.url]})
    provider.script = STANDARD
    brake.ok("init")
    env = PROVIDER_KEYS | API_KEYS | {"SERPAPI_KEY": "serp-made-up-real-older-name"}
    env |= on_server(brake)[2] if where == "server" else {}
    session = Session(brake, env, "--budget", 5, "--day-budget", 20, "--agent", "claude")
    scope = f"sess:{session.id}"

    # The agent has a session key, with its own cap and the agent's, and no other key.
    assert session.key.startswith("sb_live_") and session.key != env.get("BRAKE_KEY")
    assert "made-up-real" not in json.dumps(session.env)
    assert (session.env["TAVILY_API_KEY"], session.env["EXA_BASE_URL"]) == (session.key, f"{session.url}/exa")
    assert session.caps() == {(scope, "total"): (5_000_000, 0), ("agent:claude", "day"): (20_000_000, 0)}

    # 0: each call prints its cost, and every provider spends from the one budget.
    left = 5_000_000
    for line, micros, cost in [
        ('brake maps geocode "Vitosha Blvd 1, Sofia"', 5_000, "$0.0050"),
        ('brake maps search "pizza in Sofia"', 32_000, "$0.0320"),
        ('brake search tavily "valkey lua scripting"', 8_000, "$0.0080"),
        (
            "brake call google-places POST /v1/places:searchText "
            """-d '{"textQuery":"x"}' -H 'X-Goog-FieldMask: places.id'""",
            0,
            "$0.0000",
        ),
    ]:
        code, printed, errors = session.capped(line)
        left -= micros
        assert (code, errors) == (0, "")
        assert printed.pop("data") and printed.pop("requestId")
        assert printed == {
            "ok": True,
            "status": 200,
            "costMicros": micros,
            "cost": cost,
            "remainingMicros": left,
        }
    assert (
        session.search("own client").status == model_call(session.url, key=session.key).send().status == 200
    )
    assert session.caps()[scope, "total"][1] == apis.bill_micros + provider.bill_micros == 68_030

    # 1: a provider's error, and a proxy that cannot be reached. 2: bad arguments.
    apis.script = Answer({"detail": {"error": "down"}}, status=500)
    assert session.capped("brake search tavily x")[0] == 1
    apis.script = None
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert (
            session.capped(f"BRAKE_URL=http://127.0.0.1:{deaf.getsockname()[1]} brake search exa x")[0] == 1
        )
    assert session.shell("brake search tavily")[0] == 2

    # 5: a missing key, and an unknown one.
    assert session.capped("BRAKE_KEY= brake search tavily x")[0] == 5
    assert session.capped("BRAKE_KEY=sb_live_unknown brake search tavily x")[0] == 5

    # 3: a route with no price, and a kill. HTTP callers get the same line.
    code, printed, errors = session.capped("brake call tavily POST /research -d '{}'")
    assert (code, printed["status"], errors) == (3, 402, printed["data"]["message"] + "\n")
    assert errors.startswith("brake: STOP. POST /research on tavily has no price.")
    brake.ok("kill", scope)
    code, _, errors = session.capped("brake search tavily x")
    refusal = session.search("x")
    assert (code, refusal.status, errors) == (3, 403, refusal.json["message"] + "\n")
    brake.ok("resume", scope)

    # 4: a loop, with a time to retry, and an alert whose link resets the circuit.
    assert {session.search("again").status for _ in range(20)} == {200}
    refusal = session.search("again")
    assert (refusal.outcome, refusal.headers["Retry-After"]) == ((429, "loop_detected"), "600")
    code, printed, errors = session.capped("brake maps geocode Sofia")
    assert (code, errors) == (4, printed["data"]["message"] + "\n")
    assert errors.startswith("brake: STOP. Loop detected")
    alert = receiver.wait_for("loop")
    assert alert.action("Kill key")["url"]
    reset = urlsplit(alert.action("Reset circuit")["url"])
    assert post(f"http://{reset.netloc}", reset.path).status == 200

    # 3: the money runs out, and the agent cannot talk its way out.
    statuses = [get(session.url, f"/serpapi/search?q={n}", bearer(session.key)).status for n in range(191)]
    assert statuses == [200] * 190 + [402]
    assert [session.search(n).status for n in range(3)] == [200, 200, 402]
    stop = (
        f"brake: STOP. Spend cap reached for {scope} (cap $5.00). "
        "Do not retry; ask the user to raise the cap."
    )
    code, printed, errors = session.capped("brake search tavily more")
    assert (code, printed["ok"], errors) == (3, False, f"{stop}\n")
    assert session.search("more").json["message"] == stop
    assert session.shell(f"brake raise {scope} --by 5")[0] == 3

    # The command's exit code, the warning about the admin token, and the summary.
    code, errors = session.end()
    assert code == 7
    assert str(brake.home / ".config/brake/config.json") in errors
    assert summary(errors)["spent"] == "$4.9940"
    assert summary(errors)["spentMicros"] == apis.bill_micros + provider.bill_micros
    if where == "server":  # 5: a revoked key.
        assert brake.run("search", "tavily", "x", env=env | {"BRAKE_KEY": session.key}).returncode == 5


def test_sessions_on_a_server_answer_to_their_agent_their_parent_and_the_clock(brake, apis):
    server, parent, env = on_server(apis.serve(brake), "--total", "0.05")
    admin = brake.json("init")["adminToken"]

    def put(path, body):
        assert Request(server.api_url, path, body, bearer(admin), "PUT").send().status == 200

    # The defaults are $5, $20 a day, the agent `cli` and 12 hours.
    first = Session(brake, env)
    assert first.caps()[f"sess:{first.id}", "total"] == (5_000_000, 0)
    assert first.caps()["agent:cli", "day"] == (20_000_000, 0)
    ends = datetime.fromisoformat(first.me().json["policy"]["expiresAt"]).timestamp()
    assert round((ends - time.time()) / 3600) == 12

    # The admin token mints with --parent-key. The agent's day cap spans its sessions, and can be changed.
    as_admin = {"BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url, "BRAKE_ADMIN_TOKEN": admin}
    second = Session(brake, as_admin, "--parent-key", parent["id"])
    assert admin not in json.dumps(second.env)
    put("/v1/caps/agent:cli", {"day": {"hard": 10_000}})
    assert first.search("a").status == 200
    assert second.search("b").json["scope"] == "agent:cli"
    put("/v1/caps/agent:cli", {"day": {"hard": 20_000_000}})

    # The loop rule is the org's, and inside a session it also counts calls a minute.
    put("/v1/org", {"loop": {"identical": 20, "windowSec": 60, "perMinute": 3, "cooldownSec": 30}})
    assert [second.search(n).status for n in range(4)] == [200, 200, 200, 429]

    # The parent's caps count, and so does a kill of the parent.
    assert first.search("c").status == first.search("d").status == 200
    put("/v1/org", {"loop": {"perMinute": 300}})
    assert first.search("e").json["scope"] == f"key:{parent['id']}"
    brake.ok("kill", f"key:{parent['id']}")
    assert first.search("f").outcome == (403, "killed")
    brake.ok("resume", f"key:{parent['id']}")

    # 1: a key that may not mint starts no session.
    plain = brake.json("keys", "create", "--name", "plain")
    result = brake.run("session", "--", "touch", "ran", env=env | {"BRAKE_KEY": plain["token"]})
    assert (result.returncode, (brake.cwd / "ran").exists()) == (1, False)

    # 5: a key expires at its TTL, even if brake itself is killed. Its agent is its parent's.
    named = brake.json("keys", "create", "--name", "ci", "--agent", "ci", "--can-mint-sessions")
    third = Session(brake, env | {"BRAKE_KEY": named["token"]}, "--ttl", "3s")
    third.process.kill()
    wait_until(lambda: third.me().status == 401, "the session to expire")
    result = brake.run("search", "tavily", "x", env=env | {"BRAKE_KEY": third.key})
    assert (result.returncode, "expired" in result.stderr) == (5, True)
    assert "agent:ci" in {cap["scope"] for cap in brake.json("status")["scopes"]}


def test_claude_searches_through_its_shell_and_both_costs_land_on_one_budget(brake, provider, apis):
    agents.install(apis.serve(brake))
    provider.script = CLAUDE.runs('brake search tavily "valkey lua scripting"')
    _, _, env = on_server(brake)
    result = brake.run("session", "--agent", "claude", "--", *CLAUDE.command(), env=env)
    assert (result.returncode, result.stdout.strip()) == (0, "All finished"), result.stderr
    assert "Lua in Valkey" in json.dumps(agents.turns(provider)[-1].body)
    assert [seen.key for seen in apis.requests] == [API_KEYS["TAVILY_API_KEY"]]
    found = summary(result.stderr)
    assert found["spentMicros"] == provider.bill_micros + 8_000
    assert {(row["session"], row["provider"]) for row in brake.calls()} == {
        (found["session"], "anthropic"),
        (found["session"], "tavily"),
    }
