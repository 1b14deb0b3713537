import json
import unicodedata

import pytest

from brake.core.charges import OPEN_ENDED_ALLOWANCE
from brake.core.errors import BrakeError
from tests.providers.calls import ROUTES, SHAPES, USER, nanos, providers, quote, reply, send, sent, settle

WINDOW = 1_000_000
PNG = "A" * 500_000


def says(*blocks):
    return {"messages": [{"role": "user", "content": list(blocks)}]}


def inputs(*parts):
    return {"input": [{"role": "user", "content": list(parts)}]}


def parts(*each):
    return {"contents": [{"parts": list(each)}]}


def marked(ttl=None):
    return {"type": "text", "text": "x", "cache_control": {"type": "ephemeral", "ttl": ttl}}


def input_rate(quoted):
    return quoted.demand.prompt * 1000 // quoted.prompt_tokens


def test_a_long_prompt_is_held_at_the_long_context_rate():
    demand = quote("messages", {"model": "claude-sonnet-4-5", "system": "x" * 300_000}).demand
    assert nanos("1.80") <= demand.prompt < nanos("1.81")
    assert demand.output_rate == 22_500_000


@pytest.mark.parametrize(
    ("shape", "fields", "usd_per_million"),
    [
        ("messages", {}, 3),
        ("messages", says(marked()), 3.75),
        ("messages", {"tools": [{"name": "t", "cache_control": {"type": "ephemeral"}}]}, 3.75),
        ("messages", {"system": [marked("1h")]}, 6),
        ("messages", says({"type": "tool_result", "content": [marked("1h")]}), 6),
        ("messages", {"tools": [{"name": "t", "cache_control": {"ttl": "1h"}}]}, 6),
        ("messages", {"cache_control": {"type": "ephemeral", "ttl": "1h"}}, 6),
        (
            "messages",
            {"model": "claude-opus-5-6", "speed": "fast", "inference_geo": "us"} | says(marked()),
            11,
        ),
        ("chat", {"model": "gpt-6.2-sol"}, 2.5),
        ("chat", {"model": "gpt-6.2-sol", "service_tier": "priority"}, 5),
        ("responses", {"model": "gpt-6-luna", "service_tier": "flex"}, 0.125),
        ("responses", {"model": "gpt-6.2-sol", "prompt_cache_options": {"ttl": "12h"}}, 5),
        ("responses", {"model": "gpt-6.2-sol"} | inputs({"prompt_cache_breakpoint": {"ttl": "12h"}}), 5),
        ("gemini", {"model": "gemini-3.8-flash", "service_tier": "PRIORITY"}, 1.35),
    ],
)
def test_the_prompt_is_held_at_the_dearest_rate_that_it_can_incur(shape, fields, usd_per_million):
    assert input_rate(quote(shape, fields)) == round(usd_per_million * 10**6)


def test_deepseek_is_held_at_its_peak_and_charged_by_the_hour():
    quoted = quote("chat", {"model": "deepseek-flash"}, to="deepseek")
    assert quoted.demand.output_rate == 1_200_000
    assert settle(quoted, reply("chat")).cost == nanos("0.0006015")


def test_a_regional_openai_host_costs_more():
    via = providers(openai="https://eu.api.openai.com/v1")
    assert quote("chat", via=via).demand.output_rate == 16_500_000


@pytest.mark.parametrize("escaped", [True, False])
@pytest.mark.parametrize("text", ["a1", "漢", "\ufdfa", "\u3316", "¼", "\U0001d160", "😀"])
def test_the_bound_covers_a_token_for_each_byte_even_after_normalization(text, escaped):
    body = {"model": "test", "max_tokens": 1, "system": text * 5000}
    quoted = send("anthropic", "/v1/messages", json.dumps(body, ensure_ascii=escaped).encode())
    assert quoted.prompt_tokens >= 5000 * max(
        len(text.encode()), len(unicodedata.normalize("NFKC", text).encode())
    )


def test_the_bound_stops_at_the_context_window():
    assert quote("messages", {"system": "x" * 3_000_000}).prompt_tokens == WINDOW


