"""Prices on the clouds, on other hosts and behind gateways."""

import json
from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data import providers

from brake.core import model_names
from brake.core.errors import BrakeError
from brake.pricing import (
    FREE,
    GATEWAY,
    PriceBook,
    Usage,
    bedrock_namespace,
    compile_published,
    model_rows,
    zoned,
)

BOOK = PriceBook({})
WHEN = datetime(2026, 12, 26, 12, tzinfo=UTC)
NOW = int(WHEN.timestamp() * 1000)
ARN = "arn:aws:bedrock:us-east-1:000000000000"


def usd(model, tier=""):
    rates = model.rates(0, tier)
    return rates.input / 10**6, rates.output / 10**6


@pytest.mark.parametrize(
    "spelling",
    [
        "claude-opus-4-5",
        "Claude-Opus-4-5-20251101",
        "claude-opus-4-5@20251101",
        "claude-opus-4-5[1m]",
        "anthropic/claude-opus-4.5:nitro",
        "anthropic/claude-4.5-opus-20251124",
        "anthropic.claude-opus-4-5-20251101-v1:0:200k",
        "us-gov.anthropic.claude-opus-4-5-v1",
        f"{ARN}:inference-profile/eu.anthropic.claude-opus-4-5-20251101-v1:0",
    ],
)
def test_every_hosts_spelling_has_one_plain_name(spelling):
    assert model_names.plain(spelling) == "claude-opus-4-5"
    assert model_names.matches("claude-opus-*", spelling)
    assert not model_names.matches("claude-opus-4", spelling)


@pytest.mark.parametrize(
    ("spelling", "plain"),
    [
        ("accounts/fireworks/models/glm-5p3", "glm-5.3"),
        ("zai-org/GLM-5.3:together", "glm-5.3"),
        ("us.openai.gpt-5.5", "gpt-5.5"),
        ("gpt-35-turbo", "gpt-3.5-turbo"),
        ("gpt-oss:120b", "gpt-oss-120b"),
        ("us.deepseek.r1-v1:0", "deepseek-r1"),
        ("amazon.titan-embed-text-v2:0", "titan-embed-text-v2"),
        ("ft:gpt-4o-2024-08-06:acme::abc", "ft:gpt-4o"),
    ],
)
def test_other_makers_plain_names(spelling, plain):
    assert model_names.plain(spelling) == plain


