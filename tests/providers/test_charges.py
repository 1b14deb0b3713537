import json

import pytest

from brake.core.charges import OPEN_ENDED_ALLOWANCE, AccountDefaults, Charge
from tests.providers.calls import SHAPES, event, events, nanos, quote, relay, reply, send, settle

SEARCH = {"type": "web_search_20250305", "name": "web_search", "max_uses": 8}
OPUS = {"model": "claude-opus-5-6"}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_call_costs_the_same_streamed_or_not(shape):
    meter, _ = relay(quote(shape, stream=True), events(shape))
    assert meter.finished
    expected = Charge(nanos("0.01503"), input_tokens=10, output_tokens=1000)
    assert meter.charge() == settle(quote(shape), reply(shape)) == expected


def test_cache_writes_are_charged_once():
    usage = {"input_tokens": 3, "cache_creation_input_tokens": 12304, "output_tokens": 550}
    assert settle(quote("messages"), {"usage": usage}).cost == nanos("0.054399")


@pytest.mark.parametrize(
    ("shape", "to", "usage"),
    [
        (
            "messages",
            None,
            {"input_tokens": 10_000, "cache_read_input_tokens": 90_000, "output_tokens": 1000},
        ),
        ("chat", None, {"prompt_tokens_details": {"cached_tokens": 90_000}}),
        ("chat", "deepseek", {"prompt_cache_hit_tokens": 90_000, "prompt_cache_miss_tokens": 10_000}),
        ("responses", None, {"input_tokens_details": {"cached_tokens": 90_000}}),
        ("gemini", None, {"cachedContentTokenCount": 90_000}),
    ],
)
def test_cache_reads_are_charged_once(shape, to, usage):
    body = reply(shape, 100_000, 1000)
    body["usageMetadata" if shape == "gemini" else "usage"] |= usage
    charge = settle(quote(shape, to=to), body)
    assert (charge.cost, charge.saved) == (nanos("0.072"), nanos("0.243"))
    assert (charge.input_tokens, charge.cache_read_tokens) == (10_000, 90_000)


def test_reasoning_reported_apart_is_charged():
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 50, "thoughtsTokenCount": 950}
    assert settle(quote("gemini"), {"usageMetadata": usage | {"totalTokenCount": 1100}}).cost == nanos(
        "0.0153"
    )
    usage = {"prompt_tokens": 100, "completion_tokens": 50, "total_tokens": 1100}
    assert settle(quote("chat", to="local"), {"usage": usage}).cost == nanos("0.0153")


@pytest.mark.parametrize(("shape", "key"), [("chat", "completion"), ("responses", "output")])
def test_reasoning_inside_the_output_is_charged_once(shape, key):
    body = reply(shape, 100, 1000)
    body["usage"][f"{key}_tokens_details"] = {"reasoning_tokens": 800}
    assert settle(quote(shape), body).cost == nanos("0.0153")


@pytest.mark.parametrize(("searches", "usd"), [(2, "0.03503"), (0, "0.01503")])
def test_searches_are_charged_only_when_they_ran(searches, usd):
    body = reply("messages")
    body["usage"]["server_tool_use"] = {"web_search_requests": searches}
    assert settle(quote("messages", {"tools": [SEARCH]}), body).cost == nanos(usd)

    quoted = quote("responses", {"tools": [{"type": "web_search"}]})
    search = {"type": "web_search_call", "action": {"type": "search"}}
    calls = [search] * searches + [{"type": "web_search_call", "action": {"type": "open_page"}}]
    counted = {"tool_usage": {"web_search": {"num_requests": searches}}}
    for extra in ({"output": calls}, counted, {"output": calls} | counted):
        assert settle(quoted, reply("responses") | extra).cost == nanos(usd)
    done = [event({"type": "response.output_item.done", "item": call}) for call in calls]
    assert relay(quoted, done + events("responses"))[0].charge().cost == nanos(usd)


@pytest.mark.parametrize(("model", "fees"), [("gemini-3.8-flash", "0.028"), ("gemini-2.5-pro", "0.035")])
def test_grounding_is_charged_by_the_query_or_by_the_prompt(model, fees):
    quoted = quote("gemini", {"model": model, "tools": [{"googleSearch": {}}]})
    body = reply("gemini")
    plain = settle(quoted, body).cost
    body["candidates"][0]["groundingMetadata"] = {"webSearchQueries": ["a", "b"]}
    assert settle(quoted, body).cost - plain == nanos(fees)


def test_a_tool_with_no_known_fee_costs_the_allowance_as_an_estimate():
    quoted = quote("responses", {"tools": [{"type": "image_generation"}]}, to="local")
    charge = settle(quoted, reply("responses") | {"output": [{"type": "image_generation_call"}]})
    assert (charge.cost, charge.estimated) == (nanos("0.01503") + OPEN_ENDED_ALLOWANCE, True)


