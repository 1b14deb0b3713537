"""Each kind of usage is charged once, at its own rate."""

import pytest

from tests.support.client import MAIN_SHAPES, OK, SHAPES, STANDARD_MICROS, call, get, standard
from tests.support.fake_provider import Reply, Usage
from tests.support.waiting import wait_until

SEARCH_TOOLS = {
    "messages": {"type": "web_search_20250305", "name": "web_search"},
    "responses": {"type": "web_search"},
    "gemini": {"googleSearch": {}},
}


@pytest.fixture
def charges(account, provider):
    """What one call adds to the ledger, unstreamed and then streamed. The provider's bill must agree."""

    def charge(shape, usage, **fields):
        provider.script = Reply(usage=usage)
        added = []
        for stream in (False, True):
            before = account.spent()
            response = account.call(shape, stream=stream, **fields)
            assert response.outcome == OK, response
            added.append(account.spent() - before)
        assert account.spent() == provider.bill_micros
        return added

    return charge


def test_the_standard_call_costs_the_same_in_every_shape(charges):
    for shape in SHAPES:
        assert charges(shape, Usage(input=10, output=1000)) == [STANDARD_MICROS] * 2, shape


def test_cache_writes_are_charged_once(charges):
    assert charges("messages", Usage(input=3, cache_write=12_304, output=550)) == [54_399] * 2
    assert charges("messages", Usage(input=3, cache_write_long=12_304, output=550)) == [82_083] * 2
    for shape in ("chat", "responses"):
        assert charges(shape, Usage(input=3, cache_write=12_304, output=550)) == [54_399] * 2


def test_cache_reads_are_charged_once(charges):
    for shape in SHAPES:
        assert charges(shape, Usage(input=10_000, cache_read=90_000, output=1000)) == [72_000] * 2, shape


@pytest.mark.parametrize("reasoning", [800, 950])
def test_reasoning_is_charged_once(charges, reasoning):
    for shape in MAIN_SHAPES:
        assert charges(shape, Usage(input=100, output=1000, reasoning=reasoning)) == [15_300] * 2, shape


@pytest.mark.parametrize(
    ("shape", "model", "without", "with_two"),
    [
        ("messages", "claude-sonnet-4-6", 15_030, 35_030),
        ("responses", "gpt-6.2-sol", 10_020, 30_020),
        ("gemini", "gemini-3.1-pro-preview", 12_020, 40_020),
    ],
)
def test_searches_are_charged_when_made_and_not_when_only_offered(charges, shape, model, without, with_two):
    fields = {"model": model, "tools": [SEARCH_TOOLS[shape]]}
    assert charges(shape, Usage(input=10, output=1000), **fields) == [without] * 2
    assert charges(shape, Usage(input=10, output=1000, searches=2), **fields) == [with_two] * 2


def test_a_search_on_a_model_priced_in_the_settings_is_not_free(charges):
    for shape in ("messages", "responses"):
        usage = Usage(input=10, output=1000, searches=2)
        assert charges(shape, usage, tools=[SEARCH_TOOLS[shape]]) == [35_030] * 2


def test_tiers_and_surcharges_apply(charges):
    for shape, prompt_tokens, fields, micros in [
        ("messages", 1000, {"model": "claude-opus-5-5", "speed": "fast"}, 48_000),
        ("messages", 1000, {"model": "claude-opus-5-6", "inference_geo": "us"}, 26_400),
        ("messages", 100_000, {"model": "claude-haiku-5-5"}, 10_500),
        ("messages", 100_002, {"model": "claude-haiku-5-5"}, 52_501),
        ("responses", 1000, {"model": "gpt-6.3-astra", "service_tier": "priority"}, 96_000),
        ("chat", 300_000, {"model": "gpt-6.2-sol"}, 1_215_000),
        ("gemini", 300_000, {"model": "gemini-3.1-pro-preview-customtools"}, 1_218_000),
        ("gemini", 1000, {"model": "gemini-3.1-pro-preview", "serviceTier": "priority"}, 25_200),
    ]:
        assert charges(shape, Usage(input=prompt_tokens, output=1000), **fields) == [micros] * 2, fields


def test_the_model_that_ran_is_the_one_charged(account, provider):
    provider.script = standard(model="claude-opus-5")
    assert account.call(model="claude-opus-5-6").outcome == OK
    (row,) = account.rows()
    assert (row["model"], row["costMicros"]) == ("claude-opus-5", 25_050)


