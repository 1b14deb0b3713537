"""Each kind of scope and period binds, and counts its whole window."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from brake.core.charges import Charge
from brake.core.errors import BrakeError
from brake.core.scopes import MODEL, Payer, Scope
from brake.core.windows import DAY, HOUR, instant, window
from brake.ledger import keys
from brake.ledger.admission import Queued
from brake.ledger.settlement import Settlement
from tests.ledger.books import ANYONE, MICRO

OPUS = "model:claude-opus-*"


@pytest.mark.parametrize(
    ("scope", "inside", "outside"),
    [
        ("project:my app", {"payer": Payer("p", project="my app")}, {"payer": Payer("p", project="My app")}),
        ("user:a_b", {"payer": Payer("p", user_name="a_b")}, {"payer": Payer("p", user_name="a.b")}),
        ("agent:claude", {"payer": Payer("p", "cli", client="claude")}, {"payer": Payer("p", "claude2")}),
        ("agent:claude", {"payer": Payer("p", "claude", client="claude")}, {"payer": Payer("p", "cli")}),
        (OPUS, {"model": "us.anthropic.claude-opus-4-5-20251101-v1:0"}, {"model": "claude-haiku-4-5"}),
    ],
)
def test_a_cap_set_later_counts_the_spend_and_holds_of_its_scope_alone(books, scope, inside, outside):
    for who in (inside, outside):
        books.spend(40, **who)
    running, _ = books.admit(50, **inside)
    books.admit(50, **outside)
    books.cap(scope, week=100)
    assert books.admit(11, **inside)[1] == Queued(Scope.of(scope))
    books.settle(running, 45)
    assert [books.spend(micros, **inside) for micros in (16, 15)] == ["budget_exceeded", "ok"]
    assert books.spend(500, **outside) == "ok"
    assert books.problems() == []


@pytest.mark.parametrize("capped_first", [True, False])
def test_a_call_counts_once_for_the_model_asked_for_or_the_one_that_answered(books, capped_first):
    if capped_first:
        books.cap(OPUS, day=100)
    for asked, answered in (
        ("old", "claude-opus-5"),
        ("claude-opus-5", "other"),
        ("claude-opus-4", "claude-opus-5"),
    ):
        call_id, _ = books.admit(30, model=asked)
        books.apply([Settlement(call_id, "complete", Charge(30 * MICRO, answered))])
    books.cap(OPUS, day=100)
    assert [books.spend(micros, model="claude-opus-5") for micros in (11, 10)] == ["budget_exceeded", "ok"]
    assert books.problems() == []


@pytest.mark.parametrize("capped_first", [True, False])
def test_a_router_that_a_capped_model_answered_for_is_held_under_its_cap(books, store_clock, capped_first):
    def answer(call_id, model):
        books.apply([Settlement(call_id, "complete", Charge(40 * MICRO, model))])

    if capped_first:
        books.cap(OPUS, week=100)
    answer(books.admit(40, model="auto")[0], "claude-opus-5")
    if not capped_first:
        books.cap(OPUS, week=100)
    for answered in ("claude-haiku-5", "claude-opus-5"):
        running, _ = books.admit(40, model="auto")
        books.cap(OPUS, month=1000 + len(answered))
        assert (books.admit(40, model="auto")[1], books.problems()) == (Queued(Scope.of(OPUS)), [])
        answer(running, answered)
    _, refusal = books.admit(40, model="auto")
    assert refusal.advice.startswith("Calls to auto have been answered by claude-opus-5. Spent ")
    assert (books.balance(OPUS, "week").spent, books.spend(40, model="claude-haiku-5")) == (80, "ok")
    books.admit(10, model="auto")
    books.crash()
    books.kill(OPUS)
    assert (books.spend(1, model="auto"), books.problems()) == ("killed", [])
    store_clock.now += 2 * DAY
    books.cap(OPUS, week=100)
    assert books.spend(40, model="auto") == "ok"


def test_a_pattern_counts_what_was_spent_while_its_cap_was_off(books):
    for cap in (100, None):
        books.cap(OPUS, day=cap)
        books.spend(50, model="claude-opus-5")
    books.cap(OPUS, day=100)
    assert books.spend(1, model="claude-opus-5") == "budget_exceeded"


def test_a_kill_on_a_pattern_stops_only_its_models(books):
    books.kill(OPUS)
    assert [books.spend(1, model=model) for model in ("claude-opus-5", "gpt-5")] == ["killed", "ok"]


@pytest.mark.parametrize(
    ("pattern", "model", "matches"),
    [
        ("claude-opus-4-5", "anthropic/claude-opus-4.5", True),
        ("claude-opus-4-5", "anthropic/claude-opus-4.5:nitro", True),
        ("claude-opus-4.5", "claude-opus-4-5@20251101", True),
        ("claude-opus-4-5", "global.anthropic.claude-opus-4-5-20251101-v1:0", True),
        (
            "claude-opus-4-6",
            "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-4-6-v1",
            True,
        ),
        ("gpt-4o", "GPT-4o-2024-08-06", True),
        ("gemini-2.5-*", "models/gemini-2.5-pro", True),
        ("gpt-3.5-turbo", "gpt-35-turbo", True),
        ("claude-opus-*", "publishers/anthropic/models/claude-opus-4-6@default", True),
        ("claude-opus-*", "anthropic/claude-4.5-opus-20251124", True),
        ("openai/*", "openai/gpt-5", True),
        ("gpt-4o", "gpt-4o-mini", False),
        ("claude-opus-4", "claude-opus-4-5", False),
        ("deepseek", "deepseek-v3", False),
        ("*", "", False),
    ],
)
def test_a_pattern_matches_other_spellings_of_a_model(pattern, model, matches):
    assert Scope(MODEL, pattern).matches(model) is matches


def test_a_week_starts_on_monday_in_the_orgs_zone():
    zone = ZoneInfo("America/New_York")
    start, end = window("week", instant(datetime(2026, 3, 8, 23, tzinfo=zone)), zone)
    assert (start, end - start) == (instant(datetime(2026, 3, 2, tzinfo=zone)), 7 * DAY - HOUR)


def test_a_child_session_counts_against_the_sessions_around_it_and_stops_with_them(books):
    night = books.session("night", agent="nightly")
    task = books.session("task", night, agent="cli")
    step = books.session("step", task, agent="cli").payer("anthropic")
    assert books.spend(60, step) == "ok"
    books.cap("sess:night", total=100)
    assert [books.spend(micros, step) for micros in (41, 40)] == ["budget_exceeded", "ok"]
    books.cap("agent:nightly", day=500)
    assert books.balance("agent:nightly", "day").spent == 100
    books.kill("sess:task")
    assert (books.spend(0, step), books.spend(0, night.payer("anthropic"))) == ("killed", "ok")
    with books.context.change("session.end", "sess:night") as tx:
        keys.revoke(tx, night.id)
    assert books.spend(0, step) == "invalid_key"
    assert books.rows("SELECT session FROM runs WHERE ended_at = 0") == []
    assert books.problems() == []


def test_sessions_nest_only_so_deep(books):
    key = None
    with pytest.raises(BrakeError, match="nested only 8 deep"):
        for depth in range(keys.DEEPEST_CHILD + 2):
            key = books.session(f"s{depth}", key)
    assert key.session == f"s{keys.DEEPEST_CHILD}"


def test_a_call_that_a_plan_covered_is_reported_but_counts_against_no_cap(books):
    books.cap("org", day=100)
    books.settle(books.admit(90)[0], 90, covered=True)
    books.cap("prov:anthropic", day=100)
    assert books.spend(100, ANYONE) == "ok"
    assert books.rows("SELECT cost, covered FROM totals") == [(190 * MICRO, 90 * MICRO)]
    assert books.problems() == []


@pytest.mark.parametrize(
    "text",
    ["", "org:", "org:x", "agent", "agent:", "agent:a b", "sess:*", "team:x", "model:a b", "project:"],
)
def test_a_mistyped_scope_is_refused_with_the_forms_that_exist(text):
    with pytest.raises(
        BrakeError, match=r"not one of org, sess:ID, key:ID, project:NAME, .* and model:PATTERN"
    ):
        Scope.parse(text)