@pytest.mark.parametrize(
    ("qualities", "counted", "usd"),
    [
        (["low"], {}, "0.02632"),  # 1,000 tokens at $10 and 408 at $40.
        (["high"] * 3, {}, "0.87288"),  # Each has 1,000 and 7,024.
        (["high"], {"input_tokens": 50, "output_tokens": 4160}, "0.1669"),
    ],
)
def test_each_image_that_the_tool_makes_is_charged_by_its_tokens(qualities, counted, usd):
    made = [{"type": "image_generation_call", "quality": each, "size": "1024x1024"} for each in qualities]
    quoted = quote("responses", {"tools": [{"type": "image_generation"}]})
    charge = settle(quoted, reply("responses") | {"output": made, "tool_usage": {"image_gen": counted}})
    assert (charge.cost, charge.estimated) == (nanos("0.01503") + nanos(usd), True)


def test_a_routers_hold_covers_a_limit_that_it_raises_and_reasoning_that_it_bills_twice():
    one, sixteen = (quote("chat", {"max_tokens": limit}, to="openrouter") for limit in (1, 16))
    assert one.demand.hold(1) - one.demand.prompt == sixteen.demand.hold(16) - sixteen.demand.prompt
    for model, usd in (("openai/gpt-5", "0.02"), ("anthropic/claude-sonnet-4.5", "0.015")):
        demand = quote("chat", {"model": model}, to="vercel").demand
        assert demand.hold(1000) - demand.hold(0) == nanos(usd)


@pytest.mark.parametrize(
    ("extra", "usd"),
    [
        ({}, "0.101"),
        ({"speed": "fast"}, "0.202"),
        ({"inference_geo": "us"}, "0.1111"),
        ({"speed": "fast", "inference_geo": "us"}, "0.2222"),
        ({"speed": "standard", "inference_geo": "not_available"}, "0.101"),
    ],
)
def test_cache_lifetimes_speed_and_residency_stack(extra, usd):
    usage = {
        "input_tokens": 1000,
        "output_tokens": 2000,
        "cache_read_input_tokens": 50_000,
        "cache_creation_input_tokens": 7000,
        "cache_creation": {"ephemeral_5m_input_tokens": 3000, "ephemeral_1h_input_tokens": 4000},
    }
    assert settle(quote("messages", OPUS), {"usage": usage | extra}).cost == nanos(usd)


def test_openai_cache_writes_are_part_of_the_input():
    body = reply("responses", 10_000, 0)
    split = {"ttl_12h_tokens": 1000, "ttl_30m_tokens": 2000}
    body["usage"]["input_tokens_details"] = {"cache_write_tokens": 3000, "cache_write_tokens_details": split}
    assert settle(quote("responses", {"model": "gpt-6.2-sol"}), body).cost == nanos("0.024")


@pytest.mark.parametrize(("read", "usd"), [(99_000, "0.00109"), (99_001, "0.00545005")])
def test_cache_reads_count_towards_the_long_context_tier(read, usd):
    usage = {"input_tokens": 1000, "cache_read_input_tokens": read, "output_tokens": 0}
    assert settle(quote("messages", {"model": "claude-haiku-5-5"}), {"usage": usage}).cost == nanos(usd)


def test_gemini_audio_has_its_own_rate():
    usage = {"promptTokenCount": 3000, "promptTokensDetails": [{"modality": "AUDIO", "tokenCount": 1000}]}
    assert settle(
        quote("gemini", {"model": "gemini-3.1-flash-lite"}), {"usageMetadata": usage}
    ).cost == nanos("0.001")


def test_iterations_are_priced_each_at_its_own_model():
    last = {"input_tokens": 1000, "output_tokens": 100}
    iterations = [
        {"type": "compaction", "input_tokens": 100_000, "output_tokens": 1000},
        {"type": "advisor_message", "model": "claude-fable-5-2", **last},
        {"type": "fallback_message", "model": "claude-opus-5", **last},
    ]
    charge = settle(quote("messages", OPUS), {"usage": last | {"iterations": iterations}})
    assert (charge.cost, charge.model) == (nanos("0.42") + nanos("0.012") + nanos("0.0075"), "claude-opus-5")


def test_a_delta_restates_the_input():
    stream = events("messages")
    stream[-2] = event({"type": "message_delta", "usage": {"input_tokens": 100, "output_tokens": 1000}})
    assert relay(quote("messages", stream=True), stream)[0].charge().cost == nanos("0.0153")


@pytest.mark.parametrize(
    ("ran", "usd", "recorded"),
    [
        ("claude-opus-5", "0.02505", "claude-opus-5"),
        ("claude-opus-5-6-20261221", "0.02004", ""),
        ("?", "0.02004", ""),
    ],
)
def test_the_model_that_ran_is_charged(ran, usd, recorded):
    charge = settle(quote("messages", OPUS), reply("messages") | {"model": ran})
    assert (charge.cost, charge.model) == (nanos(usd), recorded)


