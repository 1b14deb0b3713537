"""A run that ends at a cap prints a command, and that command carries on the real agent's conversation."""

import shlex

import pytest

from brake.agents import registry
from brake.agents.carrying_on import PROMPT, sort_flags
from tests.support.agents import CLAUDE, is_turn, turns
from tests.support.fake_provider import Reply
from tests.support.sessions import summary

TASK = "Mend the secret widget."


def printed(stderr):
    return stderr.partition("in a new session, run:\n")[2].partition("\n")[0].strip()


def test_the_printed_command_goes_on_with_that_conversation(brake, provider, agent):
    provider.script = agent.spends
    model = ["-m", "gemini-3.1-pro-preview"] if agent.name == "gemini" else []  # Its default is too cheap.
    flags = ["--budget", "1", "--on-cap", "exit", "--summary-file", "it's here.json"]
    first = brake.run("session", *flags, "--", *agent.command(TASK), *model, env=agent.key)
    command = printed(first.stderr)
    assert (first.returncode, "this conversation" in first.stderr) == (3, True), first.stderr
    assert command.startswith(shlex.join(["brake", "session", *flags, "--", agent.name]))
    assert "widget" not in command

    def finish(call):
        done = b"carried-on" in call.raw or not is_turn(call)
        return Reply() if done else Reply(tools=[agent.shell("echo carried-on > result.txt")])

    provider.script = finish
    second = brake.run(*shlex.split(command)[1:], env=agent.key)
    assert (second.returncode, printed(second.stderr)) == (0, ""), second.stderr
    assert all(text.encode() in turns(provider)[-1].raw for text in (TASK, "echo 0", PROMPT))
    assert (brake.cwd / "result.txt").exists()  # It has kept its permissions.
    assert sum(summary(each.stderr)["spentMicros"] for each in (first, second)) - provider.bill_micros in (
        0,
        1,
    )


def test_a_server_knows_the_conversation_of_an_agent_that_a_script_started(brake, provider):
    provider.script = CLAUDE.spends
    server = brake.start(env=CLAUDE.key)
    minter = brake.json("keys", "create", "--name", "minter", "--can-mint-sessions", "--day", 50)
    env = {"BRAKE_KEY": minter["token"], "BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url}
    result = brake.run("session", "--budget=1", "sh", "-c", shlex.join(CLAUDE.command(TASK)), env=env)
    conversation = provider.calls[-1].headers["x-claude-code-session-id"]
    assert printed(result.stderr) == f"brake session --budget=1 -- claude --resume {conversation}"


@pytest.mark.parametrize(
    ("typed", "again", "left_out"),
    [
        ("claude 'Fix it' --model opus", "--model=opus --resume ID", ""),
        ("claude -r old --add-dir a b -p 'Fix it'", "--add-dir a b --resume ID -p PROMPT", ""),
        ("claude --tools Bash -- '--model x'", "--tools=Bash --resume ID", ""),
        (
            "claude -p --system-prompt 'Fix it' --settings '{}'",
            "--resume ID -p PROMPT",
            "--system-prompt --settings",
        ),
        ("codex -m exec 'Fix it' -a never", "resume ID -m exec -a never", ""),
        ("codex -c a.b=1 e -c a.api_key=x -c 'c=Fix it' Fix", "exec -c a.b=1 resume ID PROMPT", "-c"),
        ("codex exec --json resume old Fix", "exec --json resume ID PROMPT", ""),
        ("gemini -i Fix -y --allowed-tools a Fix", "-y --allowed-tools=a --resume ID", ""),
        ("gemini --prompt=Fix", "--resume ID -p PROMPT", ""),
        ("opencode --prompt run -m a/b", "-m a/b --session ID", ""),
        ("opencode run Fix it -p password --auto", "run --auto --session ID PROMPT", "-p"),
    ],
)
def test_keeps_the_way_an_agent_works_but_never_a_prompt_or_a_secret(typed, again, left_out):
    name, *args = shlex.split(typed)
    resuming = registry.BY_NAME[name].resuming
    flags = sort_flags(resuming, args)
    words = resuming.arguments(flags.kept, "ID", resuming.is_headless(args))
    assert (" ".join(words).replace(PROMPT, "PROMPT"), " ".join(flags.left_out)) == (again, left_out)


@pytest.mark.parametrize("odd", ["", "--dangerously-skip-permissions", "a b", "$(id)", "x" * 200])
def test_an_odd_id_is_never_part_of_a_command(odd):
    assert registry.carry_on("claude", odd) == ["claude", "--continue"]
    assert registry.carry_on("curl", odd) == []
