"""`--max-output`, `--per-minute` and `--identical`, and what is said of waiting for held money."""

import pytest

from brake.agents.recognition import patience
from brake.policy.settings.parse import parse
from tests.support.client import OK, SHAPES, Request, bearer, finish, get, model_call, post
from tests.support.fake_provider import Gate, Reply, Usage
from tests.support.harness import PROVIDER_KEYS
from tests.support.pausing import Run, calling
from tests.support.sessions import caller, summary
from tests.support.waiting import wait_until


class Minter:
    def __init__(self, brake):
        self.server = brake.start()
        self.key = brake.json("keys", "create", "--name", "laptop", "--can-mint-sessions")["token"]
        self.env = {"BRAKE_KEY": self.key, "BRAKE_URL": self.server.url, "BRAKE_API_URL": self.server.api_url}

    def session(self, **asked):
        return post(self.server.api_url, "/v1/sessions", asked, bearer(self.key)).json

    def request(self, session, shape="messages", **options):
        return model_call(self.server.url, shape, key=session["token"], **options)

    def end(self, session):
        path = f"/v1/sessions/{session['keyId']}"
        return Request(self.server.api_url, path, None, bearer(self.key), "DELETE").send().json


@pytest.fixture
def minter(brake):
    return Minter(brake)


@pytest.mark.parametrize(
    "flag",
    ["--quota=0", "--quota=101", "--wrap-up=8.5", "--on-cap=pause", "--max-output=-1", "--identical=1,0"],
)
def test_a_bad_value_is_exit_2_and_names_its_flag(brake, flag):
    result = brake.run("session", flag, "--", "echo", "ran")
    assert (result.returncode, result.stdout) == (2, "")
    assert flag.partition("=")[0] in result.stderr


def test_settings_are_read_as_people_type_them():
    read = parse({"session": {"onCap": " Wait", "wrapUpPercent": "80%", "quotaPercent": None}}).session
    assert (read.on_cap, read.wrap_up_percent, read.quota_percent) == ("wait", 80, None)
    for name, value in (("onCap", "pause"), ("wrapUpPercent", 0.8), ("quotaPercent", True)):
        with pytest.raises(ValueError, match=f"session.{name}"):
            parse({"session": {name: value}})


def test_every_format_gets_the_limit_and_reaching_it_is_no_stop(minter, provider):
    provider.script = Reply(output_tokens=5000)
    session = minter.session(maxOutput=200)
    for shape in SHAPES:
        for limit in (4000, 100) if shape == "messages" else (4000, None, 100):
            assert minter.request(session, shape, limit=limit, stream=limit is None).send().status == 200
            assert provider.calls[-1].limit == min(limit or 200, 200), shape
    assert minter.request(session, "embeddings").send().outcome == OK
    thinking = {"type": "enabled", "budget_tokens": 2000}
    refused = minter.request(session, limit=4000, thinking=thinking).send()
    assert (refused.status, "1025 tokens, and the session's --max-output is 200" in refused.text) == (
        400,
        True,
    )
    ended = minter.end(session)
    assert (ended["cutReplies"], ended["stoppedBy"], ended["spentMicros"]) == (0, None, provider.bill_micros)


def test_a_host_that_takes_no_limit_has_its_stream_cut_for_good(minter, provider):
    provider.script = Reply("word" * 10_000, chunks=100, pause=Gate(), pause_after=24)
    session = minter.session(maxOutput=200)
    headers = bearer("made.up.login") | {"chatgpt-account-id": "made-up", "X-Brake-Key": session["token"]}
    request = minter.request(session, "responses", model="gpt-6.3-astra", limit=None, stream=True)
    text = request.but(headers=headers).send().text
    assert "--max-output of 200 tokens" in text and '"invalid_prompt"' in text  # Codex does not retry that.
    assert minter.end(session)["cutReplies"] == 0


