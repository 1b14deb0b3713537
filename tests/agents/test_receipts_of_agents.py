"""Real agents are known by their calls, whatever their session is named, and their receipts add up."""

import pytest

from tests.support.agents import CLAUDE, CODEX, DELEGATIONS, TASK, is_turn
from tests.support.fake_provider import Reply, ToolCall
from tests.support.minting import minting_env
from tests.support.repositories import repository

SUBAGENTS = 2


def delegate(provider, agent):
    """The main thread runs its subagents one after another, and each runs a command. Returns their calls."""
    main, helpers, steps = [], [], []
    for number in range(SUBAGENTS):
        if agent is CODEX:
            space = {"namespace": "collaboration"}
            arguments = {"task_name": f"secret_{number}", "message": TASK, "fork_turns": "none"}
            steps += [ToolCall("spawn_agent", arguments, space), ToolCall("wait_agent", {}, space)]
        else:
            steps.append(DELEGATIONS[agent.name])

    def script(call):
        if not is_turn(call):
            return Reply()
        if b"Do the task." in call.raw:
            main.append(call)
            return Reply(tools=steps[len(main) - 1 : len(main)])
        helpers.append(call)
        return Reply(tools=[] if call.tool_results else [agent.shell("echo helped")])

    provider.script = script
    return helpers


def test_receipts_in_two_repositories_add_up_to_the_bill(brake, provider):
    for agent, project in ((CLAUDE, "shop"), (CODEX, "blog")):
        brake.cwd = repository(brake.root / project, f"{project}-fix")
        helpers, billed_before, calls_before = (
            delegate(provider, agent),
            provider.bill_picos,
            len(brake.calls()),
        )
        brake.ok("session", "--budget", 20, "--", *agent.command(), env=agent.key)
        run = brake.json("sessions", "show", "last")
        assert (run["agent"], run["client"], run["project"]) == ("cli", agent.name, project)
        assert (run["tags"], run["exitCode"]) == ({"branch": f"{project}-fix"}, 0)
        assert run["spentMicros"] == -((billed_before - provider.bill_picos) // 10**6) > 0
        for split in ("byModel", "bySubagent", "byConversation"):
            assert sum(part["costMicros"] for part in run[split]) == run["spentMicros"]
            assert sum(part["calls"] for part in run[split]) == len(brake.calls()) - calls_before
            assert not any(part["rest"] for part in run[split])
        assert len(helpers) == 2 * SUBAGENTS
        for split in ("bySubagent", "byConversation"):
            assert [part["calls"] for part in run[split] if part["subagent"]] == [2] * SUBAGENTS
            assert len(run[split]) == SUBAGENTS + 1
    stored = b"".join(path.read_bytes() for path in brake.ledger_path.parent.glob("ledger.db*"))
    for said in ("Do the task", TASK, "secret_0", "echo helped"):
        assert said.encode() not in stored


@pytest.mark.parametrize(
    ("agent", "on_server", "stop"),
    [(CLAUDE, False, ("cap", "set", "agent:claude", "--day", 0)), (CODEX, True, ("kill", "agent:codex"))],
    ids=["cap", "kill on a server"],
)
def test_an_agents_cap_or_kill_covers_a_session_of_another_name(brake, provider, agent, on_server, stop):
    env = minting_env(brake, brake.start()) if on_server else agent.key
    brake.ok(*stop)
    result = brake.run("session", "--", *agent.command(), env=env)
    assert f"agent:{agent.name}" in result.stderr
    assert provider.bill_micros == 0
    assert brake.json("sessions", "show", "last")["stoppedBy"] == (
        "killed" if on_server else "budget_exceeded"
    )
