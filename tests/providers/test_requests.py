import asyncio
import json
import shlex
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brake.core.charges import Charge
from brake.core.errors import BrakeError
from brake.formats.fields import Fields
from brake.pricing import PriceBook
from brake.providers import auth
from brake.providers.registry import by_prefix
from brake.providers.setup import Setup
from tests.providers.calls import ROUTES, SHAPES, nanos, providers, quote, reply, send, sent, settle

SEEDED = settings(max_examples=150, derandomize=True, deadline=None, database=None)
READ_FIELDS = [
    *("messages", "input", "contents", "system", "systemInstruction", "content", "parts", "role", "type"),
    *("stream", "stream_options", "max_tokens", "n", "generationConfig", "thinking", "reasoning"),
    *("tools", "tool", "tool_calls", "function", "functionCall", "functionResponse", "output", "source"),
    *("inlineData", "cache_control", "ttl", "service_tier", "context_management", "edits", "fallbacks"),
]
VALUES = st.recursive(
    st.sampled_from(
        [None, True, 0, -1, 7, 1.5, 10**30, "", "user", "image", "tool_addition", "function_call"]
    ),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(READ_FIELDS), inner, max_size=3)
    ),
    max_leaves=8,
)


def refusal(call, *args, **options):
    with pytest.raises(BrakeError) as caught:
        call(*args, **options)
    return caught.value


@pytest.mark.parametrize("shape", SHAPES)
def test_an_unknown_model_is_refused_with_the_command_that_prices_it(shape):
    error = refusal(quote, shape, {"model": "new-model-x"})
    assert error.kind == "unpriced_route"
    assert error.advice.endswith(f"brake prices set {ROUTES[shape][0]}/new-model-x --input N --output N")


def test_a_models_name_stays_text_in_that_command():
    name = "x'; rm -rf $(y) #"
    advice = refusal(quote, "chat", {"model": name}).advice
    assert shlex.split(advice[advice.index("brake") :])[3] == f"openai/{name}"


def test_an_unknown_model_can_be_charged_at_the_ceiling_and_a_free_one_passes():
    prices = PriceBook({"local/free": {"input": 0, "output": 0}}, "ceiling")
    charge = settle(quote("messages", {"model": "new-model-x"}, prices=prices), reply("messages"))
    assert (charge.cost, charge.estimated) == (nanos("0.07515"), True)
    free = quote("chat", {"model": "free"}, to="local", prices=prices)
    assert (free.demand.prompt, free.demand.output_rate, settle(free, reply("chat")).cost) == (0, 0, 0)
    assert refusal(quote, "chat", {"model": "other"}, to="local", prices=prices).kind == "unpriced_route"


@pytest.mark.parametrize(
    ("shape", "fields"),
    [
        ("messages", {"fallbacks": [{"model": "new-model-x"}]}),
        ("messages", {"tools": [{"type": "advisor_20260301", "model": "new-model-x"}]}),
        ("messages", {"speed": "warp"}),
        ("chat", {"service_tier": "warp"}),
        ("chat", {"modalities": ["text", "audio"]}),
        ("chat", {"model": "text-embedding-3-small"}),
        ("responses", {"background": True}),
        ("responses", {"reasoning": {"mode": "invented"}}),
        ("responses", {"multi_agent": {"enabled": True}}),
        (
            "responses",
            {"input": [{"type": "configuration_update", "reasoning": {"experimental": {"persistent": {}}}}]},
        ),
        ("gemini", {"generationConfig": {"responseModalities": ["IMAGE"]}}),
    ],
)
def test_what_cannot_be_priced_is_refused(shape, fields):
    assert refusal(quote, shape, fields).kind == "unpriced_route"