def test_a_local_session_sets_its_own_loop_rules_and_a_refusal_names_the_flag(brake, session):
    brake.ok("org", "set", "--identical", 2, "--cooldown-sec", 60)
    same = ("--", *caller(4, "same"))
    stopped = session("--fail-on-stop", *same)
    assert (stopped.stdout.split(), stopped.returncode) == (["200", "200", "429", "429"], 4)
    assert "same request more than 2 times" in stopped.stderr and "--identical none" in stopped.stderr
    assert session("--identical", "none", *same).stdout.split() == ["200"] * 4
    brake.ok("org", "set", "--cooldown-sec", "none")
    stopped = session("--per-minute", 3, *same)
    assert stopped.stdout.split() == ["200", "200", "200", "429"]
    assert "more than 3 calls in a minute" in stopped.stderr and "--per-minute none" in stopped.stderr


def test_on_a_server_they_only_tighten(brake, minter, provider):
    brake.ok("org", "set", "--identical", 2)
    flags = ("--identical", "none", "--per-minute", 50)
    result = brake.run("session", *flags, "--", *caller(3, "same"), env=minter.env)
    assert result.stdout.split() == ["200", "200", "429"]
    assert "--identical stays at 2" in result.stderr and "--per-minute stays" not in result.stderr
    assert "brake org set --identical N" in result.stderr
    session = minter.session(perMinute=5)
    brake.ok("org", "set", "--per-minute", 1)
    assert [minter.request(session).send().status for _ in range(2)] == [200, 429]


FOUR_AT_ONCE = """
calls = [connect(f"Hi {number}", max_tokens=30_000) for number in range(4)]
say(*(each.getresponse().status for each in calls))
"""


def test_a_run_that_waits_for_held_money_is_told_of_max_output_which_ends_the_wait(brake, provider):
    gate = Gate()
    provider.script = Reply(usage=Usage(input=10, output=10), gate=gate)
    with Run(brake, "--budget", "0.30", "--", *calling(FOUR_AT_ONCE), env=PROVIDER_KEYS) as run:
        wait_until(lambda: "--max-output" in run.stderr, "the notice")
        assert (len(provider.calls), run.stdout) == (1, "")
        gate.open()
        assert run.finish()["waitedSeconds"] >= 3
    gate = Gate()
    provider.reset(Reply(output_tokens=500, gate=gate))
    flags = ("--budget", "0.30", "--max-output", "100", "--fail-on-stop")
    with Run(brake, *flags, "--", *calling(FOUR_AT_ONCE), env=PROVIDER_KEYS) as run:
        wait_until(lambda: len(provider.calls) == 4, "all four to run side by side")
        gate.open()
        assert run.finish()["waitedSeconds"] == 0
        assert summary(run.stderr)["cutReplies"] == 0


def test_a_call_is_never_sent_as_its_client_gives_up(minter, provider):
    assert patience({"user-agent": "GeminiCLI/0.1 (linux)"}) == 30
    stated = ("600", "1.5", "0", "NOT_GIVEN", "nan")
    assert [patience({"x-stainless-timeout": each}) for each in stated] == [300, 0.75, None, None, None]
    gate = Gate()
    provider.script = Reply(usage=Usage(input=10, output=10), gate=gate)
    session = minter.session(budgetMicros=20_000)
    running = minter.request(session).begin()
    wait_until(lambda: provider.calls, "the first call")
    patient, gone = minter.request(session).begin(), minter.request(session).begin()
    wait_until(
        lambda: get(minter.server.api_url, "/v1/me", bearer(session["token"])).json["session"][
            "waitedSeconds"
        ],
        "both to wait",
    )
    gone.close()
    hasty = minter.request(session).with_headers({"x-stainless-timeout": "1"}).send()
    assert hasty.outcome == (503, "budget_held")
    gate.open()
    assert [finish(each).status for each in (running, patient)] == [200, 200]
    assert (len(provider.calls), minter.end(session)["spentMicros"]) == (2, provider.bill_micros)
