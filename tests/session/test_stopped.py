"""What a person sees of a session that is stopped or paused, and how they let it go on."""

import json

from tests.admin.conftest import AdminApi
from tests.support.client import STANDARD, call
from tests.support.harness import PROVIDER_KEYS
from tests.support.pausing import Run
from tests.support.sessions import caller
from tests.support.waiting import wait_until

UNTIL_IT_WORKS = ("sh", "-c", 'until [ "$("$@")" = 200 ]; do sleep 0.2; done', "sh", *caller(1))


def test_a_loop_of_refusals_is_told_of_other_modes_and_succeeds_once_raised(brake, provider):
    provider.script = STANDARD
    with Run(brake, "--budget", 0, "--fail-on-stop", "--", *UNTIL_IT_WORKS, env=PROVIDER_KEYS) as run:
        wait_until(lambda: "--on-cap exit" in run.stderr and "--on-cap wait" in run.stderr, "the notice")
        assert f"STOPPED: {run.scope} (" in brake.ok("status")
        assert "can make calls again" in brake.ok("raise", "--by", 1)
        found = run.finish(0)
    assert (found["stoppedBy"], found["calls"], found["refused"] >= 3) == (None, 1, True)
    assert ("STOP." in run.stderr, run.stderr.count("--on-cap exit")) == (False, 1)
    late = brake.run("raise", run.scope, "--by", 1)
    assert (late.returncode, late.stdout, "has ended" in late.stderr) == (1, "", True)


def test_closing_lines_never_advise_raising_the_session_that_ended(session):
    lines = session("--budget", 0, "--", *caller(3)).stderr
    assert "brake raise" not in lines
    assert "a larger --budget" in lines and "3 calls were refused" in lines
    lines = session("--day-budget", 0, "--", *caller(1)).stderr
    assert "brake raise agent:cli" in lines and "--budget" not in lines and "--on-cap exit" not in lines


def test_status_says_what_a_paused_run_waits_for(brake, provider):
    provider.script = STANDARD
    flags = ("--on-cap", "wait", "--day-budget", 0, "--fail-on-stop")
    with Run(brake, *flags, "--", *caller(1), env=PROVIDER_KEYS) as run:
        run.wait_for_pause()
        [paused] = wait_until(
            lambda: [each for each in brake.json("status")["sessions"] if each["pausedSeconds"]], "a second"
        )
        assert (paused["state"], paused["stop"]["scope"]) == ("paused", "agent:cli")
        text = brake.ok("status")
        assert f"PAUSED: {run.scope} (" in text
        assert "waits for a raise or the reset of the $0.00 day cap on agent cli" in text
        assert brake.ok("status", "--line").startswith("brake PAUSED (until a raise or the day reset in ")
        assert "still waits for a raise" in brake.ok("resume", run.scope)
        assert "goes on by itself" in brake.ok("raise", "--by", 1)
        found = run.finish(0)
    assert (found["stoppedBy"], found["pausedSeconds"] >= 1, found["waitedSeconds"]) == (None, True, 0)


def test_several_stopped_sessions_are_listed_and_none_is_raised(brake, provider):
    provider.script = STANDARD
    api = AdminApi(brake, brake.start())
    parent = api.key(canMintSessions=True)["token"]
    first, second = (api.make("/v1/sessions", {"budgetMicros": 0}, parent) for _ in range(2))
    for each in (first, second):
        assert call(api.server.url, key=each["token"]).status == 402
    remote = {"BRAKE_API_URL": api.server.api_url, "BRAKE_ADMIN_TOKEN": api.token}
    refused = brake.run("raise", "--by", 1, env=remote)
    listed = [line.split()[0] for line in refused.stderr.splitlines()[1:]]
    assert (refused.returncode, set(listed)) == (2, {f"sess:{each['sessionId']}" for each in (first, second)})
    assert api.send("POST", "/v1/raise", {"byMicros": 1}, first["token"]).status == 403
    own = json.loads(brake.ok("status", "--json", env=remote | {"BRAKE_KEY": first["token"]}))["session"]
    assert (own["state"], own["stop"]["capMicros"], own["stop"]["mayRaise"]) == ("stopped", 0, False)
    api.send("DELETE", f"/v1/sessions/{second['keyId']}")
    assert "may not be enough" in brake.ok("raise", "--by", "0.001", env=remote)
