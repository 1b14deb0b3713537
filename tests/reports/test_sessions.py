"""`brake sessions`, as a user runs it."""

import json
import shlex

from brake.core.charges import Charge
from brake.core.scopes import Payer
from brake.core.windows import DAY, now_ms
from tests.support.client import OK, STANDARD, STANDARD_MICROS, bearer, call, get
from tests.support.history import Past, record
from tests.support.sessions import caller, summary

FIELDS = {
    *("session", "agent", "client", "project", "user", "tags", "program", "state", "startedAt", "endedAt"),
    *("budgetMicros", "spentMicros", "calls", "stoppedBy", "exitCode"),
}
ESCAPE = "\x1b]0;owned\x07\x1b[2J[bold red]\u202em"


def test_a_run_is_listed_with_its_receipt_and_sees_no_other(brake, provider):
    provider.script = STANDARD
    brake.env["ANTHROPIC_API_KEY"] = "sk-ant-made-up"
    assert "brake session --budget" in brake.ok("sessions")
    record(
        brake.ledger_path, [Past(now_ms() - 3 * DAY, Charge(5000, ESCAPE), Payer("openai", "codex", "old"))]
    )
    calls = shlex.join(caller(2))
    script = f"brake session --budget 0.02 -- {calls} >&2; {calls} >&2; brake sessions --json; exit 7"
    labels = ("--project", "[red]shop", "--tag", "branch=main")
    result = brake.run("session", "--budget", 1, *labels, "--", "sh", "-c", script, "a secret prompt")
    session = summary(result.stderr)["session"]
    inside = json.loads(result.stdout)["items"]
    assert [(run["parent"], run["state"]) for run in inside] == [(session, "ended"), (None, "running")]

    child, run = brake.json("sessions", "--last", "1d")["items"]
    assert run.keys() >= FIELDS
    assert (run["program"], run["project"], run["tags"]) == ("sh", "[red]shop", {"branch": "main"})
    assert (run["exitCode"], run["budgetMicros"], run["stoppedBy"]) == (7, 1_000_000, None)
    assert (run["spentMicros"], child["stoppedBy"]) == (3 * STANDARD_MICROS, "budget_exceeded")
    receipt = json.loads(brake.ok("sessions", "--json", "show", f"sess:{session}"))
    assert receipt.items() >= run.items()
    assert [part["costMicros"] for part in receipt["children"]] == [STANDARD_MICROS]

    shown = "".join(brake.ok("sessions", *words) for words in ([], ["show", "last"], ["show", "old"]))
    for text in ("[red]shop", "ended, exit 7", "ended by a cap", "$0.0451 in 3 calls", "?[2J[bold red]"):
        assert text in shown
    assert not any(text in shown for text in ("\x1b", "\u202e", "secret"))
    unknown = brake.run("sessions", "show", "nothing")
    assert (unknown.returncode != 0, "List them with: brake sessions" in unknown.stderr) == (True, True)


def test_a_standing_proxys_client_has_a_receipt_that_only_its_key_and_tokens_read(brake, provider):
    provider.script = STANDARD
    admin = bearer(brake.json("init")["adminToken"])
    own, other = (brake.json("keys", "create", "--name", name, "--day", 5)["token"] for name in "ab")
    server = brake.start()
    assert call(server.url, key=own, headers={"x-brake-session": "night"}).outcome == OK
    env = {"BRAKE_KEY": own, "BRAKE_API_URL": server.api_url, "HOME": str(brake.cwd)}
    (run,) = get(server.api_url, "/v1/runs?state=live", admin).json["items"]
    receipt = brake.json("sessions", "show", run["session"], env=env)
    assert [(part["subagent"], part["costMicros"]) for part in receipt["bySubagent"]] == [
        (None, STANDARD_MICROS)
    ]
    assert get(server.api_url, "/v1/runs", bearer(other)).json["items"] == []
    assert get(server.api_url, f"/v1/runs/{run['session']}", bearer(other)).status == 404
    assert get(server.api_url, "/v1/runs").status == 401
    assert get(server.api_url, "/v1/sessions", admin).json["items"] == []
