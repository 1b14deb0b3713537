"""A real agent is paused by its wrapper while a server meters it."""

from tests.support.agents import CODEX, turns
from tests.support.minting import minting_env
from tests.support.pausing import Run


def test_codex_is_paused_raised_and_finishes_with_no_reply_cut(brake, provider):
    """Its refusals have the status 400, and near the cap the server would otherwise lower its limit."""
    provider.script = CODEX.runs("echo {n} >> steps", times=4, output_tokens=10_000)
    flags = ("--on-cap", "wait", "--budget", "1")
    with Run(brake, *flags, "--", *CODEX.command(), env=minting_env(brake, brake.start())) as run:
        run.wait_for_pause()
        assert 0 < len(turns(provider)) < 5
        run.raise_by(10)
        found = run.finish()
    assert "All finished" in run.stdout
    assert (brake.cwd / "steps").read_text().split() == ["0", "1", "2", "3"]
    assert [call.tool_results for call in turns(provider)] == [0, 1, 2, 3, 4]
    assert (found["spentMicros"], found["cutReplies"]) == (provider.bill_micros, 0)