@pytest.mark.parametrize(
    ("shape", "fields", "tokens"),
    [
        ("messages", {"model": "claude-opus-5-6"} | says({"type": "image", "source": {"data": PNG}}), 4784),
        ("messages", {"model": "claude-opus-5-6"} | says({"type": "image", "source": {"url": "u"}}), 4784),
        ("chat", {"model": "gpt-6.2-sol"} | says({"type": "image_url", "image_url": {"url": PNG}}), 36_000),
        ("responses", {"model": "gpt-6.2-sol"} | inputs({"type": "input_image", "file_id": "f"}), 36_000),
        (
            "gemini",
            {"model": "gemini-4-neon"} | parts({"inline_data": {"mime_type": "image/png", "data": PNG}}),
            2240,
        ),
    ],
)
def test_an_image_counts_as_the_largest_and_not_by_its_bytes(shape, fields, tokens):
    quoted = quote(shape, fields)
    assert tokens < quoted.prompt_tokens < tokens + 500
    assert not quoted.demand.unseen


@pytest.mark.parametrize(
    ("shape", "fields", "countable"),
    [
        ("messages", says({"type": "document", "source": {"type": "base64", "data": "AA"}}), True),
        (
            "messages",
            says({"content": [{"type": "document", "source": {"type": "file", "file_id": "f"}}]}),
            True,
        ),
        ("messages", {"thread": {"type": "continue", "previous_message_id": "m"}}, False),
        ("chat", says({"type": "file", "file": {"file_id": "f"}}), False),
        ("responses", {"previous_response_id": "resp_1"}, True),
        ("responses", {"conversation": "conv_1"}, True),
        ("responses", {"input": [{"id": "msg_1"}]}, True),
        ("responses", {"input": [{"type": "reasoning", "id": "rs_1", "summary": []}]}, True),
        ("responses", inputs({"type": "input_file", "file_url": "u"}), True),
        ("gemini", {"cached_content": "cachedContents/1"}, True),
        ("gemini", parts({"fileData": {"fileUri": "u"}}), True),
        ("gemini", parts({"file_data": {"file_uri": "u"}}), True),
        (
            "gemini",
            parts({"functionResponse": {"parts": [{"inlineData": {"mimeType": "application/pdf"}}]}}),
            True,
        ),
    ],
)
def test_unseen_input_holds_the_whole_window(shape, fields, countable):
    quoted = quote(shape, fields)
    assert (quoted.demand.unseen, quoted.prompt_tokens, quoted.demand.countable) == (True, WINDOW, countable)


@pytest.mark.parametrize(
    ("shape", "fields"),
    [
        (
            "messages",
            says({"type": "thinking", "signature": "s"}, {"type": "redacted_thinking", "data": "d"}),
        ),
        ("messages", says({"type": "tool_use", "input": {"type": "document", "source": {"type": "url"}}})),
        ("messages", says({"type": "document", "source": {"type": "text", "data": "d"}})),
        (
            "messages",
            {"context_management": {"edits": [{"type": "clear_thinking_20251015"}]}, "safeguards": [1]},
        ),
        (
            "messages",
            {"tools": [{"name": "web_search", "input_schema": {"type": "object"}}], "mcp_servers": []},
        ),
        ("messages", {"tools": [{"type": "bash_20250124", "name": "bash"}]}),
        ("chat", {"tools": [{"type": "function", "function": {"name": "f"}}]}),
        ("responses", {"input": [{"type": "reasoning", "id": "rs_1", "encrypted_content": "e"}]}),
        (
            "responses",
            {"input": [{"type": "additional_tools", "tools": [{"type": "namespace", "tools": []}]}]},
        ),
        ("responses", {"tools": [{"type": "tool_search", "execution": "client"}, {"type": "local_shell"}]}),
        ("gemini", parts({"text": "t", "thoughtSignature": "s"}) | {"tools": [{"functionDeclarations": []}]}),
    ],
)
def test_an_ordinary_agent_turn_is_bounded(shape, fields):
    demand = quote(shape, fields).demand
    slack = 8 * 15_000 if shape == "gemini" else 0
    assert (demand.unseen, demand.open_ended, demand.fees) == (False, False, slack)


