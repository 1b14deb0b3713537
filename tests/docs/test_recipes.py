"""The commands and files of docs/recipes.md, run as they stand there."""

import copy
import json
import re
import subprocess
import time
from pathlib import Path

import pytest

from tests.support import agents
from tests.support.agents import CLAUDE, save, turns
from tests.support.fake_provider import Gate, Reply, claude_plan
from tests.support.harness import PROVIDER_KEYS
from tests.support.logins import log_in_to_claude
from tests.support.pausing import Run

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text()


def recipe(brake, title):
    """Saves the recipe's files, and returns its other blocks."""
    commands = []
    section = PAGE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]
    for block in re.findall(r"^```\w+\n(.*?)^```", section, re.M | re.S):
        if named := re.match(r"# (\w+\.\w+)\n", block):
            save(brake.cwd / named[1], block)
        else:
            commands.append(block)
    return commands


def typed(brake, line, env=None):
    """The session that a shell starts from a line of the page."""
    shell = copy.copy(brake)
    shell.argv = lambda *_: ["sh", "-c", f"exec {line}"]
    return Run(shell, env=env)


@pytest.fixture
def brake(brake):
    agents.install(brake)
    save(brake.cwd / "task.md", "Do the task.")
    return brake


def test_every_recipe_is_run_here():
    titles = ["An overnight run", "A subscription", "A batch of small calls", "CI"]
    assert re.findall(r"^## (.*)", PAGE, re.M) == titles


def test_an_overnight_run(brake, provider):
    """The first task never ends. The second stands for many, by billing most of the night's money."""
    night, morning = recipe(brake, "An overnight run")
    for name in ("1-endless", "2-dear", "3-last"):
        save(brake.cwd / f"tasks/{name}.md", f"Do task-{name}.")

    def script(call):
        if b"task-1-endless" in call.raw:
            return CLAUDE.runs("echo {n}", times=99, output_tokens=15_000)(call)
        if b"task-2-dear" in call.raw:
            return Reply(text="Second finished", output_tokens=1_450_000, overrun=True)
        return Reply(text="Third finished")

    provider.script = script
    with typed(brake, night, CLAUDE.key) as run:
        run.wait_for_pause()
        assert "Second finished" in run.stdout and "Third finished" not in run.stdout
        shown = subprocess.check_output(["sh", "-ec", morning], env=brake.env, text=True)
        found = run.finish()
    assert f"PAUSED: {run.scope}" in shown and "Third finished" in run.stdout
    assert (brake.cwd / "unfinished.txt").read_text() == "tasks/1-endless.md\n"
    endless = [call for call in turns(provider) if b"task-1-endless" in call.raw]
    assert 1.6e12 <= sum(call.cost_picos for call in endless) <= 2e12
    assert found["spentMicros"] == provider.bill_micros


def test_a_subscription(brake, provider):
    (line,) = recipe(brake, "A subscription")
    log_in_to_claude(brake.home)
    resets_at, came_at = [], []

    def script(call):
        came_at.append(time.time())
        if call.tool_results:
            return Reply(text="All finished", headers=claude_plan(1))
        resets_at.append(int(came_at[-1]) + 5)
        return CLAUDE.runs("true", headers=claude_plan(85, resets_in=5, now=came_at[-1]))(call)

    provider.script = script
    with typed(brake, line) as run:
        found = run.finish()
    assert "All finished" in run.stdout
    assert len(came_at) == 2 and came_at[1] >= resets_at[0]
    budgets = [cap for cap in brake.json("status")["scopes"] if cap["scope"] == "agent:cli"]
    assert ([cap["spent"] for cap in budgets], found["calls"]) == ([0], 2)


def test_a_batch_of_small_calls(brake, provider):
    """The provider answers none until twenty are there together, and all the reviews are the same."""
    (line,) = recipe(brake, "A batch of small calls")
    save(brake.cwd / "reviews.txt", "Good.\n" * 150)
    together = Gate()

    def script(call):
        if len(provider.calls) >= 20:
            together.open()
        return Reply(text="positive", gate=together)

    provider.script = script
    with typed(brake, line, PROVIDER_KEYS) as run:
        found = run.finish()
    assert (brake.cwd / "labels.txt").read_text() == "positive\n" * 150
    assert {call.limit for call in provider.calls} == {200}
    assert (found["spentMicros"], found["refused"]) == (provider.bill_micros, 0)


def test_ci(brake, provider):
    (line,) = recipe(brake, "CI")
    provider.script = CLAUDE.spends
    with typed(brake, line, CLAUDE.key) as run:
        run.finish(3)
    saved = json.loads((brake.cwd / "brake.json").read_text())["brakeSession"]
    assert (saved["exitCode"], saved["stoppedBy"]) == (3, "budget_exceeded")
    assert 0 < saved["spentMicros"] == provider.bill_micros <= 3_000_000
