"""The real agents under --lock-network."""

from tests.support.needs import require
from tests.support.sessions import script, summary


def test_a_locked_agent_finishes_its_task_and_its_shell_has_no_other_way_out(brake, provider, agent):
    require("bwrap", "install bubblewrap")
    require("curl", "install curl")
    script(brake.cwd / "try.sh", f"curl -s --noproxy '*' {provider.url}; echo $? > result.txt")
    provider.script = agent.runs("sh try.sh")
    result = brake.run("session", "--lock-network", "--", *agent.command(), env=agent.key)
    assert "All finished" in result.stdout, result.stderr
    assert (brake.cwd / "result.txt").read_text() == "7\n"  # It could not connect.
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros > 0
