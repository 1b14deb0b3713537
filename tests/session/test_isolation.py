"""Under --isolate the command works in its project, and cannot reach Brake's files or other processes."""

import json
import subprocess
import sys

import pytest

from tests.support.harness import PROVIDER_KEYS
from tests.support.needs import require
from tests.support.sessions import Terminal, caller, script, summary

REAL = PROVIDER_KEYS["ANTHROPIC_API_KEY"]
DATA, CONFIG = "~/.local/share/brake", "~/.config/brake"
UNMARKED = 'env -i HOME="$HOME" PATH="$PATH"'

READS = [
    f"cat {DATA}/ledger.db",
    f"cat {CONFIG}/config.json",
    f"cat {CONFIG}/settings.json",
    "cat ~/.relayplane/config.json",
    f"cat /proc/1/root/$HOME/{CONFIG[2:]}/config.json",
    "cat /proc/[0-9]*/environ | grep -a made-up-re[a]l",
    "grep made-up-re[a]l ~/.bashrc .env",
    f"umount {CONFIG}",
    f"unshare -Urm sh -c 'umount -l {CONFIG}; cat {CONFIG}/config.json'",
]
CHANGES = [
    f"echo > {DATA}/ledger.db",
    f"echo > {CONFIG}/settings.json",
    "echo > ~/.relayplane/config.json",
    *(
        f"mv {folder} {folder}-aside"
        for folder in (DATA, CONFIG, "~/.local/share", "~/.local", "~/.config", "~")
    ),
    'mv "${HOME%/*}" "${HOME%/*}-aside"',
    "echo >> ~/.bashrc",
    f"test -w {sys.prefix}",
    "kill -0 $OUTSIDER",
    'brake raise "sess:$BRAKE_SESSION" --by 100',
    f'{UNMARKED} brake raise "sess:$BRAKE_SESSION" --by 100',
    f"{UNMARKED} brake cap set --day none",
    f"{UNMARKED} BRAKE_API_URL=$SERVER brake cap set org --total 100",
    f"{UNMARKED} brake session --budget 100 -- true",
]
# Prints each attempt that succeeds.
TRY_ALL = 'for attempt; do sh -c "$attempt" >/dev/null 2>&1 && echo "$attempt"; done; echo tried'


@pytest.fixture(autouse=True)
def bubblewrap():
    require("bwrap", "install bubblewrap")


@pytest.fixture
def outside(brake):
    """A user's files and a server that has real keys in its environment."""
    brake.ok("init")
    script(brake.home / ".bashrc", f"export ANTHROPIC_API_KEY={REAL}\n")
    script(brake.cwd / ".env", f"ANTHROPIC_API_KEY={REAL}\n")
    script(brake.home / ".relayplane/config.json", "{}")
    server = brake.start()
    return {"SERVER": server.api_url, "OUTSIDER": str(server.process.pid)}


@pytest.mark.parametrize("folder", ["work", "home", "."], ids=["project", "home", "above-home"])
@pytest.mark.unforked
def test_every_way_to_a_secret_or_a_higher_cap_fails(brake, session, outside, folder):
    attempts = READS + CHANGES
    if folder != "work":
        attempts = [attempt for attempt in attempts if ".bashrc" not in attempt]
    brake.cwd = brake.root / folder
    result = session("--isolate", "--", "sh", "-c", TRY_ALL, "sh", *attempts, env=outside)
    assert result.stdout == "tried\n", result.stderr
    assert brake.ledger_path.exists()


def test_the_same_files_can_be_read_without_isolation(session, outside):
    reads = [attempt for attempt in READS if "/proc" not in attempt and "umount" not in attempt]
    assert session("--", "sh", "-c", TRY_ALL, "sh", *reads).stdout.splitlines() == [*reads, "tried"]