@pytest.mark.parametrize(
    ("namespace", "name", "price", "derived"),
    [
        ("bedrock", "global.anthropic.claude-opus-5-5", (4, 20), ""),
        ("bedrock", "eu.anthropic.claude-opus-5-5-v1:0", (4.4, 22), ""),
        ("bedrock", "anthropic.claude-opus-5-5", (4.4, 22), ""),
        (
            "bedrock",
            "us-gov.anthropic.claude-opus-5-5",
            (4.8, 24),
            "bedrock/global.anthropic.claude-opus-5-5",
        ),
        ("bedrock", f"{ARN}:inference-profile/us.anthropic.claude-3-7-sonnet-20250219-v1:0", (3, 15), ""),
        ("bedrock", "us.amazon.nova-lite-v1:0", (0.06, 0.24), ""),
        ("bedrock", "global.anthropic.claude-opus-5-6", (4, 20), "anthropic/claude-opus-5-6"),
        ("bedrock", "us.anthropic.claude-opus-5-6", (4.4, 22), "anthropic/claude-opus-5-6"),
        ("bedrock", "us.anthropic.claude-mythos-5", (11, 55), "anthropic/claude-fable-5"),
        ("anthropic", "claude-mythos-5", (10, 50), "anthropic/claude-fable-5"),
        ("openrouter", "anthropic/claude-opus-5.6", (4, 20), "anthropic/claude-opus-5-6"),
        ("openrouter", "anthropic/claude-sonnet-4-5", (3, 15), ""),
        ("vercel", "anthropic/claude-sonnet-4.6", (3, 15), "anthropic/claude-sonnet-4-6"),
        ("vertex", "claude-haiku-4-5@20251001", (1, 5), ""),
        ("vertex@regional", "claude-opus-5-6", (4.4, 22), "anthropic/claude-opus-5-6"),
        ("vertex@regional", "claude-3-7-sonnet@20250219", (3, 15), ""),
        ("vertex@regional", "google/gemini-2.5-flash", (0.3, 2.5), ""),
        ("vertex@regional", "gemini-3.8-flash", (0.825, 4.125), ""),
        ("vertex", "google/gemma-4-26b-a4b-it-maas", (0.15, 0.6), ""),
        ("azure", "gpt-6.1-sol", (2, 10), "openai/gpt-6.1-sol"),
        ("azure@us", "gpt-6.1-sol", (2.2, 11), "openai/gpt-6.1-sol"),
        ("azure@eu", "gpt-6.1-sol", (2.4, 12), "openai/gpt-6.1-sol"),
        ("azure@eu", "gpt-5.5", (5.5, 33), "openai/gpt-5.5"),
        ("azure", "claude-sonnet-5-6", (2, 10), "anthropic/claude-sonnet-5-6"),
        ("zai", "GLM-5.1", (1.4, 4.4), ""),
        ("cerebras", "llama3.3-70b", (0.85, 1.2), ""),
        ("mistral", "magistral-medium-latest", (2, 5), ""),
        ("gemini", "gemini-2.0-flash-exp", (0.1, 0.4), ""),
        ("huggingface", "deepseek-ai/DeepSeek-R1:together", (3, 7), ""),
        ("huggingface", "moonshotai/Kimi-K2-Instruct-0905:groq", (1, 3), "groq/moonshotai/kimi-k2-instruct"),
        ("office", "glm-5.1", (1.4, 4.4), "zai/glm-5.1"),
        (zoned("anthropic", GATEWAY), "glm-5.1", (1.4, 4.4), "zai/glm-5.1"),
        (GATEWAY, "anthropic/claude-sonnet-4.6", (3, 15), "anthropic/claude-sonnet-4-6"),
        ("office", "bedrock/us.anthropic.claude-opus-5-6", (4.4, 22), "anthropic/claude-opus-5-6"),
        ("ollama", "glm-5.1", (0, 0), ""),
        (zoned("lmstudio", FREE), "gpt-5.5", (0, 0), ""),
    ],
)
def test_a_model_costs_its_hosts_price_or_else_its_makers(namespace, name, price, derived):
    model = BOOK.model(namespace, name, NOW)
    assert (usd(model), model.derived, model.uncertain) == (price, derived, False)


def test_every_name_in_a_hosts_list_gets_that_lists_own_rates():
    hosts = [
        "aws",
        "azure",
        "groq",
        "mistral",
        "x-ai",
        "together",
        "fireworks",
        "cerebras",
        "moonshotai",
        "zai",
        "minimax",
        "perplexity",
    ]
    compared = 0
    for provider in (each for each in providers if each.id in hosts):
        namespace = provider.id.replace("aws", "bedrock")
        for listed in provider.models:
            prices = listed.get_prices(WHEN)
            if prices.input_mtok and prices.output_mtok:
                model = BOOK.model(namespace, listed.id.replace("regional.", "us."), NOW)
                total = prices.calc_price(genai_prices.Usage(input_tokens=1000, output_tokens=700))[
                    "total_price"
                ]
                rates = model.rates(1000)
                assert rates.token_picos(Usage(1000, 700)) + rates.request == total * 10**12, listed.id
                compared += 1
    assert compared > 400


