"""No number or name makes a quote raise anything but BrakeError, or a meter raise at all."""

import json
import random

import pytest

from brake.core.errors import BrakeError
from brake.core.money import MAX_AMOUNT
from brake.policy import loop_detection
from brake.providers.builtin import BUILT_IN
from tests.providers.calls import events, providers, quote, reply, send, settle

# Written as JSON, since Python cannot hold some of them as they are.
ODD = [
    *("0", "-1", "1", "1.5", "-0.0", "2147483647", "-2147483648", "10000000000", "9223372036854775808"),
    *("1e308", "1e999", "-1e999", "1e-999999999999", "1e99999999999999999999", "9" * 5000, "NaN"),
    *('"NaN"', '"sNaN"', '"Infinity"', '"1e99999999999999999999"', '"12"', '"٣"', "true", "false", "null"),
    *('""', '"\\u0000"', '"\\ud800"', '"\\ud834\\udd60"', '"{model}"', '":online"', '"test:floor"', '"peak"'),
    *('"test-20250101\\n"', f'"{"x" * 3000}"', '"../%2e"', '"priority"', '"error"', '"refusal"'),
    *("[]", "{}", "[{}]", "[null]", '[""]', '{"":{}}', '{"a":1,"a":2}', "[" * 3000 + "]" * 3000),
]
MARK = {"cache_control": {"ttl": "1h"}}
CALLED = {"name": "f", "arguments": "{}"}
CHAT = {
    "model": "test",
    "max_tokens": 2000,
    "max_completion_tokens": 2000,
    "n": 2,
    "best_of": 2,
    "service_tier": "auto",
    "stream": True,
    "stream_options": {"include_usage": False},
    **MARK,
    "models": ["test"],
    "reasoning": {"max_tokens": 5},
    "provider": {},
    "reasoning_effort": "low",
    "tools": [{"type": "function", **MARK}],
    "messages": [
        {"role": "user", "content": [{"type": "image_url", "image_url": "x", **MARK}]},
        *[
            {"role": "assistant", "tool_calls": [{"id": "1", "function": CALLED}]},
            {"role": "tool", "tool_call_id": "1", "content": [{"type": "text", "text": "x"}]},
        ]
        * 2,
    ],
}
MESSAGES = {
    "model": "claude-opus-5-5",
    "max_tokens": 2000,
    "speed": "standard",
    "inference_geo": "us",
    **MARK,
    "thinking": {"type": "adaptive", "budget_tokens": 1500},
    "system": [{"text": "x"}],
    "stream": True,
    "fallbacks": [],
    "context_management": {"edits": [{"type": "clear_x"}]},
    "tools": [{"type": "web_search_1", "max_uses": 3, "model": "test"}],
    "messages": [
        {"role": "user", "content": [{"type": "image", "source": {"type": "base64", "data": "x"}}]},
        *[
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "f", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "x"}]},
        ]
        * 2,
    ],
}
RESPONSES = {
    "model": "gpt-6.2-sol",
    "max_output_tokens": 2000,
    "max_tool_calls": 3,
    "service_tier": "flex",
    "tools": [{"type": "web_search"}],
    "reasoning": {"effort": "low"},
    "store": False,
    "stream": True,
    "input": [
        {"role": "user", "content": [{"type": "input_text", "text": "x"}], "tools": {"add": [{"type": "x"}]}},
        {"type": "reasoning", "encrypted_content": "x"},
        *[
            {"type": "function_call", "call_id": "1", **CALLED},
            {"type": "function_call_output", "call_id": "1", "output": "x"},
        ]
        * 2,
    ],
}
GENERATE = {
    "generationConfig": {"maxOutputTokens": 2000, "candidateCount": 2, "responseModalities": ["TEXT"]},
    "serviceTier": "standard",
    "continuationToken": "x",
    "tools": [{"googleSearch": {}}],
    "contents": [
        {"role": "user", "parts": [{"text": "x"}, {"inlineData": {"mimeType": "image/png", "data": "x"}}]},
        *[
            {"role": "model", "parts": [{"functionCall": {"name": "f", "args": {}}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "f", "response": {"a": "x"}}}]},
        ]
        * 2,
    ],
}
PLACE = {"waypoint": {"sideOfRoad": True, "location": {"heading": 1}}}
SEARCH = {
    "numResults": 20,
    "type": "auto",
    "contents": {"subpages": 2, "text": True},
    "subpages": 2,
    "urls": ["x"],
    "limit": 5,
    "search_depth": "basic",
    "instructions": "x",
    "stream": False,
    "origins": [PLACE],
    "destinations": [PLACE],
    "travelMode": 1,
    "extraComputations": [2],
}

