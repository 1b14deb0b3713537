"""Stepping down to cheaper models as the daily cap nears."""

import pytest

from tests.support.client import OK, call, get
from tests.support.fake_provider import Reply, Usage
from tests.support.waiting import wait_until

OPUS, SONNET, HAIKU = "claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5"


@pytest.fixture
def spend(provider):
    """Adds about this many dollars to the day, in one call that no ladder applies to."""

    def add(server, dollars):
        provider.script = Reply(usage=Usage(input=round(dollars * 10**6 / 3)))
        assert call(server.url, "chat", limit=16).outcome == OK
        provider.script = Reply(usage=Usage(input=10, output=100))

    return add


@pytest.fixture
def server(brake):
    brake.configure(budget={"dailyUsd": 10, "hourlyUsd": None}, downgrade={"enabled": True})
    return brake.start()


def model_that_ran(server, provider, model=OPUS, **fields):
    response = call(server.url, model=model, **fields)
    assert response.outcome == OK, response
    ran = provider.calls[-1].model
    assert response.headers["X-Brake-Original-Model"] == (None if ran == model else model)
    return ran


def test_opus_steps_to_sonnet_at_80_percent_and_to_haiku_at_95(brake, server, provider, spend):
    spend(server, 7.9)
    assert model_that_ran(server, provider) == OPUS
    spend(server, 0.2)
    assert [model_that_ran(server, provider, model) for model in (OPUS, SONNET, HAIKU)] == [
        SONNET,
        SONNET,
        HAIKU,
    ]
    spend(server, 1.5)
    assert [model_that_ran(server, provider, model) for model in (OPUS, SONNET, HAIKU)] == [HAIKU] * 3
    assert brake.spent_micros() == provider.bill_micros
    assert [row["model"] for row in brake.calls()[:3]] == [HAIKU] * 3


def test_nothing_is_downgraded_unless_that_is_switched_on(brake, provider, spend):
    brake.configure(budget={"dailyUsd": 10, "hourlyUsd": None})
    server = brake.start()
    spend(server, 9.6)
    assert model_that_ran(server, provider) == OPUS


def test_a_downgrade_never_steps_back_up_within_the_window(brake, server, provider, spend):
    spend(server, 8.1)
    assert model_that_ran(server, provider) == SONNET
    brake.ok("cap", "set", "--day", "100")
    wait_until(lambda: get(server.url, "/control/budget").json["limit_usd"] == 100)
    assert model_that_ran(server, provider) == SONNET


DEMANDING = [
    {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}, "limit": 128_000},
    {"model": "claude-opus-5-5", "speed": "fast"},
    {"model": "claude-opus-5", "thinking": {"type": "disabled"}},
    {"model": "claude-opus-5", "temperature": 0.2},
    {
        "model": "claude-opus-5",
        "tools": [{"name": "look", "input_schema": {}}],
        "tool_choice": {"type": "any"},
    },
    {"model": "claude-sonnet-4-6", "thinking": {"type": "enabled", "budget_tokens": 2000}, "limit": 4000},
    {"model": "claude-sonnet-5-5", "thinking": {"type": "between_tools"}},
    {"fallbacks": [{"model": "claude-sonnet-5-6"}]},
    {"prompt": "word" * 210_000},
]


@pytest.mark.parametrize("ladder", [None, [OPUS, "claude-sonnet-4-6", "claude-haiku-4-5"]])
def test_a_downgrade_never_turns_a_good_request_into_a_bad_one(brake, provider, spend, ladder):
    budget = {"dailyUsd": 300, "hourlyUsd": None} | ({"modelLadder": ladder} if ladder else {})
    brake.configure(budget=budget, downgrade={"enabled": True})
    server = brake.start()
    for dollars in (243, 45):
        spend(server, dollars)
        assert model_that_ran(server, provider) != OPUS
        for fields in DEMANDING:
            model_that_ran(server, provider, **fields)
    assert provider.rejections == []
    assert brake.spent_micros() == provider.bill_micros


def test_a_ladder_can_be_set_for_any_provider(brake, provider, spend):
    ladders = [
        ["gpt-6.3-astra", "gpt-6.2-sol", "gpt-6-luna"],
        ["gemini-3.1-pro-preview", "gemini-3.5-flash-lite"],
    ]
    brake.configure(
        budget={"dailyUsd": 10, "hourlyUsd": None, "modelLadder": ladders}, downgrade={"enabled": True}
    )
    server = brake.start()
    spend(server, 8.1)
    assert model_that_ran(server, provider, "gpt-6.3-astra", shape="responses") == "gpt-6.2-sol"
    assert (
        model_that_ran(server, provider, "gemini-3.1-pro-preview", shape="gemini") == "gemini-3.5-flash-lite"
    )
    assert brake.spent_micros() == provider.bill_micros


def test_past_a_downgrading_cap_only_the_cheapest_model_runs(brake, provider, spend):
    brake.configure(budget={"dailyUsd": 10, "hourlyUsd": None, "onBreach": "downgrade"})
    server = brake.start()
    spend(server, 10.5)
    assert [model_that_ran(server, provider, model) for model in (OPUS, HAIKU)] == [HAIKU, HAIKU]
    forwarded = len(provider.calls)
    assert call(server.url).outcome == (429, "budget_exceeded")
    assert call(server.url, "chat", model="gpt-6.2-sol").outcome == (429, "budget_exceeded")
    assert len(provider.calls) == forwarded


def test_a_call_that_fits_only_without_the_step_keeps_its_model(brake, provider, spend):
    budget = {"dailyUsd": 1, "hourlyUsd": None, "modelLadder": [SONNET, "claude-sonnet-4-6"]}
    brake.configure(budget=budget, downgrade={"enabled": True})
    server = brake.start()
    spend(server, 0.81)
    assert model_that_ran(server, provider, SONNET) == "claude-sonnet-4-6"
    assert model_that_ran(server, provider, SONNET, prompt="word" * 75_000) == SONNET
