"""Patterns and routes in the settings' `prices`."""

import pytest

from brake.pricing import PriceBook, check_overrides

NOW = 1_798_286_400_000


def rate(usd):
    return {"input": usd, "output": usd}


@pytest.mark.parametrize(
    ("name", "usd"),
    [("llama-3-8b", 1), ("LLAMA-3-70b", 2), ("llama-4", 3), ("meta/llama", 4), ("gpt-5.5", 4), ("m[1m]x", 5)],
)
def test_an_exact_name_wins_and_then_the_longest_pattern(name, usd):
    names = ("office/llama-3-8b", "office/llama-3-*", "office/llama-*", "office/*", "office/m[1m]*")
    book = PriceBook({key: rate(usd) for usd, key in enumerate(names, 1)})
    assert book.model("office", name, NOW).rates(0).input == usd * 10**6
    assert book.find("other", "meta/llama", NOW) is None


def test_a_pattern_prices_every_local_model():
    book = PriceBook({"ollama/*": rate(1), "lab/*": rate(0)})
    assert book.model("ollama", "qwen3:8b", NOW).rates(0).output == 10**6
    assert book.model("lab", "gpt-5.5", NOW).held_rates(10**6, "").output == 0


def test_a_plain_name_prices_every_spelling_on_a_cloud():
    book = PriceBook({"bedrock/claude-opus-5-*": {"input": 2, "output": 10}})
    rates = book.model("bedrock", "eu.anthropic.claude-opus-5-6-v1:0", NOW).rates(0)
    assert (rates.input, rates.cache_write) == (2 * 10**6, 2_500_000)


def test_a_gateways_own_price_takes_no_discount_from_another_hosts_list():
    rates = PriceBook({"office/gpt-5.5": rate(1)}).model("office", "gpt-5.5", NOW).rates(0)
    assert rates.cache_read == rates.input == 10**6


def test_a_route_has_one_price_for_each_call():
    section = {
        " OpenAI  post /v1/batches/ ": {"usd": "$5"},
        "openai POST /v1/videos/{id}/remix": {"usd": 2},
        "openai POST /v1/videos/*": {"usd": 1},
    }
    check_overrides(section)
    price = PriceBook(section).route_price
    paths = ("/v1/batches", "/v1/videos/v1/remix", "/v1/videos/edits", "/v1/batches/b1")
    assert [price("openai", "POST", path) for path in paths] == [5 * 10**9, 2 * 10**9, 10**9, None]
    assert price("openai", "PUT", "/v1/batches") is price("groq", "POST", "/v1/batches") is None
    assert PriceBook(section).fingerprint != PriceBook({}).fingerprint


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"openai PSOT /v1/batches": {"usd": 1}}, "the method must be one of"),
        ({"POST /v1/batches": {"usd": 1}}, "name the provider too"),
        ({"openai POST https://api.openai.com/v1/batches": {"usd": 1}}, "the path alone"),
        ({"openai POST /v1/batches?x=1": {"usd": 1}}, "the path alone"),
        ({"openai POST /v1/batches": rate(1)}, "one price for each call"),
        ({"openai POST /v1/batches": 5}, "one price for each call"),
        ({"openai POST /v1/batches": {"usd": -1}}, "negative"),
        ({"openai POST /a": {"usd": 1}, "openai post /a/": {"usd": 2}}, "priced twice"),
        ({"*/llama": rate(1)}, "name the provider"),
    ],
)
def test_a_bad_route_or_pattern_names_its_cause(section, cause):
    with pytest.raises(ValueError, match=cause):
        check_overrides(section)