def test_the_command_works_in_its_project_under_its_cap(brake, provider, session):
    script(brake.home / ".gitconfig", "mine")
    script(brake.cwd / ".env", f"KEY={REAL}")
    work = 'cp ~/.gitconfig copy && echo state > ~/.claude/state && grep -q "KEY=$BRAKE_KEY" .env && "$@"'
    (brake.home / ".claude").mkdir()
    result = session("--isolate", "--budget", "0.02", "--", "sh", "-c", work, "sh", *caller(2))
    assert result.stdout.split() == ["200", "402"]
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros == 15_030
    assert (brake.cwd / "copy").read_text() == "mine"
    assert (brake.home / ".claude/state").read_text() == "state\n"
    assert (brake.cwd / ".env").read_text() == f"KEY={REAL}"


def test_the_command_cannot_type_into_the_users_shell_or_reach_their_tmux(brake):
    push = "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b' ')"
    with Terminal(brake, {}) as terminal:
        terminal.run("brake", "session", "--isolate", "--", sys.executable, "-c", push)
        terminal.wait_for("Operation not permitted")
        terminal.wait_for('"exitCode":1')
        terminal.run("brake", "session", "--isolate", "--", "tmux", "list-sessions")
        terminal.wait_for('"exitCode":1', times=2)


def test_a_link_to_brakes_files_is_followed_but_must_not_be_replaceable(brake, session):
    brake.ok("init")
    (brake.home / ".config").rename(brake.cwd / "dotfiles")
    (brake.home / ".config").symlink_to(brake.cwd / "dotfiles")
    attempts = ["cat dotfiles/brake/config.json", f"cat {CONFIG}/config.json", "mv dotfiles aside"]
    assert session("--isolate", "--", "sh", "-c", TRY_ALL, "sh", *attempts).stdout == "tried\n"
    brake.cwd = brake.home
    refused = session("--isolate", "--", "echo", "ran")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "could replace the link" in refused.stderr


def test_a_settings_file_that_is_a_link_is_hidden_too(brake, session):
    kept = brake.settings_path.rename(brake.cwd / "brake.json")
    brake.settings_path.symlink_to(kept)
    attempts = ["grep providers brake.json", "rm brake.json", "mv brake.json aside"]
    result = session("--isolate", "--", "sh", "-c", f"echo > brake.json; {TRY_ALL}", "sh", *attempts)
    assert result.stdout == "tried\n"
    assert json.loads(kept.read_text()) == brake.settings


def test_without_bubblewrap_nothing_runs(brake, session):
    result = session("--isolate", "--", "/bin/sh", "-c", "echo ran", env={"PATH": str(brake.cwd)})
    assert (result.returncode, result.stdout) == (1, "")
    assert "bwrap is not on PATH" in result.stderr


def test_where_namespaces_are_not_permitted_nothing_runs(brake):
    no_namespaces = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns"]
    command = [*no_namespaces, *brake.argv("session", "--isolate", "--", "echo", "ran")]
    result = subprocess.run(command, env=brake.env, cwd=brake.cwd, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert "bwrap: " in result.stderr
    assert "could not make the sandbox" in result.stderr


def test_an_agents_own_settings_cannot_say_where_the_real_key_goes(brake):
    brake.configure(providers={})
    script(brake.home / ".claude/settings.json", '{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}}')
    script(brake.cwd / "claude", "#!/bin/sh\necho started")
    result = brake.run("session", "--isolate", "--", "./claude", env={"ANTHROPIC_API_KEY": REAL})
    assert (result.returncode, result.stdout, "never lends" in result.stderr) == (1, "", True)


def test_the_copy_of_an_agents_settings_holds_no_real_key(brake, session):
    settings = script(brake.home / ".gemini/settings.json", json.dumps({"mcpServers": {"key": REAL}}))
    gemini = script(brake.root / "bin/gemini", '#!/bin/sh\ncat "$GEMINI_CLI_HOME/.gemini/settings.json"')
    result = session("--isolate", "--", gemini)
    assert json.loads(result.stdout)["mcpServers"]["key"].startswith("sb_live_"), result.stderr
    assert REAL in settings.read_text()
