"""Brake stops a call only when it really might not fit."""

import pytest

from tests.support.accounts import Account
from tests.support.client import MAIN_SHAPES, OK, SHAPES, finish, in_parallel
from tests.support.fake_provider import Gate, Reply, Usage
from tests.support.waiting import wait_until

WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search", "max_uses": 8}


def test_twenty_five_parallel_calls_that_ask_for_128000_tokens_finish_under_five_dollars(capped, provider):
    account = capped("5")
    provider.script = Reply(output_tokens=2000, delay=0.05)

    def subagent(number):
        prompt = f"subagent {number:02} " * 2400
        return account.call(model="claude-opus-5-6", limit=128_000, prompt=prompt, stream=True)

    for response in in_parallel(subagent, range(25)):
        assert response.status == 200
        assert '"end_turn"' in response.text
    assert account.spent() == provider.bill_micros


def test_a_large_cached_conversation_with_replayed_thinking_goes_through_under_two_dollars(capped, provider):
    account = capped("2")
    provider.script = Reply(output_tokens=500)
    messages = []
    for turn in range(50):
        thinking = {"type": "thinking", "thinking": "hmm " * 500, "signature": "c2ln" * 500}
        messages.append({"role": "user", "content": f"Step {turn}. " + "word " * 1200})
        messages.append({"role": "assistant", "content": [thinking, {"type": "text", "text": "Done."}]})
    for turn in range(5):
        messages.append({"role": "user", "content": f"Go on, part {turn}."})
        fields = {
            "messages": messages,
            "cache_control": {"type": "ephemeral"},
            "thinking": {"type": "adaptive"},
        }
        request = account.request(model="claude-opus-5-6", limit=128_000, stream=True, **fields)
        assert len(request.data) > 500_000
        assert request.send().outcome == OK
        messages.append({"role": "assistant", "content": "Done."})
    assert provider.calls[-1].usage.cache_read > 120_000
    assert provider.rejections == []
    assert account.spent() == provider.bill_micros


def test_a_web_search_goes_through_under_five_dollars(capped, provider):
    account = capped("5")
    provider.script = Reply(usage=Usage(input=30_000, output=1000, searches=3))
    assert account.call(model="claude-opus-5-6", limit=128_000, tools=[WEB_SEARCH], stream=True).outcome == OK
    assert account.spent() == provider.bill_micros == 170_000


def test_an_overrun_is_charged_in_full_and_marked(capped, provider):
    account = capped("1")
    provider.script = Reply(usage=Usage(input=400_000, output=1000, searches=8))
    assert account.call(model="claude-opus-5-6", tools=[WEB_SEARCH]).outcome == OK
    (row,) = account.rows()
    assert row["costMicros"] == provider.bill_micros == 1_700_000
    assert row["overrunMicros"] >= 700_000
    assert account.call().outcome == (402, "budget_exceeded")


def test_strict_refuses_a_call_that_the_request_does_not_bound(brake, provider):
    brake.configure(strict=True)
    account = Account.create(brake, brake.start())
    assert account.call(model="claude-opus-5-6", tools=[WEB_SEARCH]).outcome == (402, "unpriced_route")
    assert provider.calls == []
    assert account.call(model="claude-opus-5-6").outcome == OK


@pytest.mark.parametrize("shape", ["chat", "responses", "gemini"])
def test_calls_with_no_output_limit_run_side_by_side_far_from_a_cap(account, provider, shape):
    gate = Gate()
    provider.script = Reply(gate=gate)
    running = [account.request(shape, limit=None).begin() for _ in range(10)]
    wait_until(lambda: len(provider.calls) == 10, "all ten calls to be running")
    gate.open()
    assert [finish(connection).outcome for connection in running] == [OK] * 10


def test_calls_whose_worst_cases_overfill_the_cap_all_succeed(capped, provider):
    account = capped("1")
    provider.script = Reply(delay=0.05)
    assert in_parallel(lambda _: account.call(limit=32_000).outcome, range(5)) == [OK] * 5