@pytest.mark.parametrize(
    ("namespace", "name"),
    [
        ("bedrock", f"{ARN}:application-inference-profile/otnfa2ysixqd"),
        ("bedrock", "us.anthropic.claude-opus-5-7"),
        ("openrouter", "anthropic/claude-opus-5.6-turbo"),
        ("openrouter", "anthropic/claude-opus-5.6:extended"),
        ("anthropic", "claude-opus"),
        ("openai", "claude-opus-5-6"),
        ("ollama", "unheard-of:cloud"),
        *(("azure", name) for name in ("prod-chat", "chat", "default", "embedding", "gpt-5.5-prod", "")),
    ],
)
def test_no_price_is_taken_from_another_model(namespace, name):
    assert BOOK.find(namespace, name, NOW) is None


def test_an_open_model_that_a_host_does_not_list_costs_the_dearest_price_as_an_estimate():
    model = BOOK.model("azure", "DeepSeek-R1", NOW)
    assert usd(model) >= usd(BOOK.model("bedrock", "us.deepseek.r1-v1:0", NOW)) > (0.55, 2.19)
    assert model.uncertain
    assert "" in model.guessed
    assert usd(BOOK.model("office", "glm-4.7-flash", NOW)) > (0, 0), "it is free only at its maker"
    assert usd(BOOK.model("ollama", "gpt-oss:120b-cloud", NOW)) > (0, 0)


def test_a_free_server_has_no_fees_and_takes_any_usual_tier():
    model = BOOK.model(zoned("openai", FREE), "gpt-4o", NOW)
    assert (model.fees, model.rates(0).web_search, usd(model, "priority")) == ({}, 0, (0, 0))
    assert usd(BOOK.model(zoned("ollama", GATEWAY), "gpt-oss:120b", NOW)) > (0, 0)


def test_a_derived_price_keeps_its_makers_cache_rates_fees_and_limits():
    model = BOOK.model("bedrock", "us.anthropic.claude-opus-5-6", NOW)
    rates = model.rates(0)
    assert (rates.cache_read, rates.cache_write, rates.cache_write_long) == (220_000, 5_500_000, 8_800_000)
    assert (usd(model, "priority"), usd(model, "flex")) == ((7.7, 38.5), (2.2, 11))
    assert (model.traits.context, model.traits.max_output) == (1_000_000, 128_000)
    assert BOOK.model("vertex", "claude-opus-5-6", NOW).rates(0).web_search == 10**10


def test_a_zones_premium_is_not_charged_twice():
    assert BOOK.model("vertex", "claude-opus-5-6", NOW).regional_percent == 110
    assert BOOK.model("vertex@regional", "claude-opus-5-6", NOW).regional_percent == 100


@pytest.mark.parametrize(
    ("namespace", "asked", "named", "price"),
    [
        (
            bedrock_namespace("global.anthropic.claude-opus-5-5", "us-east-1"),
            "claude-opus-5-5",
            "claude-opus-5-5",
            (4, 20),
        ),
        (
            "bedrock@global",
            "global.anthropic.claude-haiku-4-5-20251001-v1:0",
            "claude-haiku-4-5-20251001",
            (1, 5),
        ),
        (bedrock_namespace("", "us-gov-west-1"), "anthropic.claude-opus-5-6", "claude-opus-5-6", (4.8, 24)),
        ("huggingface", "deepseek-ai/DeepSeek-R1:together", "deepseek-ai/DeepSeek-R1", (3, 7)),
        ("azure@us", "gpt-4o", "gpt-4o-2024-05-13", (5.5, 16.5)),
        ("office", "claude-opus-5-6", "glm-5.1", (1.4, 4.4)),
        ("office", "fast", "gpt-5.5", (1, 2)),
    ],
)
def test_a_reply_is_priced_at_the_model_that_ran_in_the_requests_zone(namespace, asked, named, price):
    book = PriceBook({"office/fast": {"input": 1, "output": 2}})
    assert usd(book.answering(namespace, named, book.model(namespace, asked, NOW), NOW)) == price


def test_an_old_name_is_held_at_the_dearer_model_that_answers_it():
    model = BOOK.model("x-ai", "grok-3-mini", NOW)
    assert usd(model) == (0.3, 0.5)
    for prompt in (0, 300_000):
        assert model.held_rates(prompt, "").output == BOOK.model("x-ai", "grok-4.3", NOW).rates(prompt).output


