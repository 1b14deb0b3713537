"""What an alert and its page say as things change, on one server with several runs."""

import re
import shlex
from types import SimpleNamespace

import pytest

from brake.alerts import links
from brake.core.money import CENT, DOLLAR
from brake.core.windows import DAY, now_ms
from brake.ledger.messages import offered_raise
from tests.alerts.visits import MASTER_KEY, submit, visit, words
from tests.support.client import OK, STANDARD, Request, bearer, call, get, post
from tests.support.fake_provider import FakeProvider
from tests.support.harness import Brake
from tests.support.receiver import Receiver
from tests.support.waiting import wait_until


class Office:
    """A server, the receiver of its alerts, and a key that mints sessions."""

    def __init__(self, brake, receiver):
        brake.configure(alerts={"urls": [receiver.url]}, budget={"alertThresholds": [20, 50]})
        self.brake, self.receiver = brake, receiver
        self.admin = bearer(brake.json("init", env=MASTER_KEY)["adminToken"])
        self.server = brake.start(env=MASTER_KEY)
        self.minter = self.key("night <b>shift</b>", "--can-mint-sessions")

    def key(self, name, *flags):
        made = self.brake.json("keys", "create", "--name", name, "--day", 100, *flags)
        return SimpleNamespace(token=made["token"], id=made["id"], scope=f"key:{made['id']}")

    def run(self, micros, **more):
        asked = {"budgetMicros": micros, "agentId": "nightly", "program": "claude", **more}
        made = post(self.server.api_url, "/v1/sessions", asked, bearer(self.minter.token)).json
        return SimpleNamespace(token=made["token"], id=made["keyId"], scope=f"sess:{made['sessionId']}")

    def end(self, run):
        assert Request(self.server.api_url, f"/v1/sessions/{run.id}", None, self.admin, "DELETE").send().json

    def call(self, caller, prompt=None):
        return call(self.server.url, key=caller.token, prompt=prompt).outcome

    def loop(self, caller):
        wait_until(lambda: self.call(caller, "Again") == (429, "loop_detected"), "the loop breaker")

    def alert(self, kind, caller, number=1):
        def found():
            sent = self.receiver.alerts(kind)
            names = {caller.id, caller.scope}
            return [each for each in sent if names & set(map(str, each.json["data"].values()))][number - 1 :]

        return wait_until(found, f"the {kind} alert")[0]

    def cap(self, caller):
        return get(self.server.api_url, f"/v1/status?scope={caller.scope}", self.admin).json["scopes"][0][
            "hard"
        ]

    def aged(self, alert, action):
        """The link as it would be a day after it was sent."""
        return self.server.api_url + links.make(alert.json["id"], action, now_ms() - DAY).path


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    with FakeProvider() as provider, Receiver() as receiver, pytest.MonkeyPatch.context() as patch:
        patch.setenv(*next(iter(MASTER_KEY.items())))
        provider.script = STANDARD
        brake = Brake(tmp_path_factory.mktemp("office"), provider)
        try:
            yield Office(brake, receiver)
        finally:
            brake.close()


@pytest.mark.parametrize(
    ("cap", "shortfall", "offer"),
    [
        (5 * CENT, CENT, 5 * CENT),
        (5 * CENT, 12 * CENT + 1, 13 * CENT),
        (1, -1, CENT),
        (0, CENT, 5 * DOLLAR),
        (50 * DOLLAR, -10 * DOLLAR, 5 * DOLLAR),
        (DOLLAR, 7 * DOLLAR + 1, 8 * DOLLAR),
    ],
)
def test_the_raise_on_offer_is_in_proportion_and_enough(cap, shortfall, offer):
    assert offered_raise(cap, shortfall) == offer


