"""Each real agent as a task inside a night's session."""

import shlex

from tests.support.agents import turns
from tests.support.sessions import summary


def test_an_agent_is_charged_to_the_child_session_and_obeys_its_output_limit(brake, provider, agent):
    provider.script = agent.runs("echo $BRAKE_SESSION > result.txt")
    task = ("brake", "session", "--budget", "2", "--max-output", "4000", "--", "sh", "-c")
    result = brake.run("session", "--budget", 30, "--", *task, shlex.join(agent.command()), env=agent.key)
    assert (result.returncode, provider.rejections) == (0, []), result.stderr
    child, parent = (summary(line) for line in result.stderr.splitlines() if '"brakeSession"' in line)
    assert child["spentMicros"] == parent["spentMicros"] == provider.bill_micros
    assert (brake.cwd / "result.txt").read_text().strip() == child["session"]
    assert {call.limit for call in turns(provider)} == {4000}
