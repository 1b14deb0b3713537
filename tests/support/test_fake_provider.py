"""The fake provider is the yardstick for the ledger, so its bill and its replies have tests too."""

import anthropic
import openai
import pytest
from google import genai

from tests.support.fake_provider import TEST_MODEL, Gate, Reply, ToolCall, Usage
from tests.support.waiting import wait_until

HELLO = [{"role": "user", "content": "Hello"}]
WITH_TOOL = Reply("Hi there", [ToolCall("look", {"at": "sky"})], thinking="Hm", usage=Usage(10, 1000))


@pytest.fixture
def claude(provider):
    with anthropic.Anthropic(base_url=provider.base_url("anthropic"), api_key="made-up") as client:
        yield client


def test_the_anthropic_sdk_reads_its_stream(provider, claude):
    provider.script = WITH_TOOL
    with claude.messages.stream(model=TEST_MODEL, max_tokens=1000, messages=HELLO) as stream:
        message = stream.get_final_message()
    thinking, text, tool = message.content
    assert (thinking.thinking, text.text, tool.input) == ("Hm", "Hi there", {"at": "sky"})
    assert (message.usage.output_tokens, provider.bill_micros) == (1000, 15_030)


def test_the_openai_sdk_reads_its_streams(provider):
    provider.script = WITH_TOOL
    with openai.OpenAI(base_url=provider.base_url("openai") + "/v1", api_key="made-up") as client:
        with client.responses.stream(model=TEST_MODEL, input="Hello") as stream:
            response = stream.get_final_response()
        with client.chat.completions.stream(model=TEST_MODEL, messages=HELLO) as stream:
            completion = stream.get_final_completion()
    assert (response.output_text, response.output[-1].name) == ("Hi there", "look")
    assert (completion.choices[0].message.tool_calls[0].function.name, completion.usage) == ("look", None)
    assert provider.bill_micros == 2 * 15_030


def test_the_gemini_sdk_reads_its_stream(provider):
    provider.script = WITH_TOOL
    with genai.Client(api_key="made-up", http_options={"base_url": provider.base_url("gemini")}) as client:
        *pieces, last = client.models.generate_content_stream(model=TEST_MODEL, contents="Hello")
        assert client.models.count_tokens(model=TEST_MODEL, contents="12345678").total_tokens == 2
    assert ("".join(piece.text for piece in pieces), last.function_calls[0].name) == ("Hi there", "look")
    assert provider.bill_micros == 15_030


def test_a_marked_prompt_is_written_once_and_then_read(provider, claude):
    system = [{"type": "text", "text": "abcd" * 2000, "cache_control": {"type": "ephemeral"}}]
    assert claude.messages.count_tokens(model=TEST_MODEL, system=system, messages=HELLO).input_tokens == 2002
    for _ in range(2):
        claude.messages.create(model=TEST_MODEL, max_tokens=10, system=system, messages=HELLO)
    assert [call.usage for call in provider.calls] == [
        Usage(input=2, output=2, cache_write=2000),
        Usage(input=2, output=2, cache_read=2000),
    ]
    assert provider.bill_micros == 7500 + 600 + 2 * (6 + 30)


def test_a_dropped_stream_is_billed_for_what_was_produced(provider, claude):
    provider.script = Reply(usage=Usage(10, 1000), chunks=10, pause=Gate(), pause_after=4)
    with claude.messages.stream(model=TEST_MODEL, max_tokens=1000, messages=HELLO) as stream:
        for _ in range(4):
            next(stream.text_stream)
    wait_until(lambda: provider.active_streams == 0)
    assert provider.bill_micros == 6030


@pytest.mark.parametrize(
    "fields",
    [
        {"max_tokens": 64_001},
        {"thinking": {"type": "enabled", "budget_tokens": 2000}},
        {"model": "claude-haiku-4-5", "thinking": {"type": "adaptive"}},
        {"model": "claude-haiku-4-5", "output_config": {"effort": "high"}},
        {"model": "claude-sonnet-5-6", "speed": "fast"},
    ],
)
def test_it_rejects_what_a_real_provider_would_and_bills_nothing(provider, claude, fields):
    with pytest.raises(anthropic.BadRequestError):
        claude.messages.create(model=TEST_MODEL, max_tokens=2000, messages=HELLO, extra_body=fields)
    assert provider.bill_picos == 0
