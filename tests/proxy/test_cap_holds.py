"""The bill stays within the cap, however many callers and processes race for it."""

import pytest

from tests.support.accounts import Account
from tests.support.client import OK, SHAPES, STANDARD_MICROS, finish, in_parallel, model_call, post, standard
from tests.support.fake_provider import Gate, Reply
from tests.support.waiting import wait_until

STOPPED = (402, "budget_exceeded")


@pytest.fixture(scope="module")
def two_servers(shared_brake, server):
    second = shared_brake.start()
    yield [server, second]
    second.stop()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_fifty_callers_in_two_processes_use_the_cap_and_never_pass_it(
    capped, provider, two_servers, shape, stream
):
    account = capped("5")
    provider.script = Reply(exhaust=True, delay=0.01)

    def caller(number):
        limit = (1000, 4096, 8192, 64_000)[number % 4]
        prompt = f"caller {number} " * (1 + 600 * (number % 3 == 0))
        options = {"key": account.token, "limit": limit, "stream": stream}
        while True:
            prompt += "."
            response = model_call(two_servers[number % 2].url, shape, prompt=prompt, **options).send()
            if response.status != 200:
                return response.outcome

    assert set(in_parallel(caller, range(50))) == {STOPPED}
    assert provider.rejections == []
    assert 4_750_000 <= provider.bill_micros <= 5_000_000
    assert account.spent() == provider.bill_micros


def test_fifty_embedding_callers_use_the_cap_and_never_pass_it(capped, provider, two_servers):
    account = capped("0.02")

    def caller(number):
        prompt = f"caller {number} " * 400
        options = {"key": account.token, "model": "text-embedding-3-large"}
        while True:
            prompt += "."
            response = model_call(two_servers[number % 2].url, "embeddings", prompt=prompt, **options).send()
            if response.status != 200:
                return response.outcome

    provider.script = Reply(exhaust=True, delay=0.01)
    assert set(in_parallel(caller, range(50))) == {STOPPED}
    assert 19_000 <= provider.bill_micros <= 20_000
    assert account.spent() == provider.bill_micros


@pytest.mark.parametrize("processes", [1, 2])
def test_of_fifty_calls_at_once_only_those_that_fit_are_sent(capped, provider, two_servers, processes):
    account = capped("0.05")
    provider.script = standard(delay=0.3)
    urls = [two_servers[number % processes].url for number in range(50)]
    outcomes = in_parallel(lambda url: model_call(url, key=account.token).send().outcome, urls)
    assert (outcomes.count(OK), outcomes.count(STOPPED), len(provider.calls)) == (3, 47, 3)
    assert account.spent() == 3 * STANDARD_MICROS


MARKED = {"cache_control": {"type": "ephemeral"}}
MARKED_FOR_AN_HOUR = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}


@pytest.mark.parametrize(
    ("shape", "tokens", "fields", "cap"),
    [
        # Each cap would cover the call at the model's base rate, but not at the rate that applies.
        ("responses", 300_000, {"model": "gpt-6.2-sol"}, "1"),
        ("gemini", 300_000, {"model": "gemini-3.1-pro-preview"}, "1"),
        ("messages", 120_000, {"model": "claude-haiku-5-5"}, "0.05"),
        ("messages", 100_000, MARKED, "0.35"),
        ("messages", 100_000, MARKED_FOR_AN_HOUR, "0.55"),
        ("responses", 100_000, {}, "0.35"),
        ("responses", 100_000, {"model": "gpt-6.2-sol", "prompt_cache_options": {"ttl": "12h"}}, "0.45"),
        ("responses", 100_000, {"model": "gpt-6.2-sol", "service_tier": "priority"}, "0.45"),
        ("messages", 100_000, {"model": "claude-opus-5-5", "speed": "fast"}, "0.75"),
        ("messages", 100_000, {"model": "claude-opus-5-6", "inference_geo": "us"}, "0.45"),
        ("gemini", 100_000, {"model": "gemini-3.1-pro-preview", "serviceTier": "priority"}, "0.35"),
    ],
)
def test_a_call_is_held_at_the_dearest_rate_that_it_can_incur(capped, provider, shape, tokens, fields, cap):
    provider.script = Reply(exhaust=True)
    assert capped(cap).call(shape, prompt="abcd" * tokens, **fields).outcome == STOPPED
    assert provider.calls == []


