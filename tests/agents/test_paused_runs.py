"""Each real agent is paused in the middle of a task, is raised, and finishes."""

from tests.support.agents import CODEX, is_turn, turns
from tests.support.needs import require
from tests.support.pausing import Run


def test_goes_on_after_a_raise_with_no_turn_lost_or_billed_twice(brake, provider, agent):
    steps = agent.runs("echo {n} >> steps.txt", times=2)

    def script(call):
        reply = steps(call)
        if is_turn(call) and call.tool_results == 0:  # The first turn takes a cap that nothing else reaches.
            brake.ok("cap", "set", run.scope, "--total", "0.000001")
        return reply

    provider.script = script
    isolate = ["--isolate"] if agent is CODEX and require("bwrap", "install bubblewrap") else []
    with Run(brake, "--on-cap", "wait", *isolate, "--", *agent.command(), env=agent.key) as run:
        run.wait_for_pause()
        assert (brake.cwd / "steps.txt").read_text() == "0\n"
        assert {cap["held"] for cap in brake.json("status")["scopes"]} == {0}
        run.raise_by(5)
        found = run.finish()
    assert "All finished" in run.stdout
    assert "STOP" not in run.stdout
    assert (brake.cwd / "steps.txt").read_text() == "0\n1\n"
    assert [call.tool_results for call in turns(provider)] == [0, 1, 2]
    assert found["spentMicros"] == provider.bill_micros > 0
