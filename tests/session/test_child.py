"""The command runs as it would without Brake: exit codes, streams, signals and job control."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.needs import require
from tests.support.sessions import Terminal, script, summary
from tests.support.waiting import PATIENCE_SECONDS, wait_until

# Names each signal that it gets, and ends on SIGTERM. In a terminal it also answers lines.
LISTENER = """
import os, signal, sys
def note(number, frame):
    os.write(1, f"got {signal.Signals(number).name}\\n".encode())
    if number == signal.SIGTERM:
        os._exit(7)
for name in ("INT", "QUIT", "HUP", "USR1", "TERM", "WINCH"):
    signal.signal(getattr(signal, "SIG" + name), note)
print("listening", os.getpid(), flush=True)
for line in sys.stdin:
    print(line.upper(), flush=True)
"""


@pytest.fixture(params=["plain", "isolated"])
def flags(request):
    if request.param == "plain":
        return ()
    require("bwrap", "install bubblewrap")
    return ("--isolate",)


@pytest.mark.parametrize(("command", "code"), [("exit 0", 0), ("exit 42", 42), ("kill -KILL $$", 137)])
def test_exit_code_is_the_commands(session, flags, command, code):
    result = session(*flags, "--", "sh", "-c", command)
    assert result.returncode == summary(result.stderr)["exitCode"] == code


@pytest.mark.parametrize("program", ["no-such-program", "./not-executable"])
def test_command_that_cannot_start_is_127(brake, session, flags, program):
    (brake.cwd / "not-executable").touch()
    result = session(*flags, "--", program)
    assert result.returncode == summary(result.stderr)["exitCode"] == 127
    assert "cannot start" in result.stderr
    assert program in result.stderr


def test_streams_and_arguments_pass_untouched(brake, session, flags):
    no_shebang = script(brake.cwd / "run", 'cat; printf "[%s]" "$@"; yes | head -1; printf unfinished >&2')
    result = session(*flags, "--", no_shebang, "--budget", "a b", "$(id)", "", "--", input="typed ")
    assert result.stdout == "typed [--budget][a b][$(id)][][--]y\n"
    assert "Broken pipe" not in result.stderr
    assert summary(result.stderr)["exitCode"] == 0


def test_inherited_descriptors_reach_the_command(brake, flags):
    read, write = os.pipe()
    code = f"import os; os.write({write}, b'through')"
    process = brake.popen("session", *flags, "--", sys.executable, "-c", code, pass_fds=[write])
    os.close(write)
    with open(read) as pipe:
        assert pipe.read() == "through"
    assert process.wait() == 0


def test_signals_sent_to_brake_reach_the_command(brake, flags):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = brake.popen("session", *flags, "--", sys.executable, "-c", LISTENER, **pipes)
    assert process.stdout.readline().startswith("listening")
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGUSR1, signal.SIGTERM):
        process.send_signal(number)
        assert process.stdout.readline() == f"got {number.name}\n"
    assert process.wait(PATIENCE_SECONDS) == 7
    assert summary(process.stderr.read())["exitCode"] == 7


def test_terminal_keys_arrive_once_and_the_job_stops_and_continues(brake, flags):
    (brake.cwd / "listen.py").write_text(LISTENER)
    with Terminal(brake, {}) as terminal:
        terminal.run("brake", "session", *flags, "--", sys.executable, "listen.py")
        terminal.wait_for("listening")
        terminal.press("C-c")
        terminal.wait_for("got SIGINT")
        terminal.tmux("resize-window", "-x", 100)
        terminal.wait_for("got SIGWINCH")

        terminal.press("C-z")
        terminal.wait_for("Stopped")
        terminal.run("fg")
        terminal.run("hello")
        terminal.wait_for("HELLO")

        # A signal from elsewhere is not the terminal's, although the job is in the foreground.
        (job,) = psutil.Process(int(terminal.tmux("display", "-p", "#{pane_pid}"))).children()
        job.send_signal(signal.SIGINT)
        terminal.wait_for("got SIGINT", times=2)
        job.terminate()
        terminal.wait_for('"exitCode":7')
        assert terminal.screen().count("got SIGINT") == 2


def test_command_that_stops_itself_returns_the_shell(brake):
    with Terminal(brake, {}) as terminal:
        terminal.run("brake", "session", "--", "sh", "-c", "kill -STOP $$; echo $((6 * 7))th")
        terminal.wait_for("Stopped")
        terminal.run("fg")
        terminal.wait_for("42th")


def test_terminal_is_reset_after_a_command_is_killed_in_raw_mode(brake):
    with Terminal(brake, {}) as terminal:
        terminal.run("brake", "session", "--", "sh", "-c", "stty raw -echo; kill -KILL $$")
        terminal.wait_for('"exitCode":137')
        terminal.run("stty", "-a")
        terminal.wait_for(" echo echoe")


def test_closing_the_terminal_ends_the_command_and_the_session(brake):
    saved = brake.root / "summary.json"
    with Terminal(brake, {}) as terminal:
        terminal.run(
            "exec", "brake", "session", "--summary-file", saved, "--", "sh", "-c", "echo $((6 * 7))th; cat"
        )
        terminal.wait_for("42th")
    wait_until(lambda: saved.read_text().endswith("\n"), "the summary")
    assert summary(saved.read_text())["spentMicros"] == 0
