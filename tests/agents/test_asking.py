"""Interactive Claude Code and Codex at `--on-cap ask`."""

import pytest

from tests.support.agents import CLAUDE, CODEX, CODEX_CONFIG, save, turns
from tests.support.fake_provider import Reply
from tests.support.sessions import Terminal

PROMPT = "n to stop:"
MODES = "#{alternate_on} #{cursor_flag} #{cursor_x},#{cursor_y} #{mouse_any_flag} #{scroll_region_lower}"
BANNERS = {"claude": "Claude Code v", "codex": "OpenAI Codex"}
FLAGS = {"claude": ["--permission-mode=manual"], "codex": []}


def say(terminal, text):
    terminal.type(f"\x1b[200~{text}\x1b[201~")  # Codex takes an Enter after fast keys for part of a paste.
    terminal.wait_for(text)
    terminal.press("Enter")


@pytest.mark.parametrize("agent", [CLAUDE, CODEX], ids=lambda agent: agent.name)
def test_a_yes_goes_on_a_no_stops_the_turn_and_the_screen_is_whole_after_each(brake, provider, agent):
    trusted = {str(brake.cwd): {"hasTrustDialogAccepted": True}}
    save(brake.home / ".claude.json", {"hasCompletedOnboarding": True, "projects": trusted})
    save(
        brake.home / ".codex/config.toml",
        f'{CODEX_CONFIG}[projects."{brake.cwd}"]\ntrust_level = "trusted"\n',
    )
    provider.script = Reply(text="Carrying on")
    with Terminal(brake, agent.key) as terminal:

        def wait_for_whole_screen(*texts):
            """The banner, the texts in order and once each, and an input box as wide as the window."""

            def is_whole(screen):
                wanted = (BANNERS[agent.name], *texts, "─" * 120, "for shortcuts")
                places = [screen.find(text) for text in wanted]
                once = all(screen.partition("─" * 120)[0].count(text) == 1 for text in texts)
                return once and min(places) >= 0 and places == sorted(places) and "paused" not in screen

            terminal.wait_until(is_whole, f"a whole screen with {texts}")

        def modes():
            return terminal.tmux("display", "-p", MODES)

        terminal.run(
            "brake", "session", "--on-cap", "ask", "--budget", 0, "--", agent.name, *FLAGS[agent.name]
        )
        wait_for_whole_screen()
        say(terminal, "First question")
        terminal.wait_for(PROMPT)
        assert "paused at the $0.00 cap on this session" in terminal.screen()
        assert provider.calls == []
        terminal.run("y")
        wait_for_whole_screen("First question", "Carrying on")
        after_yes = modes()

        brake.ok("cap", "set", "agent:cli", "--day", "0.001")
        say(terminal, "Second question")
        terminal.wait_for(PROMPT)
        assert "paused at the $0.001 daily cap on agent cli" in terminal.screen()
        terminal.run("n")
        wait_for_whole_screen("Carrying on", "Second question", "brake: STOP. Spend cap reached")
        terminal.wait_until(lambda _: modes() == after_yes, f"the modes {after_yes}")

        say(terminal, "/exit")
        terminal.wait_for('"exitCode":0')
        assert '"budget":"$5.00"' in terminal.screen()
    assert sum("First question" in str(call.body) for call in turns(provider)) >= 1
    assert not any("Second question" in str(call.body) for call in provider.calls)
    assert brake.spent_micros() == provider.bill_micros
