"""Each real agent is told once to wrap up, through its own hooks, and the user's own hooks still run."""

import json
import shlex

import pytest

from tests.support.agents import (
    CLAUDE,
    CODEX,
    CODEX_CONFIG,
    DELEGATIONS,
    GEMINI,
    GEMINI_SETTINGS,
    OPENCODE,
    is_turn,
    save,
    turns,
)
from tests.support.fake_provider import Reply, ToolCall, claude_plan
from tests.support.logins import log_in_to_claude
from tests.support.needs import require
from tests.support.sessions import summary

NOTICE = b"is left of this session's budget. Calls stop"
SESSION = ("session", "--budget", 20, "--wrap-up", 1)
OVER_ONE_PERCENT = 30_000  # Tokens of output.
UNTIL_DUE = "sh until-due.sh"


@pytest.fixture
def brake(brake):
    del brake.env["OPENCODE_PURE"]
    notice = f"{brake.ledger_path.parent}/run/*/wrap-up.txt"
    save(brake.cwd / "until-due.sh", f"for _ in $(seq 160); do [ -s {notice} ] && break; sleep 0.05; done")
    return brake


def add_own_hook(brake, agent):
    """It notes each tool call in `own.log`. Returns the file that sets it up, and the flags that it needs."""
    log = brake.cwd / "own.log"
    group = [{"hooks": [{"type": "command", "command": f"cat > /dev/null; echo >> {log}"}]}]
    if agent is CLAUDE:
        path = save(brake.cwd / "mine.json", {"hooks": {"PostToolUse": group}})
        return path, ["--settings", str(path)]
    if agent is GEMINI:
        return save(
            brake.home / ".gemini/settings.json", GEMINI_SETTINGS | {"hooks": {"AfterTool": group}}
        ), []
    if agent is OPENCODE:
        note = f'fs.appendFileSync({json.dumps(str(log))}, "\\n")'
        code = f'import fs from "fs"; export const Own = async () => ({{"tool.execute.after": () => {note}}})'
        plugin = save(brake.cwd / "own.mjs", code)
        return save(brake.cwd / "opencode.json", {"$schema": "none", "plugin": [plugin.as_uri()]}), []
    path = save(brake.home / ".codex/hooks.json", {"hooks": {"PostToolUse": group}})
    return path, ["--dangerously-bypass-hook-trust"]


def task(agent):
    model = ["-m", "gemini-3.1-pro-preview"] if agent is GEMINI else []  # Its default is too cheap.
    return [*agent.command(), *model]


def notices(calls):
    return [call.raw.count(NOTICE) for call in calls]


def test_is_told_once_when_a_script_starts_it_isolated_on_a_server(brake, provider, agent):
    require("bwrap", "install bubblewrap")
    steps = ["echo first", UNTIL_DUE, "echo last"]

    def script(call):
        if not is_turn(call) or call.tool_results == len(steps):
            return Reply(text=None if not is_turn(call) else "All finished")
        dear = OVER_ONE_PERCENT if call.tool_results == 1 else None
        return Reply(tools=[agent.shell(steps[call.tool_results])], output_tokens=dear)

    provider.script = script
    path, flags = add_own_hook(brake, agent)
    before = path.read_text()
    server = brake.start(env=agent.key)
    minter = brake.json("keys", "create", "--name", "minter", "--can-mint-sessions", "--day", 50)
    env = {"BRAKE_KEY": minter["token"], "BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url}
    command = ("sh", "-c", shlex.join([*task(agent), *flags]))
    result = brake.run(*SESSION, "--isolate", "--", *command, env=env)
    assert "All finished" in result.stdout, result.stderr
    assert "sh has no hooks, so it cannot be told to wrap up" in result.stderr
    assert "warning" not in result.stderr.replace("warning: `--dangerously", "")
    assert notices(turns(provider)) == [0, 0, 1, 1]
    assert b"brake: only $" in provider.calls[-1].raw
    assert (brake.cwd / "own.log").read_text() == "\n" * len(steps)
    assert path.read_text() == before
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros


def test_a_subagent_does_not_swallow_the_main_threads_notice(brake, provider, agent):
    main, helper = [], []
    wait = ToolCall("wait_agent", {}, {"namespace": "collaboration"})
    steps = [DELEGATIONS[agent.name], *[wait] * (agent is CODEX), agent.shell("echo last")]
    finish = [ToolCall("complete_task", {"result": {"response": "Done."}})] * (agent is GEMINI)

    def script(call):
        if not is_turn(call):
            return Reply()
        if b"Do the task." in call.raw:
            main.append(call)
            return Reply(tools=steps[len(main) - 1 : len(main)])
        helper.append(call)
        if len(helper) == 1:
            return Reply(tools=[agent.shell(UNTIL_DUE)], output_tokens=OVER_ONE_PERCENT)
        return Reply(tools=finish)

    provider.script = script
    # Codex runs no hook of the user's that they have not trusted, whatever Brake does for its own.
    untrusted = add_own_hook(brake, CODEX)[0]
    result = brake.run(*SESSION, "--", *task(agent), env=agent.key)
    assert result.returncode == 0, result.stderr
    assert "cannot be told" not in result.stderr
    assert notices(helper) == [0, 1]
    assert (notices(main)[0], notices(main)[-1]) == (0, 1)
    assert not (brake.cwd / "own.log").exists(), untrusted


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("claude --bare", "--bare turns its hooks off"),
        ("claude", "settings.json sets disableAllHooks"),
        ("codex", "config.toml turns its hooks off"),
        ("gemini", "settings.json turns its hooks off"),
        ("opencode --pure", "--pure turns its plugins off"),
    ],
)
def test_says_at_the_start_that_an_agent_cannot_be_told(brake, command, cause):
    save(brake.home / ".claude/settings.json", {"disableAllHooks": True})
    save(brake.home / ".codex/config.toml", CODEX_CONFIG + "features.hooks = false\n")
    save(brake.home / ".gemini/settings.json", {"hooksConfig": {"enabled": False}})
    name, *flags = command.split()
    program = save(brake.cwd / name, "#!/bin/sh\necho started >&2")  # The warning needs no real agent.
    program.chmod(0o755)
    result = brake.run("session", "--wrap-up", 80, "--", program, *flags, env=CLAUDE.key | GEMINI.key)
    opening = result.stderr.partition("started")[0]
    assert "cannot be told to wrap up, since " in opening
    assert cause in opening


def test_claude_is_told_of_its_quota_even_when_its_command_fails(brake, provider):
    log_in_to_claude(brake.home)
    provider.script = CLAUDE.runs(f"{UNTIL_DUE}; exit 1", headers=claude_plan(73, 12))
    result = brake.run("session", "--quota", 80, "--wrap-up", 90, "--", *CLAUDE.command())
    notice = b"brake: the subscription's 5h window is 73% used, and 80% is the limit."
    assert [call.raw.count(notice) for call in turns(provider)] == [0, 1], result.stderr