def test_openrouter_is_charged_the_cost_that_it_reports(account, provider):
    provider.script = standard(multiple="0.5")
    assert account.call("openrouter", stream=True).outcome == OK
    assert account.spent() == STANDARD_MICROS // 2


def test_a_gemini_stream_sent_as_a_json_array_is_charged(account):
    request = account.request("gemini", stream=True)
    response = request.but(path=request.path.removesuffix("?alt=sse")).send()
    assert response.json[-1]["candidates"][0]["finishReason"] == "STOP"
    assert [(row["costMicros"], row["estimated"]) for row in account.rows()] == [(STANDARD_MICROS, False)]


def test_a_reply_says_what_it_cost_and_what_is_left(capped):
    account = capped("1")
    headers = account.call().headers
    assert int(headers["X-Brake-Cost-Micros"]) == STANDARD_MICROS
    assert int(headers["X-Brake-Remaining-Micros"]) == 1_000_000 - STANDARD_MICROS
    (row,) = account.rows()
    assert (row["id"], row["provider"], row["model"]) == (
        headers["X-Brake-Request-Id"],
        "anthropic",
        "test-model",
    )


def test_an_unknown_model_is_refused_with_the_command_that_prices_it(account, provider):
    for shape, model in [
        ("messages", "new-model-x"),
        ("chat", "gpt-6.2-sol-ultra"),
        ("gemini", "gemini-3.8-flash-image"),
        ("deepseek", "deepseek-v4-pro-max"),
        ("local", "new-model-x"),
    ]:
        response = account.call(shape, model=model)
        assert response.outcome == (402, "unpriced_route")
        assert "prices set" in response.json["detail"]
        assert model in response.json["detail"]
    assert provider.requests == []


def test_a_model_that_is_given_a_price_goes_through_without_a_restart(brake, provider):

    server = brake.start()
    assert call(server.url, model="test-mini").outcome == (402, "unpriced_route")
    brake.ok("prices", "set", "anthropic/test-mini", "--input", "1", "--output", "5")
    wait_until(lambda: call(server.url, model="test-mini").outcome == OK, "the price to apply")
    assert brake.spent_micros() == provider.bill_micros == 5010


def test_an_unknown_model_can_be_charged_at_its_providers_dearest_rates(brake, provider):

    brake.configure(unpriced="ceiling")
    assert call(brake.start().url, model="test-mini").outcome == OK
    assert brake.spent_micros() >= 40_080


def test_a_model_priced_at_zero_passes_a_cap_of_zero(capped):
    account = capped("0")
    assert account.call(model="test-free").outcome == OK
    assert account.spent() == 0


def test_token_counts_and_model_lists_are_free_and_pass_a_spent_cap(capped, provider):
    account = capped("0")
    for shape, path in [
        ("messages", "/anthropic/v1/messages/count_tokens"),
        ("responses", "/openai/v1/responses/input_tokens"),
        ("gemini", "/gemini/v1beta/models/test-model:countTokens"),
    ]:
        assert account.request(shape, limit=None).but(path=path).send().outcome == OK
    for path in ("/anthropic/v1/models", "/openai/v1/models", "/gemini/v1beta/models"):
        assert "test-model" in get(account.server.url, path, {"X-Brake-Key": account.token}).text
    assert (len(provider.requests), account.spent()) == (6, 0)


def test_every_paid_route_refuses_at_a_spent_cap(capped, provider):
    account = capped("0")
    for shape in (*SHAPES, "embeddings"):
        assert account.call(shape).outcome == (402, "budget_exceeded"), shape
    assert provider.calls == []


def test_routes_that_bill_outside_their_reply_are_refused(account, provider):
    for path in (
        "/anthropic/v1/messages/batches",
        "/openai/v1/batches",
        "/openai/v1/videos",
        "/openai/v1/realtime/sessions",
        "/openai/v1/fine_tuning/jobs",
        "/openai/v1/some/future/route",
        "/gemini/v1beta/cachedContents",
        "/gemini/v1beta/models/test-model:batchGenerateContent",
    ):
        assert account.request("chat").but(path=path).send().outcome == (402, "unpriced_route"), path
    assert account.call("responses", background=True).outcome == (402, "unpriced_route")
    assert provider.requests == []


def test_a_websocket_is_declined_so_that_the_client_falls_back_at_once(account, provider):
    upgrade = {
        "Authorization": f"Bearer {account.token}",
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
        "Sec-WebSocket-Version": "13",
    }
    assert get(account.server.url, "/openai/v1/responses", upgrade).status == 426
    assert provider.requests == []