@pytest.mark.parametrize(
    ("shape", "fields"),
    [
        ("chat", {"n": 8}),
        ("gemini", {"generationConfig": {"candidateCount": 8}}),
        ("gemini", {"generationConfig": None, "generation_config": {"candidate_count": 8}}),
        ("gemini", {"generationConfig": None, "generation_config": {"max_output_tokens": 60_000}}),
        ("deepseek", {"max_tokens": None, "max_completion_tokens": 10}),
        ("chat", {"model": "gpt-6.2-sol", "limit": None}),
    ],
)
def test_every_way_of_asking_for_more_output_is_bounded(capped, provider, shape, fields):
    account = capped("0.30")
    provider.script = Reply(exhaust=True)
    assert account.call(shape, **{"limit": 8000} | fields).outcome == OK
    assert account.spent() == provider.bill_micros <= 300_000


@pytest.mark.parametrize(
    ("shape", "fields"),
    [
        ("responses", {"previous_response_id": "resp_1"}),
        ("gemini", {"cachedContent": "cachedContents/one"}),
        ("messages", {"prompt": [{"type": "document", "source": {"type": "file", "file_id": "file_1"}}]}),
    ],
)
def test_input_that_the_body_only_points_to_is_counted(capped, provider, shape, fields):
    provider.script = Reply()
    assert capped("0.05").call(shape, **fields).outcome == STOPPED
    assert provider.calls == []
    assert capped("0.20").call(shape, **fields).outcome == OK


def test_a_parent_keys_cap_binds_all_of_its_sessions(brake, provider):
    brake.configure(budget={"dailyUsd": 100, "hourlyUsd": None})
    server = brake.start()
    parent = Account.create(brake, server, "0.02", "--can-mint-sessions")
    first, second = (
        post(server.api_url, "/v1/sessions", {"budgetMicros": 5_000_000}, {"X-Brake-Key": parent.token}).json
        for _ in range(2)
    )
    assert model_call(server.url, key=first["token"]).send().outcome == OK
    refusal = model_call(server.url, key=second["token"]).send()
    assert (refusal.outcome, refusal.json["scope"]) == (STOPPED, parent.scope)
    assert parent.scope in refusal.json["message"]
    assert len(provider.calls) == 1


def test_a_call_waits_for_money_that_is_only_held(capped, provider):
    account, bystander = capped("0.02"), capped("1")
    gate = Gate()
    provider.script = lambda call: Reply(gate=gate if len(provider.calls) == 1 else None)
    first = account.request(stream=True).begin()
    wait_until(lambda: provider.calls)
    second = account.request().begin()
    assert bystander.call().outcome == OK
    assert len(provider.calls) == 2
    gate.open()
    assert [finish(connection).outcome for connection in (first, second)] == [OK, OK]


@pytest.mark.parametrize(
    ("shape", "model"),
    [
        ("messages", "claude-opus-5-6"),
        ("messages", "claude-haiku-5-5"),
        ("responses", "gpt-6.3-astra"),
        ("gemini", "gemini-3.1-pro-preview-customtools"),
    ],
)
def test_a_growing_conversation_on_an_agents_own_model_stays_within_the_cap(capped, provider, shape, model):
    account = capped("2")
    provider.script = Reply(exhaust=True)
    fields = {"model": model, "stream": True, "limit": None}
    if shape == "messages":
        fields |= {"limit": 128_000} | MARKED
    prompt = "word" * 10_000
    while (response := account.call(shape, prompt=prompt, **fields)).status == 200:
        prompt += "more" * 20_000
    assert (response.outcome, provider.rejections) == (STOPPED, [])
    assert 1_000_000 < account.spent() == provider.bill_micros <= 2_000_000