@pytest.mark.parametrize(
    ("shape", "fields", "fees"),
    [
        ("messages", {"tools": [{"type": "web_search_20250305", "max_uses": 8}]}, "0.08"),
        ("messages", {"tools": [{"type": "invented_20270101"}]}, "0"),
        (
            "messages",
            says({"type": "tool_addition", "tool": {"definition": {"type": "web_fetch_20260209"}}}),
            "0",
        ),
        ("messages", {"context_management": {"edits": [{"type": "compact_20260112"}]}}, "0"),
        ("messages", {"fallbacks": "default"}, "0"),
        ("messages", {"fallbacks": [{"model": "claude-opus-5"}]}, "0"),
        ("messages", {"mcp_servers": [{"name": "m"}]}, "0"),
        ("chat", {"web_search_options": {}}, "0.01"),
        ("responses", {"tools": [{"type": "web_search"}], "max_tool_calls": 3}, "0.03"),
        ("responses", {"input": [{"type": "additional_tools", "tools": [{"type": "file_search"}]}]}, "0.025"),
        (
            "responses",
            {"input": [{"type": "configuration_update", "tools": {"add": [{"type": "mcp"}]}}]},
            "0",
        ),
        ("responses", {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}, "0"),
        ("gemini", {"tools": [{"google_search": {}}]}, "0.14"),
        ("gemini", {"tools": {"urlContext": {}}}, "0"),
    ],
)
def test_an_open_ended_call_holds_its_fees_and_the_allowance(shape, fields, fees):
    demand = quote(shape, fields).demand
    assert demand.open_ended
    # At least one more run of the model, on 40,000 tokens of results at $3 a million.
    assert demand.fees > OPEN_ENDED_ALLOWANCE + nanos(fees) + nanos("0.12")


def test_openrouter_holds_for_the_dearest_model_that_may_answer():
    quoted = quote("chat", {"models": ["anthropic/claude-opus-5"]}, to="openrouter")
    assert (quoted.demand.output_rate, quoted.demand.open_ended) == (25_000_000, False)
    for fields in ({"model": "test:online"}, {"plugins": [{"id": "web"}]}, {"provider": {"order": ["x"]}}):
        assert quote("chat", fields, to="openrouter").demand.open_ended
    with pytest.raises(BrakeError, match="openrouter/auto has no price"):
        quote("chat", {"models": ["openrouter/auto"]}, to="openrouter")


@pytest.mark.parametrize(
    ("shape", "path", "fields", "answer"),
    [
        ("messages", "/v1/messages/count_tokens", {"model", "messages"}, {"input_tokens": 10_000}),
        ("responses", "/v1/responses/input_tokens", {"model", "input"}, {"input_tokens": 10_000}),
        ("gemini", "/v1beta/models/test:countTokens", {"generateContentRequest"}, {"totalTokens": 10_000}),
    ],
)
def test_the_counter_replaces_the_bound_with_two_percent_to_spare(shape, path, fields, answer):
    quoted = quote(shape, {"metadata": {"pad": "x" * 50_000}}, stream=True)
    request = quoted.count_request()
    assert (request.path, json.loads(request.body).keys()) == (path, fields)
    quoted.counted(json.dumps(answer).encode())
    assert (quoted.prompt_tokens, quoted.demand.countable) == (10_200, False)
    assert quoted.demand.projected == nanos("0.03")


@pytest.mark.parametrize(
    "answer", [None, b"<html>", b"{}", b'{"input_tokens": -1}', b'{"input_tokens": "x"}']
)
def test_a_count_that_cannot_be_read_keeps_the_bound(answer):
    quoted = quote("responses", {"previous_response_id": "resp_1"})
    quoted.counted(answer)
    assert (quoted.prompt_tokens, quoted.demand.unseen, quoted.demand.countable) == (WINDOW, True, False)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_request_that_fits_is_sent_untouched(shape):
    prefix, path, fields = ROUTES[shape]
    body = json.dumps(fields, indent=1).encode()
    quoted = send(prefix, path, body)
    assert quoted.outbound(1000).body is body


