"""`--on-cap wait`: what pauses a run, what lets it go on, and that no call is lost or paid for twice."""

import sys

import psutil
import pytest

from tests.support.fake_provider import Gate, Reply, Usage
from tests.support.harness import PROVIDER_KEYS
from tests.support.needs import require
from tests.support.pausing import COSTS_15_MILLS, PAUSED, Run, calling, is_alive
from tests.support.sessions import caller
from tests.support.waiting import wait_until

WAIT = ("--on-cap", "wait")


@pytest.fixture(autouse=True)
def priced(provider):
    provider.script = COSTS_15_MILLS


def prompts(provider):
    return [call.body["messages"][0]["content"] for call in provider.calls]


def test_a_raise_that_is_too_small_pauses_again_and_no_reply_is_cut_to_fit(brake, provider):
    env = PROVIDER_KEYS | {"MORE": '{"max_tokens": 4000}'}  # Its whole reply may cost $0.06.
    with Run(brake, *WAIT, "--budget", 0.07, "--", *caller(2), env=env) as run:
        run.wait_for_pause()
        assert f"brake raise {run.scope} --by" in run.stderr
        status = brake.json("status")
        assert [each["state"] for each in status["sessions"]] == ["paused"]
        assert {cap["held"] for cap in status["scopes"]} == {0}
        run.raise_by(0.001)
        run.wait_for_pause(2)
        run.raise_by(1)
        found = run.finish()
    assert run.stdout.split() == ["200", "200"]
    assert [call.limit for call in provider.calls] == [4000, 4000]
    assert (found["spentMicros"], found["stoppedBy"], found["cutReplies"]) == (provider.bill_micros, None, 0)


def test_running_calls_finish_first_and_a_gone_clients_call_is_dropped(brake, provider):
    gate = Gate()
    provider.script = lambda call: Reply(usage=Usage(input=10, output=10), gate=gate)
    program = calling("""
        slow = Thread(target=lambda: say("slow", call("slow")))
        slow.start()
        wait_for("next")
        dear = connect("dear", max_tokens=16000)
        wait_for("later")
        late = Thread(target=lambda: say("late", call("late")))
        late.start()
        signal.signal(signal.SIGCONT, lambda *_: (dear.close(), Path("woke").touch()))
        say("sent")
        wait_for("woke")
        say("again", call("dear again", max_tokens=16000))
    """)
    with Run(brake, *WAIT, "--budget", 0.1, "--", *program, env=PROVIDER_KEYS) as run:
        wait_until(lambda: provider.calls, "the slow call")
        (brake.cwd / "next").touch()
        wait_until(lambda: brake.json("kills")["events"], "the dear call's refusal")
        (brake.cwd / "later").touch()
        wait_until(lambda: "sent" in run.stdout, "the late call")
        assert PAUSED not in run.stderr
        gate.open()
        run.wait_for_pause()
        assert (prompts(provider), "slow 200" in run.stdout) == (["slow"], True)
        run.raise_by(1)
        found = run.finish()
    assert {"late 200", "again 200"} <= set(run.stdout.splitlines())
    assert sorted(prompts(provider)) == ["dear again", "late", "slow"]
    assert found["spentMicros"] == provider.bill_micros


def test_a_loop_waits_for_a_resume(brake, provider):
    with Run(brake, *WAIT, "--identical", 2, "--", *caller(3, "same"), env=PROVIDER_KEYS) as run:
        run.wait_for_pause()
        assert len(provider.calls) == 2
        brake.ok("resume", run.scope)
        run.finish()
    assert run.stdout.split() == ["200"] * 3