@pytest.mark.parametrize(
    ("prefix", "method", "path"),
    [
        ("anthropic", "POST", "/v1/messages/batches"),
        ("anthropic", "PUT", "/v1/messages"),
        ("anthropic", "POST", "/v1/models"),
        ("openai", "POST", "/v1/videos"),
        ("openai", "GET", "/v1/realtime"),
        ("chatgpt", "POST", "/v1/chat/completions"),
        ("local", "POST", "/api/generate"),
        ("gemini", "POST", "/v1beta/cachedContents"),
        ("gemini", "POST", "/v1beta/models/test:batchGenerateContent"),
        ("gemini", "GET", "/v1beta/models/test:generateContent"),
    ],
)
def test_other_routes_are_refused(prefix, method, path):
    assert refusal(send, prefix, path, method=method).kind == "unpriced_route"


@pytest.mark.parametrize(
    ("prefix", "method", "path", "upstream"),
    [
        ("anthropic", "POST", "/messages/count_tokens", "/v1/messages/count_tokens"),
        ("openai", "POST", "/v1/responses/input_tokens", "/v1/responses/input_tokens"),
        ("openai", "GET", "/models/gpt-6-sol", "/v1/models/gpt-6-sol"),
        ("chatgpt", "GET", "/v1/models", "/models"),
        ("openrouter", "GET", "/v1/models", "/api/v1/models"),
        ("openrouter", "GET", "/api/v1/models", "/api/v1/models"),
        ("gemini", "POST", "/v1/models/new-model-x:countTokens", "/v1/models/new-model-x:countTokens"),
        ("gemini", "GET", "/models", "/v1beta/models"),
    ],
)
def test_counting_and_model_lists_are_free(prefix, method, path, upstream):
    quoted = send(prefix, path, method=method)
    assert (quoted.free, quoted.outbound(0).path, settle(quoted, {})) == (True, upstream, Charge(0))


@pytest.mark.parametrize(
    ("base_url", "root"),
    [("http://h:1", "/v1"), ("http://v1.h/x/", "/v1"), ("http://h/v1/", ""), ("http://h/v1beta/openai", "")],
)
def test_a_base_url_works_with_or_without_its_version(base_url, root):
    via = by_prefix({"local": Setup(base_url, "openai")})
    assert not via["local"].needs_key
    assert quote("chat", to="local", via=via).outbound(1000).path == f"{root}/chat/completions"


def test_each_provider_gets_its_key_in_its_own_header():
    def headers(prefix, secret="k"):
        request = auth.UpstreamRequest("", "POST", "/", [], {}, b"")
        asyncio.run(auth.authorize(providers()[prefix].descriptor, secret, request, as_bearer=False))
        return request.headers

    assert headers("anthropic") == {"x-api-key": "k"}
    assert headers("anthropic", "sk-ant-oat01-k") == {"Authorization": "Bearer sk-ant-oat01-k"}
    assert headers("gemini") == {"x-goog-api-key": "k"}
    assert headers("deepseek") == {"Authorization": "Bearer k"}


@pytest.mark.parametrize(
    ("shape", "body", "cause"),
    [
        ("messages", b"", "empty"),
        ("messages", b'\xef\xbb\xbf{"model":"test"}', "byte-order mark"),
        ("messages", b'{"model":"test",}', "not valid JSON"),
        ("messages", b'{"model":"\xff"}', "UTF-8"),
        ("messages", b"[]", "wrong type"),
        ("messages", b"{}", "names no model"),
        ("messages", b'{"model":"a\\nb"}', "printable name"),
        ("messages", b'{"model":"test","max_tokens":1,"max_tokens":9000}', "duplicate key"),
        ("messages", b'{ "model": "test", "mod\\u0065l": "test" }', "duplicate key"),
        (
            "messages",
            b'{"model":"test","tools":[{"type":"web_search_1","type":"custom"}]}',
            "tools[0] has a duplicate",
        ),
        ("messages", b'{"model":"test","max_tokens":-1}', "negative"),
        ("messages", b'{"model":"test","max_tokens":true}', "max_tokens has the wrong type"),
        ("messages", b'{"model":"test","max_tokens":1e30}', "max_tokens has the wrong type"),
        ("messages", b'{"model":"test","messages":"hi"}', "messages has the wrong type"),
        ("chat", b'{"model":"test","max_tokens":1,"Max_Tokens":9000}', "two spellings"),
        ("chat", b'{"model":"test","N":50}', "must be spelt n"),
        ("chat", b'{"model":"test","stream":"true"}', "stream has the wrong type"),
        ("chat", b'{"model":"test","n":-3}', "n must be from 1"),
        ("gemini", b'{"generationConfig":{},"generation_config":{}}', "two spellings"),
        ("gemini", b'{"generationConfig":{"candidateCount":1,"candidateCount":8}}', "duplicate key"),
        pytest.param(
            "chat", b'{"x":' + b"[" * 200_000 + b"]" * 200_000 + b"}", "nested too deeply", id="deep"
        ),
        pytest.param("chat", b'{"messages":[' + b"{}," * 1_000_000 + b"{}]}", "JSON objects", id="wide"),
    ],
)
def test_a_request_that_could_be_misread_is_refused_with_its_cause(shape, body, cause):
    error = refusal(send, *ROUTES[shape][:2], body)
    assert error.kind == "invalid_request"
    assert cause in error.message


