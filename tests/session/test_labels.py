"""A run's project, tags, client and exit code, and its receipt on a terminal."""

import os
import shutil

import pytest

from brake.session.repository import here
from tests.support import release
from tests.support.client import STANDARD, model_call
from tests.support.harness import PROVIDER_KEYS
from tests.support.minting import minting_env
from tests.support.opened import LiveSession
from tests.support.pausing import Run
from tests.support.repositories import git, repository
from tests.support.sessions import Terminal, caller, script, summary
from tests.support.waiting import wait_until


def test_the_project_and_branch_are_gits_own_with_no_git_installed(tmp_path, monkeypatch):
    shop = repository(tmp_path / "my shop: <1>", "fix/cart")
    git(shop, "worktree", "add", "-b", "side", tmp_path / "side")
    git(shop, "worktree", "add", "--detach", tmp_path / "detached")
    git(shop, "submodule", "add", repository(tmp_path / "library", "stable"), "vendor/parts")
    git(shop / "vendor/parts", "worktree", "add", "-b", "next", tmp_path / "of-submodule")
    for bare, tree in (("store.git", "of-bare"), ("tools/.bare", "tools/trunk")):
        git(tmp_path, "clone", "--bare", shop, bare)
        git(tmp_path / bare, "worktree", "add", tmp_path / tree, "side")
    expected = {
        shop / "deep/inside": ("my shop: <1>", "fix/cart"),
        "side": ("my shop: <1>", "side"),
        "detached": ("my shop: <1>", ""),
        shop / "vendor/parts": ("parts", "stable"),
        "of-submodule": ("parts", "next"),
        "of-bare": ("store", "side"),
        "tools/trunk": ("tools", "side"),
        "cafe\u0301": ("caf\u00e9", ""),
        " two\nlines\x1b ": ("two lines?", ""),
        os.fsdecode(b"latin\xe9"): ("latin?", ""),
        "店" * 80: ("店" * 42, ""),
        "/": ("", ""),
    }
    monkeypatch.setenv("PATH", "")
    for folder, place in expected.items():
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        monkeypatch.chdir(tmp_path / folder)
        assert here()[:2] == place
    monkeypatch.chdir(tmp_path / "side")
    shutil.rmtree(tmp_path / "side")
    assert here() == ("", "", False)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--project", " "], "1 to 128 bytes"),
        (["--project", "店" * 43], "1 to 128 bytes"),
        (["--project", "a\x1b[2Jb"], "control characters"),
        (["--tag", "ticket"], "KEY=VALUE"),
        (["--tag", "a b=c"], "cannot be a tag's name"),
        ([f"--tag=n{number}=x" for number in range(17)], "at most 16 tags"),
    ],
)
def test_a_bad_label_is_refused_before_the_command_runs(brake, flags, cause):
    result = brake.run("session", *flags, "--", "echo", "ran")
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_child_in_another_project_keeps_its_parents_cap_and_tags(brake, session):
    repository(brake.cwd, "main")
    brake.ok("cap", "set", "project:work", "--day", "0.02")
    child = ("brake", "session", "--project", "other", "--tag", "step=a=b", "--", *caller(2))
    result = session("--tag", "ticket=S-1", "--tag", "step=all", "--fail-on-stop", "--", *child)
    assert (result.returncode, result.stdout.split()) == (3, ["200", "402"])
    assert "Spend cap reached for project:work" in result.stderr
    assert "sessions show" not in result.stderr
    assert [(run["project"], run["tags"], run["exitCode"]) for run in brake.json("sessions")["items"]] == [
        ("other", {"branch": "main", "step": "a=b", "ticket": "S-1"}, 0),
        ("work", {"branch": "main", "step": "all", "ticket": "S-1"}, 3),
    ]


def test_a_child_keeps_its_parents_project_unless_it_is_in_another_repository(brake, session):
    repository(repository(brake.cwd, "main") / "blog", "main")
    session(
        "--project",
        "shop",
        "--",
        "sh",
        "-c",
        "for to in . blog ../..; do cd $to; brake session -- true; done",
    )
    assert [run["project"] for run in brake.json("sessions")["items"]] == ["shop", "blog", "shop", "shop"]


def test_a_released_server_gets_no_defaults_and_is_named_as_too_old_for_flags(brake, provider, tmp_path):
    provider.script = STANDARD
    repository(brake.cwd, "main")
    older = release.installed_beside(brake, release.unpack(tmp_path))
    env = minting_env(older, older.start())
    assert summary(brake.run("session", "--", *caller(1), env=env).stderr)["spentMicros"] == 15_030
    for flag in ("--project", "--tag"):
        result = brake.run("session", flag, "a=b", "--", "echo", "ran", env=env)
        assert (result.returncode, result.stdout) == (1, "")
        assert f"too old for {flag}." in result.stderr


@pytest.mark.parametrize("on_server", [False, True])
def test_a_terminal_gets_a_receipt_above_the_json_line(brake, provider, on_server):
    provider.script = STANDARD
    env = minting_env(brake, brake.start()) if on_server else PROVIDER_KEYS
    (brake.cwd / "call.py").write_text(caller(0)[2])
    (brake.cwd / "night.sh").write_text(f"brake session -- {caller(0)[0]} call.py 2; exit 7")
    with Terminal(brake, env) as terminal:
        terminal.run("brake", "session", "--budget", 1, "--", "sh", "night.sh")
        terminal.wait_for('"exitCode":7')
        screen = terminal.screen()
    run = brake.json("sessions", "show", "last")
    assert (run["project"], run["exitCode"]) == ("work", 7)
    of_child, of_parent, _ = screen.split('{"brakeSession"')
    assert "spent $0.0301 of $5.00 in work: 2 calls" in of_child
    assert "brake: sh spent $0.0301 of $1.00 in work: 2 calls" in of_parent
    assert "Models     test-model $0.0301" in of_parent
    assert f"Children   {run['children'][0]['session']}" in of_parent
    assert f"brake sessions show {run['session']}" in of_parent


def test_a_kill_of_an_agent_ends_its_idle_session_of_another_name(brake):
    claude = script(brake.cwd / "claude", "#!/bin/sh\necho started; exec sleep 600")
    with Run(brake, "--on-cap", "exit", "--", claude, env=PROVIDER_KEYS) as run:
        wait_until(lambda: "started" in run.stdout, "the command")
        brake.ok("kill", "agent:claude")
        assert run.finish(3)["stoppedBy"] == "killed"
    ended = brake.json("sessions", "show", "last")
    assert (ended["stoppedBy"], ended["exitCode"], ended["refused"]) == ("killed", 3, 0)
    claude.write_text("#!/bin/sh")
    assert (
        "kill switch is on for agent:claude" in brake.run("session", "--", claude, env=PROVIDER_KEYS).stderr
    )


@pytest.mark.parametrize("on_server", [False, True])
def test_an_intercepted_call_has_its_client_and_subagent(brake, provider, internet, on_server):
    provider.script = STANDARD
    brake.ok("cap", "set", "agent:claude", "--day", "0.02")
    live = LiveSession(brake, env=minting_env(brake, brake.start()) if on_server else PROVIDER_KEYS)

    def send(headers):
        made = model_call("")
        return live.request("api.anthropic.com/v1/messages", made.body, made.headers | headers).send().status

    subagent = {"User-Agent": "claude-cli/2.1", "X-Claude-Code-Agent-Id": "a1"}
    assert [send(subagent), send(subagent), send({})] == [200, 402, 200]
    live.end()
    assert [(each["client"], each["subagent"]) for each in brake.calls()] == [(None, None), ("claude", "a1")]