@pytest.mark.parametrize("flags", [(), ("--lock-network",)])
def test_the_whole_tree_stops_while_it_forks_and_one_that_was_stopped_stays_so(brake, flags):
    if flags:
        require("bwrap", "install bubblewrap")
    program = calling("""
        os.system("setsid sh -c 'while :; do (sleep 0.2 &); sleep 0.01; done' &")
        os.system("(env -i setsid sleep 601 &)")
        asleep = subprocess.Popen(["sleep", "602"])
        asleep.send_signal(signal.SIGSTOP)
        say(call("Hi"))
        wait_for("end")
    """)
    with Run(brake, *WAIT, *flags, "--budget", 0.001, "--", *program, env=PROVIDER_KEYS) as run:
        by_command = {" ".join(each.cmdline()): each for each in run.wait_for_pause()}
        assert any(command.startswith("sh -c while") for command in by_command)
        run.raise_by(1)
        wait_until(lambda: "200" in run.stdout, "the call")
        assert by_command["sleep 601"].status() == psutil.STATUS_SLEEPING
        assert by_command["sleep 602"].status() == psutil.STATUS_STOPPED
        (brake.cwd / "end").touch()
        run.finish()


def test_no_process_is_stopped_with_the_ledgers_lock(brake):
    writer = f"""
import apsw, time
ledger = apsw.Connection({str(brake.ledger_path)!r})
ledger.set_busy_timeout(60_000)
while True:
    ledger.execute("BEGIN IMMEDIATE"); time.sleep(0.2); ledger.execute("COMMIT"); time.sleep(0.05)
"""
    program = calling(f"subprocess.Popen({[sys.executable, '-c', writer]}); say(call('Hi'))")
    with Run(brake, *WAIT, "--budget", 0.001, "--", *program, env=PROVIDER_KEYS) as run:
        run.wait_for_pause()
        brake.ok("kill", run.scope)
        run.finish(3)


def test_nothing_stays_stopped_when_brake_is_killed(brake):
    program = calling("subprocess.Popen(['setsid', 'sleep', '600']); kept = connect('Hi'); time.sleep(600)")
    with Run(brake, *WAIT, "--budget", 0.001, "--", *program, env=PROVIDER_KEYS) as run:
        tree = run.wait_for_pause()
        run.process.kill()
        wait_until(lambda: {each.status() for each in tree} == {psutil.STATUS_SLEEPING}, "all to go on")


def test_a_server_learns_that_a_paused_session_was_killed(brake):
    brake.ok("init")
    server = brake.start()
    key = brake.json("keys", "create", "--name", "minter", "--can-mint-sessions")["token"]
    env = {"BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url, "BRAKE_KEY": key}
    with Run(brake, *WAIT, "--budget", 0.001, "--", *caller(1), env=env) as run:
        run.wait_for_pause()
        run.process.kill()
        wait_until(lambda: not brake.json("status")["sessions"], "the session to end")


def test_a_child_pauses_alone_for_its_own_budget_and_with_its_parent_for_the_parents(brake, provider):
    child = brake.argv("session", *WAIT, "--budget", 0.02, "--", *caller(3))
    with Run(brake, *WAIT, "--budget", 0.035, "--", *child, env=PROVIDER_KEYS) as run:
        wait_until(lambda: PAUSED in run.stderr, "the child's pause")
        (paused,) = brake.json("status")["sessions"]
        assert f"sess:{paused['sessionId']}" != run.scope
        brake.ok("raise", f"sess:{paused['sessionId']}", "--by", 1)
        assert len(run.wait_for_pause(2)) == 2  # The child's own Brake, and its command.
        run.raise_by(1)
        found = run.finish()
    assert run.stdout.split() == ["200"] * 3
    assert found["spentMicros"] == provider.bill_micros


def test_a_paused_child_ends_when_its_parent_has_been_killed(brake):
    child = brake.argv("session", *WAIT, "--budget", 0.001, "--", *caller(1))
    with Run(brake, "--", *child, env=PROVIDER_KEYS) as run:
        wait_until(lambda: PAUSED in run.stderr, "the child's pause")
        tree = run.processes()
        run.process.kill()
        wait_until(lambda: not any(map(is_alive, tree)), "the child to end")
