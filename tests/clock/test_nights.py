"""A whole `brake session` on an injected clock sleeps through the resets of a night."""

import time
from datetime import datetime

import pytest

from tests.support.fake_provider import Reply, Usage, claude_plan
from tests.support.harness import PROVIDER_KEYS
from tests.support.pausing import COSTS_15_MILLS, Run, calling, is_alive
from tests.support.sessions import script

HOUR = 3600
LOGIN = {"Authorization": "Bearer sk-ant-oat01-made-up"}
_SHIFT = """
import pathlib, time
real = time.time_ns
time.time_ns = lambda: real() + int(pathlib.Path({!r}).read_text())
time.time = lambda: time.time_ns() / 1e9
"""


class Clock:
    """The time of day in every process of an installation. It runs on from wherever it is put."""

    def __init__(self, brake, start):
        self._offset = brake.root / "offset"
        self.start = int(datetime.fromisoformat(start).timestamp())
        self.go_to(0)
        hook = script(brake.root / "clock/sitecustomize.py", _SHIFT.format(str(self._offset)))
        brake.env |= {"PYTHONPATH": str(hook.parent), "TZ": "UTC"}

    def go_to(self, hours):
        self.now = int(self.start + hours * HOUR)
        draft = self._offset.with_suffix(".draft")
        draft.write_text(str(int(self.now - time.time()) * 10**9))
        draft.replace(self._offset)


@pytest.fixture
def clock(brake):
    return Clock(brake, "2027-01-15T18:00:00Z")


def stop_of(brake):
    (session,) = brake.json("status")["sessions"]
    assert session["state"] == "paused"
    return session["stop"]["type"], session["stop"]["resetsAt"][11:16]


def test_a_run_sleeps_through_a_quota_window_and_a_daily_reset(brake, provider, clock):
    def plan(call):
        if "Authorization" not in call.headers:
            return COSTS_15_MILLS
        used = 85 if len(provider.calls) == 1 else 5
        return Reply(usage=Usage(10, 1000), headers=claude_plan(used, resets_in=5 * HOUR, now=clock.now))

    provider.script = plan
    night = calling(f"""
        say(call("One", {LOGIN}), call("Two", {LOGIN}), call("Three"), call("Four"))
    """)
    flags = ("--on-cap", "wait", "--quota", 80, "--day-budget", 0.02)
    with Run(brake, *flags, "--", *night, env=PROVIDER_KEYS) as run:
        run.wait_for_pause()
        clock.go_to(4.9)
        assert (stop_of(brake), len(provider.calls)) == (("quota_reached", "23:00"), 1)
        clock.go_to(5.01)
        run.wait_for_pause(2)
        clock.go_to(5.9)
        assert (stop_of(brake), len(provider.calls)) == (("budget_exceeded", "00:00"), 3)
        clock.go_to(6.01)
        found = run.finish()
    assert run.stdout.split() == ["200"] * 4
    assert (found["calls"], found["stoppedBy"]) == (4, None)
    assert 5.9 * HOUR < found["pausedSeconds"] < 6.1 * HOUR
    assert brake.spent_micros() == provider.bill_micros
    brake.ok("verify")


@pytest.mark.parametrize("flags", [(), ("--quota", 80)])
def test_a_plans_own_refusal_is_slept_through(brake, provider, clock, flags):
    full = Reply(status=429, headers=claude_plan(100, resets_in=2 * HOUR, now=clock.now))
    provider.script = lambda call: full if len(provider.calls) == 1 else COSTS_15_MILLS
    with Run(brake, "--on-cap", "wait", *flags, "--", *calling(f"say(call('Hi', {LOGIN}))")) as run:
        run.wait_for_pause()
        assert stop_of(brake) == ("quota_reached", "20:00")
        clock.go_to(2.01)
        run.finish()
    assert (run.stdout, len(provider.calls)) == ("200\n", 2)
    assert brake.spent_micros() == provider.bill_micros


def test_an_hours_reset_lets_a_run_go_on_and_the_end_of_its_time_ends_it(brake, provider, clock):
    provider.script = COSTS_15_MILLS
    brake.ok("cap", "set", "prov:anthropic", "--hour", 0.02)
    program = calling("[call(f'Hi {number}') for number in range(3)]; time.sleep(600)")
    with Run(brake, "--on-cap", "wait", "--ttl", "90m", "--", *program, env=PROVIDER_KEYS) as run:
        run.wait_for_pause()
        assert stop_of(brake) == ("budget_exceeded", "19:00")
        clock.go_to(1.01)
        tree = run.wait_for_pause(2)
        clock.go_to(1.6)
        run.finish(3)
        assert not any(map(is_alive, tree))
    assert len(provider.calls) == 2
    assert "--ttl" in run.stderr


def test_a_models_weekly_cap_pauses_a_run_until_monday_and_its_kill_ends_the_run(brake, provider, clock):
    provider.script = COSTS_15_MILLS
    brake.ok("cap", "set", "model:test-*", "--week", 0.02)
    program = calling("[call(f'Hi {number}') for number in range(3)]; time.sleep(600)")
    with Run(brake, "--on-cap", "wait", "--ttl", "7d", "--", *program, env=PROVIDER_KEYS) as run:
        run.wait_for_pause()
        assert "brake raise 'model:test-*' --by 0.02 --period week" in run.stderr
        clock.go_to(53.9)
        assert (stop_of(brake), len(provider.calls)) == (("budget_exceeded", "00:00"), 1)
        clock.go_to(54.01)
        tree = run.wait_for_pause(2)
        brake.ok("kill", "model:test-*")
        run.finish(3)
        assert not any(map(is_alive, tree))
    assert len(provider.calls) == 2
