"""Real agents on subscription logins read the fake's windows as Brake does, and stop at `--quota`."""

import json
from dataclasses import replace
from datetime import datetime

import pytest

from tests.support.agents import CLAUDE, CODEX, CODEX_CONFIG, is_turn, save, turns
from tests.support.fake_provider import chatgpt_plan, claude_plan
from tests.support.logins import log_in_to_chatgpt, log_in_to_claude
from tests.support.sessions import summary


def claude_showed(brake, result):
    events = [json.loads(line) for line in result.stdout.splitlines()]
    last = [each["rate_limit_info"] for each in events if each["type"] == "rate_limit_event"][-1]
    return {
        name: (round(it["utilization"] * 100), it["resetsAt"]) for name, it in last["unifiedWindows"].items()
    }


def codex_showed(brake, result):
    (log,) = (brake.home / ".codex/sessions").rglob("*.jsonl")
    events = [json.loads(line)["payload"] for line in log.read_text().splitlines()]
    last = [each["rate_limits"] for each in events if each.get("rate_limits")][-1]
    return {name: (last[name]["used_percent"], last[name]["resets_at"]) for name in ("primary", "secondary")}


@pytest.mark.parametrize(
    ("agent", "flags", "log_in", "plan", "showed"),
    [
        (CLAUDE, ("--verbose", "--output-format=stream-json"), log_in_to_claude, claude_plan, claude_showed),
        (CODEX, (), log_in_to_chatgpt, chatgpt_plan, codex_showed),
    ],
    ids=["claude", "codex"],
)
def test_a_subscriber_stops_at_the_quota_with_no_retry(brake, provider, agent, flags, log_in, plan, showed):
    def script(call):
        used = 45 * (call.tool_results + 1) + 1 if is_turn(call) else 1
        return replace(agent.runs("echo {n}", times=9)(call), headers=plan(used, 12))

    log_in(brake.home)
    save(brake.home / ".codex/config.toml", f'chatgpt_base_url = "{provider.url}/account/"\n{CODEX_CONFIG}')
    provider.script = script
    result = brake.run("session", "--quota", 80, "--", *agent.command(), *flags)

    outcome = summary(result.stderr)
    assert (len(turns(provider)), outcome["refused"], outcome["stoppedBy"]) == (2, 1, "quota_reached")
    assert (result.stdout + result.stderr).count("5h window is 91% used") >= 2  # Its line and ours.
    assert brake.spent_micros() == provider.bill_micros > 0
    status = brake.json("status")
    assert {cap["spent"] for cap in status["scopes"]} == {0}
    ours = [
        (it["usedPercent"], datetime.fromisoformat(it["resetsAt"]).timestamp()) for it in status["quotas"]
    ]
    assert ours == list(showed(brake, result).values())
