"""An alert's links, on a standing server and in a session."""

import subprocess
from urllib.parse import urlsplit

import pytest

from brake.alerts import links
from brake.core.windows import now_ms
from tests.alerts.visits import MASTER_KEY, visit
from tests.support import agents
from tests.support.agents import CLAUDE, turns
from tests.support.client import OK, bearer, call, get, in_parallel
from tests.support.sessions import summary
from tests.support.waiting import wait_until


@pytest.fixture
def blocked(alerting, receiver):
    """A server whose daily cap of $0 has refused a call, and the alert's link."""
    alerting.configure(budget={"dailyUsd": 0})
    server = alerting.start(env=MASTER_KEY)
    refusal = call(server.url)
    assert refusal.outcome == (429, "budget_exceeded")
    assert "/a/" not in refusal.text
    return server, receiver.wait_for("blocked").action("Raise")


def day_cap(server):
    caps = get(server.api_url, "/v1/caps", server.admin).json["items"]
    return next(cap["hard"] for cap in caps if cap["period"] == "day")


def test_a_raise_link_asks_first_works_once_and_is_audited(alerting, blocked):
    server, action = blocked
    server.admin = bearer(alerting.json("init")["adminToken"])
    url = action["url"]
    assert action["command"] == "brake raise org --by 5 --period day"
    assert url.startswith(f"{server.api_url}/a/")
    page = visit(url)
    assert "Raise the daily cap on org?" in page.text
    assert page.headers["Referrer-Policy"] == "no-referrer"
    assert [visit(url, method).status for method in ("GET", "HEAD", "PUT")] == [200, 200, 405]
    for amount in (b"501", b"0", b"-1", b"5,50", b"<script>", b"\xff"):
        refused = visit(url, "POST", b"amount=" + amount)
        assert refused.status == 400
        assert "<script>" not in refused.text
    assert day_cap(server) == 0

    replies = in_parallel(lambda _: visit(url, "POST", b"amount=%247.50"), range(8))
    assert sorted(reply.status for reply in replies) == [200] + [409] * 7
    assert day_cap(server) == 7_500_000
    assert call(server.url).outcome == OK
    assert "Raised the daily cap on org by $7.50." in visit(url).text
    audit = get(server.api_url, "/v1/events?source=audit", server.admin)
    assert [event["action"] for event in audit.json["items"] if event["actor"].startswith("link:")] == [
        "cap.raise"
    ]
    stored = b"".join(path.read_bytes() for path in alerting.ledger_path.parent.glob("ledger.db*"))
    assert url.rpartition("/")[2] not in stored.decode(errors="replace") + server.output()


def test_a_link_that_is_changed_or_old_does_nothing(blocked, monkeypatch):
    server, action = blocked
    _, _, _, name, expires, signature = urlsplit(action["url"]).path.split("/")
    for path in (
        f"kill/{name}/{expires}/{signature}",
        f"raise/{name[::-1]}/{expires}/{signature}",
        f"raise/{name}/{int(expires) + 1}/{signature}",
        f"raise/{name}/{expires}/{'0' * 32}",
        f"raise/{name}/{expires}/{signature[:-1]}",
        "",
    ):
        assert visit(f"{server.api_url}/a/{path}", "POST").status == 404
    assert visit(action["url"].replace(server.api_url, server.url), "POST").status == 404
    monkeypatch.setenv(*next(iter(MASTER_KEY.items())))
    old = visit(server.api_url + links.make(f"alert_{name}", "raise", now_ms() - links.LIFE).path, "POST")
    assert old.status == 410
    assert action["command"] in old.text
    assert call(server.url).json["type"] == "budget_exceeded"


def test_links_point_at_the_public_url(brake, receiver):
    brake.configure(
        budget={"dailyUsd": 0}, alerts={"urls": receiver.url, "publicUrl": "https://brake.example/ops/"}
    )
    server = brake.start()
    call(server.url)
    base, _, path = receiver.wait_for("blocked").action("Raise")["url"].partition("/a/")
    assert base == "https://brake.example/ops"
    assert visit(f"{server.api_url}/a/{path}", "POST").status == 200
    assert call(server.url).outcome == OK


def test_a_link_raises_a_running_sessions_budget_on_its_own_port(alerting, receiver):
    session = alerting.popen(
        *("session", "--budget", 0, "--", "sh", "-c", 'echo "$BRAKE_URL $BRAKE_KEY"; read _'),
        env={"ANTHROPIC_API_KEY": "made-up"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    url, key = session.stdout.readline().split()
    assert call(url, key=key).status == 402
    link = receiver.wait_for("blocked").action("Raise")["url"]
    assert link.startswith(f"{url}/a/")
    assert "It is now $5.00" in visit(link, "POST").text
    assert call(url, key=key).outcome == OK
    assert "/a/" not in get(url, "/v1/webhooks", bearer(key)).text


def test_claude_code_repeating_a_command_is_stopped_and_the_links_work(alerting, provider, receiver):
    agents.install(alerting)
    provider.script = CLAUDE.runs("echo again", times=100)
    server = alerting.start()
    minter = alerting.json("keys", "create", "--name", "ci", "--can-mint-sessions", "--day", 100)
    remote = {"BRAKE_KEY": minter["token"], "BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url}
    # The session stays open after the agent has stopped, as it does for a person at the agent's prompt.
    then_wait = '"$@" </dev/null >agent.txt 2>&1; echo "$? $BRAKE_KEY"; read _'
    session = alerting.popen(
        *(
            "session",
            "--budget",
            50,
            "--day-budget",
            50,
            "--",
            "sh",
            "-c",
            then_wait,
            "sh",
            *CLAUDE.command(),
        ),
        env=remote,
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
    )
    code, key = session.stdout.readline().split()
    assert (code, len(turns(provider))) == ("1", 20)
    assert "brake: STOP. Loop detected" in (alerting.cwd / "agent.txt").read_text()
    assert "/a/" not in (alerting.cwd / "agent.txt").read_text()

    alert = receiver.wait_for("loop")
    assert alert.json["title"] == "Loop detected on the run of sh in work"
    kill, reset = alert.action("Kill key"), alert.action("Reset circuit")
    target = alert.json["data"]["target"]
    assert (kill["command"], reset["command"]) == (
        f"brake kill {target}",
        f"brake resume {target} --loop-only",
    )
    assert [visit(action["url"]).status for action in (kill, reset)] == [200, 200]
    assert call(server.url, key=key).outcome == (429, "loop_detected")
    assert visit(reset["url"], "POST").status == 200
    assert call(server.url, key=key).outcome == OK
    assert visit(kill["url"], "POST").status == 200
    assert call(server.url, key=key).outcome == (403, "killed")
    assert [visit(action["url"], "POST").status for action in (kill, reset)] == [409, 409]
    wait_until(lambda: receiver.alerts("kill"), "the kill's own alert")
    assert f"key:{summary(session.communicate('')[1])['keyId']}" == target
