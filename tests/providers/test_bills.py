"""Replies that state their cost, fail under HTTP 200, or count oddly or not at all."""

import json
import uuid

import pytest

from brake.core.charges import Charge
from tests.providers.calls import SHAPES, USER, event, events, nanos, quote, relay, send, settle

COUNTS = {"prompt_tokens": 10, "completion_tokens": 1000}
LISTED = nanos("0.01503")
DONE = b"data: [DONE]\n\n"


def chat(usage, **fields):
    return {"choices": [{"finish_reason": "stop"}], "usage": usage} | fields


def ended(quoted, chunks):
    meter, _ = relay(quoted, chunks)
    meter.flush()
    assert meter.finished
    return meter


def delta(text, reason=None, **choice):
    return event({"choices": [{"delta": {"content": text}, "finish_reason": reason} | choice]})


@pytest.mark.parametrize(
    ("to", "usage", "usd"),
    [
        ("openrouter", COUNTS | {"cost": 0}, "0"),
        ("openrouter", {"prompt_tokens": 0, "completion_tokens": 180, "cost": 0.00045}, "0.00045"),
        ("openrouter", {"prompt_tokens": 0, "completion_tokens": 0, "cost": 0}, "0"),
        ("openrouter", {"cost": 0.25}, "0.25"),
        ("openrouter", COUNTS | {"cost": 0.01, "is_byok": True, "market_cost": 0.2}, "0.21"),
        ("openrouter", COUNTS | {"cost": 0.2, "cost_details": {"upstream_inference_cost": 0.2}}, "0.2"),
        ("local", COUNTS | {"cost_in_usd_ticks": 6_881_000}, "0.0006881"),
        ("local", COUNTS | {"cost": {"request_cost": 0.005, "total_cost": 0.00512}}, "0.00512"),
        ("local", COUNTS | {"cost": 7}, "0.01503"),  # In no known unit.
    ],
)
def test_a_stated_cost_wins(to, usage, usd):
    whole = settle(quote("chat", to=to), chat(usage))
    stream = [delta("hello", "stop"), event({"choices": [], "usage": usage}), DONE]
    assert (whole.cost, whole.estimated) == (nanos(usd), False)
    assert ended(quote("chat", to=to, stream=True), stream).charge() == whole


@pytest.mark.parametrize("shape", ["messages", "responses"])
def test_a_stated_cost_wins_in_every_format(shape):
    usage = {"input_tokens": 10, "output_tokens": 1000, "cost": 0.4}
    assert settle(quote(shape, to="openrouter"), {"usage": usage}).cost == nanos("0.4")


