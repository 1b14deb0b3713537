"""Claude Code in a terminal, as a person uses it."""

import re

import pytest

from tests.support.agents import CLAUDE, is_turn, save
from tests.support.fake_provider import Gate, Reply
from tests.support.needs import require
from tests.support.sessions import Terminal
from tests.support.waiting import wait_until


def ask(terminal, prompt):
    terminal.type(prompt)
    terminal.wait_for(prompt)
    terminal.press("Enter")


def has_rule(width):
    """Claude Code draws a line across the terminal, above its prompt."""
    return lambda screen: "─" * width in screen.splitlines()


@pytest.mark.parametrize("flags", [(), ("--isolate",)], ids=["plain", "isolated"])
def test_draws_resizes_takes_keys_and_continues_after_a_raise(brake, provider, flags):
    if flags:
        require("bwrap", "install bubblewrap")
    trusted = {str(brake.cwd): {"hasTrustDialogAccepted": True}}
    save(brake.home / ".claude.json", {"hasCompletedOnboarding": True, "projects": trusted})
    with Terminal(brake, CLAUDE.key) as terminal:
        terminal.run("brake", "session", *flags, "--budget", 0, "--", "claude", "--permission-mode=manual")
        terminal.wait_until(has_rule(120), "the prompt")
        terminal.tmux("resize-window", "-x", 140)
        terminal.wait_until(has_rule(140), "a wider prompt")

        ask(terminal, "First question")
        terminal.wait_for("brake: STOP. Spend cap reached")
        terminal.wait_for("--by 5")
        advice = re.search(r"brake\s+(raise\s+sess:\w+\s+--by\s+5)", terminal.screen())
        brake.ok(*advice[1].split())
        provider.script = Reply(text="Carrying on")
        ask(terminal, "Second question")
        terminal.wait_for("Carrying on")

        for times, key in enumerate(("Escape", "C-c"), 1):
            provider.script = lambda call: (
                Reply(text="Begun\n\nNever seen", pause=Gate()) if is_turn(call) else Reply()
            )
            ask(terminal, f"Question to end with {key}")
            terminal.wait_for("Begun", times)
            terminal.press(key)
            terminal.wait_for("Interrupted", times)
            wait_until(lambda: provider.active_streams == 0, "the provider's stream to close")

        terminal.press("C-z")
        terminal.wait_for("Stopped")
        terminal.run("fg")
        terminal.wait_until(lambda screen: has_rule(140)(screen.rpartition("Stopped")[2]), "the prompt again")
        provider.script = Reply(text="Back again")
        ask(terminal, "Last question")
        terminal.wait_for("Back again")
        ask(terminal, "/exit")
        terminal.wait_for('"exitCode":0')
    assert provider.rejections == []