@pytest.mark.parametrize("shape", SHAPES)
def test_holds_are_returned_after_successes_and_rejections(capped, provider, shape):
    account = capped("0.30")
    provider.script = Reply(usage=Usage(input=10, output=10))
    assert [account.call(shape, limit=8000, stream=turn % 2 == 0).status for turn in range(20)] == [200] * 20
    provider.script = Reply(status=400)
    assert [account.call(shape, limit=8000).status for _ in range(3)] == [400] * 3
    assert account.spent() == 3600


@pytest.mark.parametrize("shape", MAIN_SHAPES)
def test_the_last_call_gets_the_output_that_the_money_buys(capped, provider, shape):
    account = capped("0.10")
    provider.script = Reply(exhaust=True)
    response = account.call(shape, limit=32_000)
    assert int(response.headers["X-Brake-Output-Limit"]) == provider.calls[0].limit
    assert 95_000 <= account.spent() <= 100_000


def test_a_lowered_limit_keeps_the_thinking_budget_below_it(capped, provider):
    thinking = {"type": "enabled", "budget_tokens": 31_999}
    assert capped("0.05").call(model="claude-haiku-4-5", limit=32_000, thinking=thinking).outcome == OK
    (call,) = provider.calls
    assert 1024 <= call.body["thinking"]["budget_tokens"] < call.limit <= 10_000


def test_fit_output_off_refuses_rather_than_lowers(brake, provider):
    brake.configure(fitOutput=False)
    account = Account.create(brake, brake.start(), "0.40")
    assert account.call(limit=32_000).outcome == (402, "budget_exceeded")
    assert account.call(limit=24_000).outcome == OK
    assert [call.limit for call in provider.calls] == [24_000]


@pytest.mark.parametrize("shape", ["messages", "responses", "gemini"])
def test_the_token_counter_is_asked_only_near_the_cap(capped, provider, shape):
    provider.script = Reply()
    prompt = "word " * 20_000
    assert capped("100").call(shape, prompt=prompt).outcome == OK
    assert [request.api for request in provider.requests] == [shape]
    assert capped("0.15").call(shape, prompt=prompt).outcome == OK
    assert [request.api for request in provider.requests] == [shape, "count", shape]


@pytest.mark.parametrize("status", [429, 500])
def test_a_failing_token_counter_is_retryable_and_never_a_stop(capped, provider, status):
    provider.free_script = Reply(status=status)
    response = capped("0.15").call(prompt="word " * 20_000)
    assert response.outcome == (503, "budget_unavailable")
    assert response.headers["x-should-retry"] != "false"
    assert "STOP" not in response.text
    assert provider.calls == []


def test_a_raised_cap_lets_the_next_call_through(capped):
    account = capped("0")
    assert account.call().outcome == (402, "budget_exceeded")
    account.brake.ok("raise", account.scope, "--by", "$0.02")
    assert [account.call().status for _ in range(2)] == [200, 402]


def test_after_a_reply_is_cut_by_our_limit_the_next_turn_gets_all_the_room(capped, provider):
    account = capped("1.50")
    provider.script = Reply(output_tokens=64_000)
    messages = [{"role": "user", "content": "Write the long file."}]
    assert account.call(limit=64_000, messages=messages).json["stop_reason"] == "max_tokens"
    left = 1_500_000 - account.spent()
    messages += [{"role": "assistant", "content": "Half a file"}, {"role": "user", "content": "Go on."}]
    assert account.call(limit=64_000, messages=messages).outcome == OK
    assert provider.calls[-1].limit * 15 > 0.99 * left


def test_near_the_cap_open_ended_calls_run_one_at_a_time(capped, provider):
    account = capped("4")
    gate = Gate()
    finished_before = []

    def search(call):
        finished_before.append(sum(earlier.finished for earlier in provider.calls))
        return Reply(gate=gate)

    provider.script = search
    searches = [account.request(model="claude-opus-5-6", tools=[WEB_SEARCH]).begin() for _ in range(3)]
    wait_until(account.held, "the first search to be admitted")
    gate.open()
    assert [finish(connection).outcome for connection in searches] == [OK] * 3
    assert finished_before == [0, 1, 2]