DETAILS = {"cached_tokens": 2, "cache_write_tokens": 2, "cache_write_tokens_details": {"ttl_12h_tokens": 1}}
COUNTS = {"input_tokens": 10, "output_tokens": 5, "cache_read_input_tokens": 2}
STATED = {"cost": 0.1, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}
REPLIES = {
    "chat": {
        "model": "test",
        "service_tier": "priority",
        "choices": [{"finish_reason": "stop"}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "prompt_tokens_details": DETAILS, **STATED},
    },
    "messages": {
        "model": "test",
        "stop_reason": "end_turn",
        "stop_details": {"category": "bio"},
        "usage": {
            **COUNTS,
            "speed": "fast",
            "inference_geo": "us",
            "server_tool_use": {"web_search_requests": 1},
            "iterations": [{"type": "fallback_message", "model": "test", **COUNTS}],
        },
    },
    "responses": {
        "id": "resp_1",
        "model": "test",
        "service_tier": "priority",
        "error": {"code": "x"},
        "usage": {**COUNTS, "input_tokens_details": DETAILS},
        "tool_usage": {"web_search": {"num_requests": 1}},
        "output": [{"type": "web_search_call", "action": {"type": "search"}}],
    },
    "gemini": {
        "modelVersion": "test",
        "usageMetadata": {"promptTokenCount": 10, "thoughtsTokenCount": 5, "serviceTier": "priority"},
        "candidates": [
            {
                "finishReason": "STOP",
                "continuationToken": "y",
                "groundingMetadata": {"webSearchQueries": ["x"]},
            }
        ],
    },
    "": {
        "results": [{}],
        "status": "OK",
        "costDollars": {"total": 0.1},
        "usage": {"credits": 1, "total_tokens": 5},
    },
}
CALLS = [
    ("anthropic", "/v1/messages", MESSAGES, "messages"),
    *((prefix, "/v1/chat/completions", CHAT, "chat") for prefix in ("openai", "openrouter", "local")),
    *((prefix, "/v1/responses", RESPONSES, "responses") for prefix in ("openai", "chatgpt")),
    ("openai", "/v1/embeddings", {"model": "test", "input": ["x"]}, ""),
    ("gemini", "/v1beta/models/test:streamGenerateContent", GENERATE, "gemini"),
    *(
        (api.prefix, endpoint.path, SEARCH, "")
        for api in BUILT_IN
        for endpoint in api.endpoints
        if endpoint.method == "POST" and not api.is_model_api
    ),
]
VIA = providers()
KILLED = BrakeError("killed", "stop")


def spoiled(rng, value, chance):
    """The value as JSON, with some of its parts replaced by odd ones."""
    if rng.random() < chance:
        return rng.choice(ODD)
    if isinstance(value, dict):
        return "{" + ",".join(f'"{name}":{spoiled(rng, item, chance)}' for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(spoiled(rng, item, chance) for item in value) + "]"
    return json.dumps(value)


def spoiled_stream(rng, shape):
    whole = REPLIES[shape]
    usual = [json.loads(each.partition(b"data: ")[2]) for each in events(shape or "chat") if b"{" in each]
    last = {"messages": {"type": "message_delta", **whole}, "responses": {**usual[-1], "response": whole}}
    data = [*usual[: rng.randint(0, len(usual))], last.get(shape, whole)]
    return "".join(f"data: {spoiled(rng, each, 0.03)}\n\n" for each in data).encode()


def ask_everything(quoted):
    """What the proxy may ask of a quote that it has been given."""
    loop_detection.streak(quoted)
    assert -(2**63) <= quoted.fingerprint() < 2**63
    assert -(2**63) <= quoted.conversation() < 2**63
    quoted.downgraded("test")
    demand = quoted.demand
    assert 0 <= demand.hold(demand.least) <= demand.hold(demand.asked)
    for limit in (demand.least, demand.asked):
        quoted.outbound(limit)
    if demand.countable:
        quoted.count_request()


@pytest.mark.parametrize(("prefix", "path", "body", "shape"), CALLS, ids=[it[0] + it[1] for it in CALLS])
def test_an_odd_request_is_priced_or_refused(prefix, path, body, shape):
    rng, priced = random.Random(prefix + path), 0
    for _ in range(400):
        try:
            quoted = send(prefix, path, spoiled(rng, body, 0.03).encode(), via=VIA)
        except BrakeError:
            continue
        priced += 1
        ask_everything(quoted)
        if quoted.demand.countable:
            quoted.counted(spoiled(rng, {"input_tokens": 5}, 0.5).encode())
            ask_everything(quoted)
    assert priced > 40


@pytest.mark.parametrize(("prefix", "path", "body", "shape"), CALLS, ids=[it[0] + it[1] for it in CALLS])
def test_an_odd_reply_gives_a_storable_charge_or_none(prefix, path, body, shape):
    rng, charges = random.Random(prefix + path), []
    quotes = [send(prefix, path, body, via=VIA, query=query) for query in ([], [("alt", "sse")])]
    for _ in range(400):
        quoted = rng.choice(quotes)
        meter = quoted.meter(rng.choice([quoted.demand.least, quoted.demand.asked]))
        if quoted.streamed and rng.random() < 0.5:
            stream = spoiled_stream(rng, shape)
            middle = rng.randint(0, len(stream))
            for chunk in (stream[:middle], stream[middle:]):
                meter.feed(chunk)
                meter.ceiling()
                meter.stop_events(KILLED, "stop")
                charges.append(meter.estimate(rng.choice([0, 10**9])))
            meter.flush()
        else:
            meter.read(rng.choice([200, 200, 404]), {}, spoiled(rng, REPLIES[shape], 0.08).encode())
        charges.append(meter.charge())
    known = [charge for charge in charges if charge is not None]
    assert known
    assert all(0 <= charge.cost <= MAX_AMOUNT and charge.model in ("", "test") for charge in known)


def test_a_search_for_absurdly_many_pages_is_priced_in_full():
    body = {"numResults": 10_000_000, "contents": {"subpages": 1_000_000}}
    assert send("exa", "/search", body).demand.prompt > MAX_AMOUNT


def test_a_reply_that_states_more_than_any_bill_has_no_exact_charge():
    assert settle(send("exa", "/search", {}), {"costDollars": {"total": 10**12}}) is None
    body = reply("messages")
    body["usage"]["iterations"] = [{"input_tokens": 10**10, "output_tokens": 10**10}] * 10_000
    assert settle(quote("messages"), body) is None
