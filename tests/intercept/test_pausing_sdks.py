"""A program on the official SDKs is paused in the second call of each, raised, and finishes."""

import re
import sys
from pathlib import Path

import pytest

from tests.support.client import STANDARD_MICROS, standard
from tests.support.harness import PROVIDER_KEYS
from tests.support.minting import minting_env
from tests.support.pausing import Run

TASK = "import gc; gc.disable()\n" + (Path(__file__).parent / "clients/paused_task.py").read_text()
STEPS = [f"Step {number}" for number in range(1, 7)]


@pytest.mark.parametrize(
    ("where", "flags", "how"),
    [
        ("embedded", [], ["no-retries"]),
        ("server", ["--no-intercept"], []),
        ("server", ["--lock-network"], ["hard-coded", "no-retries"]),
    ],
    ids=["embedded", "server", "intercepted-on-a-server"],
)
def test_no_step_is_lost_or_billed_twice(brake, internet, provider, where, flags, how):
    provider.script = lambda call: standard(text=re.search(r"Step \d", call.raw.decode())[0])
    env = minting_env(brake, brake.start()) if where == "server" else PROVIDER_KEYS
    command = (sys.executable, "-c", TASK, *how)
    with Run(brake, "--on-cap", "wait", "--budget", "0.02", *flags, "--", *command, env=env) as run:
        for number, paid_steps in enumerate((1, 3, 5), 1):
            run.wait_for_pause(number)
            assert len(provider.calls) == paid_steps
            run.raise_by("0.03")
        found = run.finish()
    assert run.stdout.splitlines() == STEPS
    assert found["spentMicros"] == brake.spent_micros() == internet.bill_micros == 6 * STANDARD_MICROS
    assert (found["calls"], found["cutReplies"], found["stoppedBy"]) == (6, 0, None)
