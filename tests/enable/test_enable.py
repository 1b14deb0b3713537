"""`brake enable` in real shells."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from brake.session.always_on import launch, standing, wrappers
from tests.support import agents
from tests.support.agents import CLAUDE, save
from tests.support.needs import require
from tests.support.sessions import Terminal, script, summary

STARTUP = {
    "bash": (".bashrc", "PS1='ready> '"),
    "zsh": (".zshrc", "PS1='ready> '\n"),
    "fish": (".config/fish/config.fish", "function fish_prompt; echo 'ready> '; end\n"),
}
# A stand-in for an agent, which shows its session and its last argument.
ECHO = '#!/bin/sh\nfor last; do :; done\necho "ran in [$BRAKE_SESSION] with [$last]"\n'


@pytest.fixture
def brake(brake):
    # Otherwise fish starts by making completions from every manual page.
    (brake.home / ".local/share/fish/generated_completions").mkdir(parents=True)
    return brake


@pytest.fixture
def claude(brake):
    brake.env["PATH"] = f"{brake.root / 'bin'}:{brake.env['PATH']}"
    return script(brake.root / "bin/claude", ECHO)


def wrapper(brake, name="claude"):
    return brake.home / ".local/share/brake/enabled/bin" / name


def run(brake, *command):
    options = {"capture_output": True, "text": True, "timeout": 120, "start_new_session": True}
    return subprocess.run(command, env=brake.env, cwd=brake.cwd, input="", check=False, **options)


def in_shell(brake, shell, line):
    return run(brake, require(shell, f"install {shell}"), "-ic", line)


def sessions(result):
    return re.findall(r"ran in \[(.*?)\]", result.stdout)


@pytest.mark.parametrize("shell", STARTUP)
def test_a_plain_claude_stops_at_the_cap_until_disable(brake, provider, shell):
    agents.install(brake)
    brake.configure(session={"budgetUsd": 0.7})
    provider.script = CLAUDE.runs("echo {n}", times=1000, output_tokens=4000)
    trusted = {str(brake.cwd): {"hasTrustDialogAccepted": True}}
    save(brake.home / ".claude.json", {"hasCompletedOnboarding": True, "projects": trusted})
    save(brake.home / ".claude/settings.json", {"permissions": {"defaultMode": "default"}})
    name, own = STARTUP[shell]
    rc = save(brake.home / name, own)
    new_shell = (require(shell, f"install {shell}"), "-i")

    with Terminal(brake, CLAUDE.key) as terminal:
        terminal.run("brake", "enable")
        terminal.wait_for(f"Put Brake's block at the end of {rc}")
        terminal.wait_for("prompt>", 2)
        terminal.run(*new_shell)
        terminal.wait_for("ready>")
        terminal.run("claude", "Do the task.")
        terminal.wait_for("n to stop:")
        terminal.run("n")
        terminal.wait_for("brake: STOP. Spend cap reached")
        terminal.type("/exit")
        terminal.wait_for("/exit")
        terminal.press("Enter")
        terminal.wait_for('"stoppedBy":"budget_exceeded"')
        assert 0 < brake.spent_micros() == provider.bill_micros <= 700_000
        terminal.wait_until(lambda screen: screen.rstrip().endswith("ready>"), "the shell's prompt")
        terminal.run("brake", "disable")
        terminal.wait_for("the agents start with no cap")

    assert rc.read_text() == own
    assert not wrapper(brake).parent.exists()
    assert in_shell(brake, shell, "command -v claude").stdout.endswith(f"{agents.INSTALLED}/claude\n")


@pytest.mark.parametrize("shell", STARTUP)
def test_the_command_stays_capped_after_path_changes_and_refuses_without_its_wrapper(brake, claude, shell):
    data = brake.root / "it's $a \\ (b) é"
    brake.env["BRAKE_HOME"] = str(data)
    save(brake.home / STARTUP[shell][0], "" if shell == "fish" else "alias claude='claude --verbose'\n")
    brake.ok("enable", "claude")
    del brake.env["BRAKE_HOME"]
    result = in_shell(brake, shell, f"export PATH=\"{claude.parent}:$PATH\"; claude 'a  $b *'")
    assert f"ran in [{summary(result.stderr)['session']}] with [a  $b *]" in result.stdout
    assert (data / "ledger.db").exists()

    shutil.rmtree(data)
    brake.env["BRAKE_SESSION"] = "a name that is no session"
    result = in_shell(brake, shell, "claude hi")
    assert (result.returncode, sessions(result)) == (1, [])
    assert "claude was not started, because its wrapper is gone" in result.stderr


def test_enable_adds_up_can_be_repeated_and_disable_leaves_nothing(brake, claude, monkeypatch):
    require("zsh", "install zsh")
    save(brake.home / ".zshenv", "echo hello; ZDOTDIR=~/zsh\n")
    save(brake.home / ".bash_profile", "")
    before = {path for path in brake.home.rglob("*") if path.is_file()}
    monkeypatch.setenv("HOME", str(brake.home))
    for name in ("BRAKE_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    assert "Run `brake enable`" in standing.why_not_enabled("claude", brake.env)

    first = brake.ok("enable", "claude")
    assert f'"claudeCode.claudeProcessWrapper": {json.dumps(str(wrapper(brake)))}' in first
    assert ("zsh/.zshrc" in first, ".bash_profile" in first, "chatgpt" in first) == (True, True, False)
    assert "start in a session: claude, codex." in brake.ok("enable", "codex")
    assert brake.ok("enable", "claude").startswith("Nothing changed.")

    def why(path):
        return standing.why_not_enabled("claude", brake.env | {"PATH": path})

    assert why(f"{wrapper(brake).parent}:{claude.parent}") == ""
    assert "Open a new one" in why(str(claude.parent))
    assert f"{claude} comes before" in why(f"{claude.parent}:{wrapper(brake).parent}")
    assert run(brake, "sh", "-c", ". ~/.bash_profile; command -v claude").stdout == f"{wrapper(brake)}\n"

    assert brake.run("disable", env={"BRAKE_SESSION": "sess_a"}).returncode == 3
    (brake.home / ".zshenv").write_text("")
    brake.ok("disable")
    assert {path for path in brake.home.rglob("*") if path.is_file()} == before
    assert brake.ok("disable").startswith("Nothing changed")


def test_a_file_that_cannot_be_changed_and_an_alias_are_no_success(brake):
    (brake.home / ".bashrc").mkdir()
    save(brake.home / ".profile", "alias claude=~/.claude/local/claude\n")
    result = brake.run("enable")
    assert (result.returncode, "start in a session" in result.stdout) == (1, False)
    assert f"cannot change {brake.home}/.bashrc" in result.stderr
    assert "# >>> brake enable >>>" in result.stderr
    assert f"line 1 of {brake.home}/.profile starts claude past Brake" in result.stderr


def test_a_syntax_error_that_hides_the_block_is_no_success(brake):
    for shell, (name, _) in STARTUP.items():
        require(shell, f"install {shell}")
        save(brake.home / name, 'echo "never closed\n)\n')
    save(brake.home / ".profile", "shopt -s extglob\nls !(a)\n")
    result = brake.run("enable")
    assert (result.returncode, re.findall(r"(\w+) stops at a syntax", result.stderr)) == (1, list(STARTUP))


def test_no_second_session_starts_inside_one(brake, claude):
    brake.ok("enable")
    inner = f"claude a; bash -ic 'claude b'; {wrapper(brake)} c"
    result = in_shell(brake, "bash", f'brake session -- sh -c "{inner}"; brake session -- claude d')
    outer = re.findall(r'"brakeSession":\{"session":"(\w+)"', result.stderr)
    assert len(outer) == 2, result.stderr
    assert sessions(result) == [outer[0]] * 3 + [outer[1]]


def test_an_extensions_own_copy_runs_in_a_session_with_nothing_added_to_stdout(brake):
    brake.ok("enable")
    bundled = script(brake.root / "extension/claude", ECHO + "exit 7\n")
    result = run(brake, wrapper(brake), bundled, "--verbose")
    expected = f"ran in [{summary(result.stderr)['session']}] with [--verbose]\n"
    assert (result.returncode, result.stdout) == (7, expected)
    assert run(brake, wrapper(brake), bundled, "auth", "status").stdout == "ran in [] with [status]\n"


def test_a_broken_brake_says_so_and_runs_nothing(brake, claude):
    brake.ok("enable")

    def refusal(name="claude", code=1):
        result = run(brake, wrapper(brake, name), "hi")
        assert (result.returncode, result.stdout, "Traceback" in result.stderr) == (code, "", False)
        return result.stderr

    assert "opencode is not installed" in refusal("opencode", 127)
    brake.save_settings("{")
    assert f"To run it with no cap: {claude}" in refusal(code=brake.run("session", "true").returncode)
    assert run(brake, wrapper(brake), "--version").stdout == "ran in [] with [--version]\n"

    venv = brake.root / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    python = wrappers.python_of(wrapper(brake))
    wrapper(brake).write_text(wrapper(brake).read_text().replace(python, str(venv / "bin/python")))
    assert re.search(r"Brake is broken \(.*'brake'\).*\n.*To go on with no cap", refusal())
    shutil.rmtree(venv)
    assert re.search(r"Brake is gone.*\n.*To go on with no cap", refusal())
    assert "Brake has moved" in standing.why_not_enabled("claude", {"PATH": str(wrapper(brake).parent)})


@pytest.mark.parametrize(
    ("line", "needs_one"),
    [
        ("claude", True),
        ("claude --version", False),
        ("claude -p --version", True),
        ("claude auth login", False),
        ("claude update", False),
        ("claude update -p", True),
        ("claude install --print", True),
        ("claude login", True),
        ("codex login --with-api-key", False),
        ("codex exec login", True),
        ("gemini update", True),
        ("opencode auth login", False),
    ],
)
def test_only_commands_that_call_no_model_go_without_a_session(line, needs_one):
    name, *args = line.split()
    assert launch.needs_session(name, args, {"BRAKE_SESSION": "left over"}) == needs_one


def test_the_real_agents_show_their_versions_and_log_in_while_all_is_killed(brake):
    agents.install(brake)
    warned = re.findall(r"may not reach a plain `(\w+)`. Run `brake enable`", brake.run("kill").stderr)
    assert warned == [agent.name for agent in agents.AGENTS]
    assert "plain" not in brake.run("kill", env={"BRAKE_SESSION": "sess_a"}).stderr
    assert "No IDE setting is needed for gemini or opencode" in brake.ok("enable")

    login = "echo sk-made-up | codex login --with-api-key"
    result = in_shell(brake, "bash", f"claude --version && codex -V && {login} && brake kill")
    assert re.fullmatch(
        r"\S+ \(Claude Code\)\ncodex-cli \S+\nKilled all traffic through Brake.*\n", result.stdout
    )
    assert "brake" not in result.stderr
    assert json.loads((brake.home / ".codex/auth.json").read_text())["OPENAI_API_KEY"] == "sk-made-up"