@pytest.mark.parametrize(
    "error",
    [
        {"error": {"code": 429, "message": "Rate limited upstream"}},
        {"error": "model not loaded"},
        {"type": "error", "message": "Overloaded"},
        {"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}},
        {"code": 500, "msg": "Not found", "success": False},
    ],
)
@pytest.mark.parametrize("shape", SHAPES)
def test_an_error_under_http_200_is_free(shape, error):
    assert settle(quote(shape), error) == Charge(0)
    for chunk in (event(error), json.dumps(error).encode()):
        meter = ended(quote(shape, stream=True), [chunk])
        assert (meter.charge(), meter.rejected) == (Charge(0), True)


def test_a_success_is_not_taken_for_an_error():
    fields = {"base_resp": {"status_code": 0}, "error": None}
    assert settle(quote("chat"), chat(COUNTS, **fields)).cost == LISTED
    quoting = {"content": [{"type": "tool_use", "input": {"error": {"code": 1}}}]}
    assert settle(quote("messages"), quoting) is None


def test_a_stream_that_finishes_with_an_error_is_free_unless_it_states_a_cost():
    failed = [delta("Hel"), delta("", "error")]
    assert ended(quote("chat", to="openrouter", stream=True), failed).charge() == Charge(0)
    billed = [*failed, event({"choices": [], "usage": COUNTS | {"cost": 0.02}}), DONE]
    assert ended(quote("chat", to="openrouter", stream=True), billed).charge().cost == nanos("0.02")


@pytest.mark.parametrize("shape", SHAPES)
def test_zero_usage_is_estimated_from_what_was_seen(shape):
    quoted = quote(shape, {"padding": "x" * 30_000}, stream=True)
    zeros = [
        each.replace(b": 1000", b": 0").replace(b": 1010", b": 0") for each in events(shape, ["word" * 100])
    ]
    meter = ended(quoted, [each.replace(b": 10,", b": 0,").replace(b": 1}", b": 0}") for each in zeros])
    estimate = meter.estimate(0)
    assert meter.charge() is None
    assert (estimate.estimated, estimate.output_tokens) == (True, 200)
    assert 10_000 < estimate.input_tokens < 10_100
    assert meter.estimate(5_000).output_tokens == 500, "a slow reply may have hidden its reasoning"


def test_the_half_of_the_usage_that_was_reported_is_kept():
    def estimate(usage):
        stream = [delta("word" * 100, "stop"), event({"choices": [], "usage": usage}), DONE]
        meter = ended(quote("chat", stream=True), stream)
        assert meter.charge() is None
        return meter.estimate(0)

    no_output = estimate({"prompt_tokens": 77, "completion_tokens": 0})
    assert (no_output.input_tokens, no_output.output_tokens) == (77, 200)
    assert estimate({"prompt_tokens": 0, "completion_tokens": 900}).output_tokens == 900
    past_the_hold = [estimate({"prompt_tokens": n * 10**7, "completion_tokens": 0}).cost for n in (1, 2)]
    assert past_the_hold[1] == 2 * past_the_hold[0]
    assert estimate({"prompt_tokens": 1, "completion_tokens": 1}).input_tokens > 1


def test_a_reply_without_usage_that_hit_its_limit_is_estimated_at_the_limit():
    assert ended(quote("chat", stream=True), [delta("a", "length")]).estimate(0).output_tokens == 1000


@pytest.mark.parametrize(
    "last",
    [
        event({"choices": [{"finish_reason": "stop"}], "x_groq": {"usage": COUNTS}}),
        delta("", "stop", usage=COUNTS),
    ],
)
def test_usage_is_found_where_hosts_put_it(last):
    charge = ended(quote("chat", to="local", stream=True), [delta("hi"), last, DONE]).charge()
    assert (charge.cost, charge.estimated) == (LISTED, False)


def test_usage_only_in_iterations_is_charged():
    passes = [{"type": "compaction", "input_tokens": 10, "output_tokens": 1000}]
    charge = settle(
        quote("messages"), {"usage": {"input_tokens": 0, "output_tokens": 0, "iterations": passes}}
    )
    assert (charge.cost, charge.estimated) == (LISTED, False)


@pytest.mark.parametrize(
    ("more", "counts"),
    [
        ({"completion_tokens_details": {"reasoning_tokens": 1500}}, (10, 0, 2500)),
        ({"prompt_tokens_details": {"cached_tokens": 600}, "total_tokens": 1710}, (10, 600, 1100)),
        ({"cached_tokens": 4}, (6, 4, 1000)),
        ({"prompt_tokens_details": {"cached_tokens": 600}, "total_tokens": 1110}, (10, 600, 1100)),
    ],
)
def test_cached_and_reasoning_tokens_are_read_however_a_host_counts_them(more, counts):
    charge = settle(quote("chat", to="local"), chat(COUNTS | more))
    assert (charge.input_tokens, charge.cache_read_tokens, charge.output_tokens) == counts
    assert not charge.estimated


def test_mistral_audio_is_charged_by_the_second():
    quoted = send("mistral", "/v1/chat/completions", {"model": "voxtral-small-latest", "messages": [USER]})
    audio = {"prompt_audio_seconds": 60, "prompt_tokens_details": {"audio_tokens": 750}, "total_tokens": 1760}
    heard, read = settle(quoted, chat(COUNTS | audio)), settle(quoted, chat(COUNTS))
    assert heard.output_tokens == 1000
    assert abs(heard.cost - read.cost - nanos("0.004")) <= 1


def test_enums_as_numbers_cost_the_same_as_names():
    def charged(finish, modality):
        details = [{"modality": modality, "tokenCount": 900}]
        usage = {"promptTokenCount": 1000, "candidatesTokenCount": 10, "promptTokensDetails": details}
        quoted = quote("gemini", {"model": "gemini-2.5-flash"}, stream=True)
        meter = ended(quoted, [event({"candidates": [{"finishReason": finish}], "usageMetadata": usage})])
        return meter.charge(), meter.hit_limit

    assert charged(2, 4) == charged("MAX_TOKENS", "AUDIO") != charged(1, 1) == charged("STOP", "TEXT")


def tool_fee(tool, item, model="gpt-4.1"):
    quoted = quote("responses", {"model": model, "tools": [tool]})
    usage = {"input_tokens": 10, "output_tokens": 1000}
    return settle(quoted, {"output": [item], "usage": usage}).cost - settle(quoted, {"usage": usage}).cost


@pytest.mark.parametrize(
    ("model", "tool", "usd"),
    [
        ("gpt-4.1", "web_search_preview", "0.025"),
        ("gpt-4.1", "web_search", "0.01"),
        ("gpt-5", "web_search_preview", "0.01"),
    ],
)
def test_a_search_pays_the_fee_of_its_tool_and_model(model, tool, usd):
    assert tool_fee({"type": tool}, {"type": "web_search_call"}, model) == nanos(usd)


@pytest.mark.parametrize(("size", "usd"), [({}, "0.03"), ({"memory_limit": "4g"}, "0.12")])
def test_a_container_that_calls_share_is_charged_once_at_its_listed_price(size, usd):
    tool = {"type": "code_interpreter", "container": {"type": "auto"} | size}
    item = {"type": "code_interpreter_call", "container_id": f"cntr_{uuid.uuid4().hex}"}
    assert [tool_fee(tool, item) for _ in range(3)] == [nanos(usd), 0, 0]