def test_a_lowered_limit_leaves_every_other_value_as_it_was_written():
    rest = b'"x":[1.50, 1e999,123456789012345678901234567890],"temperature":1.0,"system":"\\u00e9\\/"}'
    quoted = send("anthropic", "/v1/messages", b'{"model":"test","max\\u005ftokens":1e3,' + rest)
    assert quoted.outbound(50).body == b'{"model":"test","max_tokens":50,' + rest


@pytest.mark.parametrize(("limit", "budget"), [(31_000, 16_384), (16_384, 8192), (1025, 1024)])
def test_a_thinking_budget_stays_below_a_lowered_limit(limit, budget):
    thinking = {"type": "enabled", "budget_tokens": 31_999}
    quoted = quote("messages", {"max_tokens": 32_000, "thinking": thinking})
    assert quoted.demand.least == 1025
    assert sent(quoted, limit)["thinking"] == thinking | {"budget_tokens": budget}


@pytest.mark.parametrize(
    ("to", "fields", "asked", "lowered"),
    [
        ("openai", {}, 64_000, {"max_completion_tokens": 100}),
        ("local", {}, 64_000, {"max_tokens": 100}),
        ("local", {"max_tokens": -1}, 64_000, {"max_tokens": 100}),
        ("openai", {"max_tokens": 900}, 900, {"max_tokens": 100}),
        (
            "local",
            {"max_tokens": 50, "max_completion_tokens": 900},
            900,
            {"max_tokens": 50, "max_completion_tokens": 100},
        ),
        (
            "deepseek",
            {"max_completion_tokens": 900},
            64_000,
            {"max_tokens": 100, "max_completion_tokens": 900},
        ),
    ],
)
def test_chat_limits_go_in_the_field_that_the_server_obeys(to, fields, asked, lowered):
    quoted = quote("chat", {"max_tokens": None} | fields, to=to)
    assert quoted.demand.asked == asked
    assert sent(quoted, 100) == {"model": "test", "messages": [USER], **lowered}


def test_a_model_with_no_known_maximum_gets_a_modest_limit():
    quoted = quote("chat", {"model": "bare", "max_tokens": None}, to="local")
    assert sent(quoted, 100_000)["max_tokens"] == 16_000


def test_choices_multiply_the_output_rate():
    assert quote("chat", {"n": 4}).demand.output_rate == 60_000_000
    assert quote("gemini", {"generationConfig": {"candidate_count": "2"}}).demand.output_rate == 30_000_000


def test_gemini_limits_keep_the_clients_spelling():
    config = {"generationConfig": None, "generation_config": {"max_output_tokens": "900", "top_p": 1}}
    assert sent(quote("gemini", config), 100)["generation_config"] == {"max_output_tokens": 100, "top_p": 1}
    assert sent(quote("gemini", {"generationConfig": None}), 100)["generationConfig"] == {
        "maxOutputTokens": 100
    }


def test_a_gemini_continuation_counts_its_earlier_hops():
    fields = {"model": "gemini-4-neon", "generationConfig": {"maxOutputTokens": 100_000}}
    for hops, (token, issued) in enumerate([(None, "a+/="), ("a-_=", "b")], 1):
        body = reply("gemini", 10, 32_768) | {
            "candidates": [{"finishReason": "CONTINUATION", "continuationToken": issued}]
        }
        quoted = quote("gemini", fields | {"continuationToken": token})
        assert quoted.demand.asked == 100_000 - (hops - 1) * 32_768
        settle(quoted, body)
    third = quote("gemini", fields | {"continuationToken": "b"})
    assert 65_536 < third.prompt_tokens < 66_000
    assert sent(third, 2000)["generationConfig"] == {"maxOutputTokens": 67_536}

    stranger = quote("gemini", fields | {"continuationToken": "issued-elsewhere"})
    assert stranger.prompt_tokens > 100_000
    assert stranger.demand.least == stranger.demand.asked == 32_768