def test_fees_beside_the_tokens():
    assert BOOK.model("openrouter", "perplexity/sonar", NOW).held_rates(0, "").request == 14 * 10**9
    assert BOOK.model("openai", "gpt-4o-mini", NOW).fees["web_search_preview"] == 25 * 10**9
    assert BOOK.model("openai", "gpt-5.5", NOW).fees["web_search_preview"] == 10 * 10**9
    assert BOOK.model("openai", "gpt-5.5", NOW).fees["container"] == 30 * 10**9
    assert BOOK.model("mistral", "voxtral-small-latest", NOW).fees["audio_second"] == 66_666_667


def test_rates_for_images_speech_and_transcription():
    assert BOOK.media("openai", "tts-1", NOW).character == 15 * 10**6
    assert BOOK.media("openai", "whisper-1", NOW).audio_second == 10**8
    assert BOOK.media("azure@us", "dall-e-3", NOW).per_image["hd/1024x1024"] == 88 * 10**9
    assert BOOK.model("gemini", "gemini-2.5-flash-image", NOW).rates(0).image_output == 30 * 10**6
    assert BOOK.media("openai", "gpt-image-9", NOW) is None
    halved = PriceBook({"openai/gpt-image-1.5": {"input": 2.5, "output": 5}})
    assert halved.media("openai", "gpt-image-1.5", NOW).image_output == 16 * 10**6


def updated(provider, model, prices, **changes):
    data = [{"id": provider, "models": [{"id": model, "match": {"equals": model}, "prices": prices}]}]
    compiled = json.loads(compile_published(json.dumps(data).encode()))
    return PriceBook({}, catalog=json.dumps(compiled | {"date": "2099-01-01"} | changes).encode())


def test_an_update_that_names_a_model_only_at_its_maker_prices_it_everywhere():
    book = updated("anthropic", "claude-opus-6", {"input_mtok": 10, "output_mtok": 30})
    assert usd(book.model("bedrock", "us.anthropic.claude-opus-6-v1:0", NOW)) == (11, 33)
    [row] = model_rows.describe(book, "openrouter/anthropic/claude-opus-6", NOW)
    assert (row.input_usd, row.derived, row.date) == (10, "anthropic/claude-opus-6", "2099-01-01")


def test_a_list_that_the_first_release_stored_still_counts_and_hides_no_media_rate():
    book = updated("openai", "gpt-image-1.5", {"input_mtok": 7, "output_mtok": 10}, format=1)
    rates = book.media("openai", "gpt-image-1.5", NOW)
    assert (rates.input, rates.image_output) == (7 * 10**6, 32 * 10**6)


def test_a_refusal_in_a_zone_names_a_command_that_lifts_it():
    with pytest.raises(BrakeError, match="azure/prod-chat has no price"):
        BOOK.model("azure@eu", "prod-chat", NOW)
    book = PriceBook({"azure/prod-chat": {"input": 1, "output": 2}})
    assert usd(book.model("azure@eu", "prod-chat", NOW)) == (1, 2)


@pytest.mark.parametrize("namespace", ["bedrock@global", "vertex", "azure", "vercel"])
def test_the_ceiling_covers_the_makers_that_a_host_sells(namespace):
    ceiling = PriceBook({}, "ceiling").model(namespace, "unheard-of", NOW)
    assert usd(ceiling) >= (15, 75)


def test_a_host_with_no_list_of_its_own_shows_the_prices_that_it_passes_on():
    rows = {row.model: row for row in model_rows.describe(BOOK, "vercel/claude-opus", NOW)}
    assert (rows["claude-opus-5-6"].input_usd, rows["claude-opus-5-6"].provider) == (4, "vercel")
    assert all(row.derived and "claude-opus" in name for name, row in rows.items())
