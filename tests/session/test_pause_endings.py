"""`--on-cap exit`, and every way in which a paused run ends."""

import signal
import sys

import psutil
import pytest

from tests.support.fake_provider import Gate, Reply
from tests.support.harness import PROVIDER_KEYS
from tests.support.needs import require
from tests.support.pausing import COSTS_15_MILLS, Run, calling, is_alive
from tests.support.sessions import Terminal
from tests.support.waiting import wait_until

PAUSES = ("--on-cap", "wait", "--budget", 0.001)
# A shell loop that never gives up, beside a process that has detached itself.
SPINS = calling("""
    os.system("(setsid sleep 600 &)")
    say("started")
    wait_for("go")
    while True:
        say(call("Hi"))
        time.sleep(0.2)
""")


def started(brake, run, go=True):
    wait_until(lambda: "started" in run.stdout, "the command")
    tree = run.processes()
    if go:
        (brake.cwd / "go").touch()
    return tree


@pytest.mark.parametrize(
    ("flags", "statuses", "code"),
    [
        (("--budget", 0.02), ["200", "402"], 3),
        (("--budget", 0.02, "--isolate"), ["200", "402"], 3),
        (("--identical", 2), ["200", "200", "429"], 4),
    ],
)
def test_exit_delivers_the_stop_and_ends_everything(brake, provider, flags, statuses, code):
    if "--isolate" in flags:
        require("bwrap", "install bubblewrap")
    provider.script = COSTS_15_MILLS
    with Run(brake, "--on-cap", "exit", *flags, "--", *SPINS, env=PROVIDER_KEYS) as run:
        tree = started(brake, run)
        found = run.finish(code)
        assert not any(map(is_alive, tree))
    assert run.stdout.split()[1:][: len(statuses)] == statuses
    assert (found["exitCode"], found["spentMicros"]) == (code, provider.bill_micros)


@pytest.mark.parametrize(("budget", "code"), [(1, 7), (0.001, 3)])
def test_exit_keeps_the_commands_code_unless_it_met_a_stop(session, budget, code):
    program = calling("call('Hi'); raise SystemExit(7)")
    assert session("--on-cap", "exit", "--budget", budget, "--", *program).returncode == code


def test_a_kill_ends_a_command_that_makes_no_call_and_ignores_sigterm(brake):
    command = ("sh", "-c", "trap '' TERM; echo started; sleep 600")
    with Run(brake, "--on-cap", "exit", "--", *command) as run:
        tree = started(brake, run, go=False)
        brake.ok("kill", run.scope)
        assert run.finish(3)["stoppedBy"] == "killed"
        assert not any(map(is_alive, tree))
    assert f"all that it started. The kill switch is on for {run.scope}." in run.stderr


def test_a_kill_in_the_middle_of_a_call_ends_a_run_that_would_wait(brake, provider):
    provider.script = Reply(gate=Gate())
    with Run(brake, "--on-cap", "wait", "--", *calling("say(call('Hi'))"), env=PROVIDER_KEYS) as run:
        wait_until(lambda: provider.calls, "the call")
        brake.ok("kill", "prov:anthropic")
        run.finish(3)
    assert run.stdout == "403\n"


@pytest.mark.parametrize("how", ["kill", signal.SIGTERM, signal.SIGHUP])
def test_a_paused_run_ends_with_all_that_it_started(brake, provider, how):
    with Run(brake, *PAUSES, "--", *SPINS, env=PROVIDER_KEYS) as run:
        started(brake, run)
        tree = run.wait_for_pause()
        if how == "kill":
            brake.ok("kill")
        else:
            run.process.send_signal(how)
        found = run.finish(3 if how == "kill" else 128 + how)
        assert not any(map(is_alive, tree))
    assert found["stoppedBy"] == ("killed" if how == "kill" else "budget_exceeded")
    assert provider.calls == []


def test_under_nohup_a_paused_run_outlasts_a_hang_up(brake):
    def nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with Run(brake, *PAUSES, "--", *calling("say(call('Hi'))"), env=PROVIDER_KEYS, preexec_fn=nohup) as run:
        run.wait_for_pause()
        run.process.send_signal(signal.SIGHUP)
        run.raise_by(1)
        run.finish()
    assert run.stdout == "200\n"


RAW = calling("""
    import termios, tty
    tty.setraw(0)
    modes = termios.tcgetattr(0)
    status = call("Hi")
    say("answered", status, "still raw" if termios.tcgetattr(0) == modes else "cooked")
    call("Dear", max_tokens=16000)
    time.sleep(600)
""")


@pytest.mark.parametrize("under_a_shell", [False, True])
def test_the_terminals_keys_work_on_a_paused_command_in_raw_mode(brake, under_a_shell):
    (brake.cwd / "raw.py").write_text(RAW[-1])
    command = (sys.executable, "raw.py")
    if under_a_shell:  # With job control, it gives the terminal to another process group.
        command = ("bash", "--norc", "-ic", f"{sys.executable} raw.py; echo lost $?")
    with Terminal(brake, PROVIDER_KEYS) as terminal:
        terminal.run("brake", "session", *PAUSES, "--", *command)
        terminal.wait_for("brake: paused.")
        (job,) = psutil.Process(int(terminal.tmux("display", "-p", "#{pane_pid}"))).children()
        tree = [each for each in job.children(recursive=True) if "raw.py" in " ".join(each.cmdline())]

        terminal.press("C-z")
        terminal.wait_for("Stopped")
        terminal.run("fg")
        wait_until(lambda: job.status() != psutil.STATUS_STOPPED, "fg")
        wait_until(lambda: {each.status() for each in tree} == {psutil.STATUS_STOPPED}, "the pause to hold")

        brake.ok("raise", "--by", 0.05)
        terminal.wait_for("answered 200 still raw")
        terminal.wait_for("brake: paused.", times=2)
        terminal.press("C-c")
        terminal.wait_for('"exitCode":130')
        assert not any(map(is_alive, tree))
        terminal.run("sh", "-c", "stty -a | grep -o ' icanon' | tr a-z A-Z")
        terminal.wait_for("ICANON")