def test_a_raise_page_names_the_run_has_todays_figures_and_raises_once(office):
    run = office.run(50_000)
    assert office.call(run) == OK
    first = office.alert("threshold", run)
    assert first.json["title"] == "The run of claude has spent 20% of its total cap"
    assert "Program: claude. Agent: nightly. Key: night ‹b›shift‹/b›. Started: " in first.json["text"]
    assert first.action("Raise")["command"] == f"brake raise {run.scope} --by 0.05"
    assert office.call(run) == OK
    url, other_url = (each.action("Raise")["url"] for each in (first, office.alert("threshold", run, 2)))

    page, other_page = visit(url), visit(other_url)
    assert "Raise the total cap on the run of claude?" in words(page)
    assert "Cap $0.05 Spent $0.0301 Left $0.0199 Raise by $0.05, to $0.10" in words(page)
    assert "Agent nightly Key night <b>shift</b> Started" in words(page)
    assert "<b>" not in page.text

    for typed, cause in [
        ("5,50", "is ambiguous"),
        ("", "type a dollar"),
        ("501", "at most $500"),
        ('"><i>', "not a"),
    ]:
        again = submit(url, page, amount=typed)
        assert again.status == 400
        assert re.search(f"Nothing was raised: .*{re.escape(cause)}.* Raise by \\$0.05", words(again))
        assert "<i>" not in again.text
    assert "Raised the total cap on the run of claude by $0.05 It is now $0.10." in words(submit(url, again))

    twice = words(submit(url, page))
    assert re.search(r"Already done Raised .* by \$0.05\. That was on \w+ \d+ \w+ \d\d:\d\d .* ago\)", twice)
    assert "brake raise" not in twice

    for stale in (submit(other_url, other_page), visit(other_url, "POST")):
        assert stale.status == 409
        assert "has already been raised It was $0.05 at the time of the alert." in words(stale)
        assert "Raise anyway by $0.10, to $0.20" in words(stale)
    assert office.cap(run) == 100_000
    assert submit(other_url, stale).status == 200
    assert office.cap(run) == 200_000


def test_links_last_as_long_as_their_run_and_then_say_how_to_carry_on(office):
    run = office.run(10)
    assert office.call(run) == (402, "budget_exceeded")
    alert = office.alert("blocked", run)
    assert "The run is stopped, and waits for a raise of its $0.00001 budget." in alert.json["text"]
    assert alert.action("If it has ended, carry on")["command"].endswith("-- claude --continue")
    url = office.aged(alert, "raise")
    page = visit(url)
    assert "Raise the total cap" in words(page)

    office.end(run)
    for ended, status in ((visit(url), 200), (submit(url, page), 409)):
        assert ended.status == status
        assert "The run of claude has ended" in words(ended)
        assert "brake session --budget 0.00001 -- claude --continue" in words(ended)
        assert "<form" not in ended.text
    assert office.cap(run) == 10


def test_a_loops_links_change_only_what_is_there_to_change(office):
    key = office.key("deploy bot")
    office.loop(key)
    alert = office.alert("loop", key)
    assert alert.json["title"] == "Loop detected on key deploy bot"
    reset, kill = alert.action("Reset circuit"), alert.action("Kill key")

    office.brake.ok("kill", key.scope, env=MASTER_KEY)
    unchanged = visit(kill["url"], "POST")
    assert (unchanged.status, "Key deploy bot is already killed" in words(unchanged)) == (409, True)
    assert "kill stays in force" in office.brake.ok(*shlex.split(reset["command"])[1:])
    assert office.call(key) == (403, "killed")
    unchanged = visit(reset["url"], "POST")
    assert (unchanged.status, "There is nothing to reset." in words(unchanged)) == (409, True)

    office.brake.ok("resume", key.scope)
    office.loop(key)
    assert visit(office.aged(alert, "reset"), "POST").status == 410
    assert "Ended the loop pause of key deploy bot" in words(visit(reset["url"], "POST"))
    assert office.call(key) == OK
    assert f"does the same: brake resume {key.scope} --loop-only" in words(visit(reset["url"]))

    office.loop(key)
    last = office.alert("loop", key, 3)
    office.brake.ok("keys", "revoke", key.id)
    for action in last.json["actions"]:
        refused = visit(action["url"], "POST")
        assert (refused.status, "The key has been revoked." in words(refused)) == (409, True)


def test_a_cap_that_was_removed_is_not_raised(office):
    key = office.key("scraper")
    office.brake.ok("cap", "set", key.scope, "--hour", 0)
    assert office.call(key) == (402, "budget_exceeded")
    url = office.alert("blocked", key).action("Raise")["url"]
    office.brake.ok("cap", "set", key.scope, "--hour", "none")
    refused = visit(url, "POST")
    assert (refused.status, "The hourly cap on key scraper was removed" in words(refused)) == (409, True)