def test_fields_that_brake_does_not_read_may_be_spelt_any_way():
    assert sent(quote("chat", {"top_k": 1, "topK": 2}), 100)["topK"] == 2


def test_half_an_emoji_is_forwarded():
    text = "\\ud83d is text, 😀 is whole, and these are halves: \ude00 \ud83d"
    quoted = quote("chat", {"messages": [{"role": "user", "content": text}]})
    assert sent(quoted)["messages"][0]["content"] == text
    assert sent(quoted, 100)["messages"][0]["content"] == text[:-3] + "\ufffd \ufffd"


@SEEDED
@given(
    st.lists(st.tuples(st.sampled_from(["a", "b", "é", '"', ""]), VALUES), max_size=5),
    st.sampled_from(["", " ", "\r\n  "]),
    st.booleans(),
)
def test_a_repeated_key_is_found_however_the_object_is_written(members, space, escaped):
    written = (f"{json.dumps(key, ensure_ascii=escaped)}{space}:{space}{json.dumps(v)}" for key, v in members)
    text = f"{space}{{{space}{f'{space},{space}'.join(written)}{space}}}{space}".encode()
    if len(dict(members)) < len(members):
        assert "duplicate key" in refusal(Fields, text).message
    else:
        assert json.loads(Fields(text).edited({})) == dict(members)


@pytest.mark.parametrize("shape", SHAPES)
@SEEDED
@given(fields=st.dictionaries(st.sampled_from(READ_FIELDS), VALUES, max_size=2))
def test_any_json_gives_a_usable_quote_or_a_refusal(shape, fields):
    try:
        quoted = quote(shape, fields)
    except BrakeError as error:
        assert error.kind in ("invalid_request", "unpriced_route")
        return
    assert quoted.demand.prompt > 0
    assert 0 <= quoted.demand.least <= quoted.demand.asked
    assert isinstance(sent(quoted, quoted.demand.least), dict)
    assert -(2**63) <= quoted.conversation() < 2**63
    assert json.dumps([(step.call, step.result) for step in quoted.tool_steps()])


def test_a_huge_body_takes_little_extra_memory():
    body = json.dumps(
        {"model": "test", "messages": [{"role": "user", "content": "word " * 2_000_000}]}
    ).encode()
    quote("messages")
    tracemalloc.start()
    send("anthropic", "/v1/messages", body).fingerprint()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.2 * len(body)


@pytest.mark.parametrize(
    ("shape", "prefix", "expected"),
    [("messages", "anthropic", "/v1/messages"), ("chat", "openai", "/chat/completions")],
)
def test_a_gateway_with_a_version_inside_its_path_gets_what_the_sdk_would_send(shape, prefix, expected):
    quoted = quote(shape, via=providers(**{prefix: f"https://gateway.example/v1/account/{prefix}"}))
    assert quoted.outbound(1000).path == expected