@pytest.mark.parametrize(
    ("served", "usd", "estimated"),
    [
        ("default", "0.01002", False),
        ("priority", "0.02004", False),
        (None, "0.02004", False),
        ("warp", "0.03006", True),
    ],
)
def test_the_tier_that_ran_is_charged(served, usd, estimated):
    quoted = quote("responses", {"model": "gpt-6.2-sol", "service_tier": "priority"})
    charge = settle(quoted, reply("responses") | {"service_tier": served})
    assert (charge.cost, charge.estimated) == (nanos(usd), estimated)


SOL = {"model": "gpt-6.2-sol"}
PRIORITY, REGIONAL = AccountDefaults(tier="priority"), AccountDefaults(regional=True)


def learned(quoted, body):
    meter = quoted.meter(quoted.demand.asked)
    meter.read(200, {}, json.dumps(body).encode())
    meter.charge()
    return meter.learned


def test_a_reply_teaches_only_defaults_that_are_dearer_than_those_known():
    def served_at(tier, fields=SOL, **options):
        return learned(quote("chat", fields, **options), reply("chat") | {"service_tier": tier})

    assert [served_at(tier) for tier in ("priority", "flex", "default")] == [PRIORITY, None, None]
    assert [served_at(tier, defaults=PRIORITY) for tier in ("priority", "flex", "default")] == [None] * 3
    assert served_at("priority", defaults=REGIONAL) == AccountDefaults("priority", True)
    assert served_at("priority", SOL | {"service_tier": "priority"}) is None

    body = reply("messages")
    body["usage"]["inference_geo"] = "us"
    assert learned(quote("messages", OPUS), body) == REGIONAL
    assert learned(quote("messages", OPUS, defaults=REGIONAL), body) is None
    assert learned(quote("messages", OPUS | {"inference_geo": "us"}), body) is None


def test_a_call_is_held_at_its_accounts_defaults_unless_it_names_its_own():
    def rate(shape, fields, **options):
        return quote(shape, fields, **options).demand.output_rate

    assert [rate("responses", SOL, defaults=PRIORITY), rate("responses", SOL)] == [20_000_000, 10_000_000]
    assert rate("chat", SOL | {"service_tier": "default"}, defaults=PRIORITY) == 10_000_000
    assert [rate("messages", OPUS, defaults=REGIONAL), rate("messages", OPUS)] == [22_000_000, 20_000_000]
    assert rate("messages", OPUS | {"inference_geo": "global"}, defaults=REGIONAL) == 20_000_000


@pytest.mark.parametrize(("category", "usd"), [("cyber", "0"), (None, "0"), ("bio", "0.00003")])
def test_a_refusal_before_any_output_is_billed_by_its_category(category, usd):
    body = reply("messages", 10, 0) | {"stop_reason": "refusal", "stop_details": {"category": category}}
    assert settle(quote("messages"), body).cost == nanos(usd)


@pytest.mark.parametrize("shape", SHAPES)
def test_an_error_costs_nothing_unless_it_reports_usage(shape):
    assert settle(quote(shape), {"error": {"message": "no"}}, 400) == Charge(0)
    assert settle(quote(shape), "<html>", 502) == Charge(0)
    assert settle(quote(shape), reply(shape), 500).cost == nanos("0.01503")


@pytest.mark.parametrize("shape", SHAPES)
def test_a_success_without_believable_usage_has_no_exact_charge(shape):
    empty = {"usage": {}, "usageMetadata": {}}
    for body in ({}, [], "text", empty, reply(shape, 0, 0), reply(shape, 10, -5), reply(shape, 10, 10**30)):
        assert settle(quote(shape), body) is None


@pytest.mark.parametrize(
    ("extra", "usd", "estimated"),
    [
        ({"cost": 0.0123456781}, "0.012345679", False),
        ({"cost": 0.001, "cost_details": {"upstream_inference_cost": 0.02}}, "0.001", False),
        ({"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}}, "0.021", False),
        ({"cost": 0.001, "is_byok": True}, "0.01603", True),
        ({"cost": -1}, "0.01503", True),
        ({}, "0.01503", True),
    ],
)
def test_openrouter_is_charged_what_it_states(extra, usd, estimated):
    body = reply("chat")
    body["usage"] |= extra
    charge = settle(quote("chat", to="openrouter"), body)
    assert (charge.cost, charge.estimated) == (nanos(usd), estimated)


def test_embeddings_are_bounded_over_all_inputs_and_charged_by_usage():
    quoted = send("openai", "/v1/embeddings", {"model": "text-embedding-3-small", "input": ["x" * 8000] * 10})
    assert quoted.demand.asked == 0
    assert quoted.demand.prompt > 80_000 * 20
    assert settle(quoted, {"data": [], "usage": {"prompt_tokens": 50_000}}).cost == nanos("0.001")
    assert settle(quoted, {"data": []}) is None
    assert settle(quoted, {"error": {}}, 429) == Charge(0)
