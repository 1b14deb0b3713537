import json
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal
from importlib.metadata import version

import genai_prices
import msgspec
import pytest
from genai_prices.data import providers
from genai_prices.update_prices import DEFAULT_UPDATE_URL

from brake.core.errors import BrakeError
from brake.pricing import (
    PUBLISHED_URL,
    PriceBook,
    Usage,
    check_overrides,
    compile_published,
    installed,
    model_rows,
)

BOOK = PriceBook({})
MILLION = 10**6
AGENT_MODELS = {
    "anthropic": "claude-opus-5-6 claude-opus-5-5 claude-opus-5 claude-sonnet-5-6 claude-sonnet-4-6"
    " claude-haiku-5-5 claude-haiku-4-5-20251001 claude-fable-5-2",
    "openai": "gpt-6.3-astra gpt-6.2-sol gpt-6.2-astra gpt-6-astra gpt-6.1-sol gpt-6.1-terra gpt-6-sol"
    " gpt-6-luna gpt-5.6-sol gpt-5.6-terra gpt-5.6-luna gpt-5.5 gpt-5.4-nano codex-auto-review"
    " gpt-daybreak-blue-latest gpt-daybreak-red-latest",
    "gemini": "gemini-3.5-flash-lite gemini-3.1-pro-preview-customtools gemini-3.8-flash",
}


def at(moment):
    return int(datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp() * 1000)


NOW = at("2026-12-25T12:00")


def published(*models, day="2099-01-01"):
    listed = [{"id": id, "match": {"equals": id}, "prices": prices} for id, prices in models]
    data = json.dumps({"units": {}, "providers": [{"id": "anthropic", "models": listed}]}).encode()
    return json.dumps(json.loads(compile_published(data)) | {"date": day}).encode()


@pytest.mark.parametrize("provider", AGENT_MODELS)
def test_every_model_that_the_agents_use_has_a_price_and_an_output_limit(provider):
    for name in AGENT_MODELS[provider].split():
        model = BOOK.model(provider, name, NOW)
        assert min(model.rates(0).input, model.rates(0).output, model.traits.max_output) > 0, name


@pytest.mark.parametrize("moment", ["2026-12-25T02:00", "2027-03-02T12:00"])
@pytest.mark.parametrize("prompt", [1000, 300_000])
def test_compiled_rates_agree_with_the_librarys_own_arithmetic(moment, prompt):
    when = datetime.fromisoformat(moment).replace(tzinfo=UTC)
    theirs = genai_prices.Usage(input_tokens=prompt, cache_read_tokens=400, output_tokens=700)
    ours = Usage(input=prompt - 400, cache_read=400, output=700)
    compared = 0
    for provider in (each for each in providers if each.id in ("anthropic", "openai", "google", "deepseek")):
        for listed in provider.models:
            model = BOOK.find(provider.id.replace("google", "gemini"), listed.id, at(moment))
            variants = [v.when for v in listed.price_variants or () if "processing" not in v.when]
            for context in [{}, *variants] if model else ():
                tier = next(iter(context.values()), "")
                usd = listed.get_prices(when, context).calc_price(theirs)["total_price"]
                assert model.rates(prompt, tier).token_picos(ours) == usd * 10**12, (listed.id, tier)
                compared += 1
    assert compared > 300


@pytest.mark.parametrize(
    ("provider", "name"),
    [
        ("gemini", "gemini-3.8-flash-image"),
        ("gemini", "gemini-2.5-pro-ultra"),
        ("deepseek", "deepseek-v4-pro-max"),
        ("anthropic", "claude-opus-5-7"),
        ("anthropic", "gpt-6-sol"),
        ("openai", "whisper-1"),
        ("openrouter", "google/lyria-3-pro-preview"),
    ],
)
def test_a_lookalike_or_a_missing_price_is_not_a_price(provider, name):
    with pytest.raises(BrakeError, match="has no price"):
        BOOK.model(provider, name, NOW)


def test_dated_names_find_their_model_unless_they_have_a_price_of_their_own():
    assert BOOK.model("openai", "GPT-6-Sol-2026-10-01", NOW).id == "openai/gpt-6-sol"
    book = PriceBook({"openai/gpt-4o": {"input": 1, "output": 1}})
    assert book.model("openai", "gpt-4o-2024-08-06", NOW).rates(0).input == MILLION
    assert book.model("openai", "gpt-4o-2024-05-13", NOW).rates(0).input == 5 * MILLION


def test_a_dated_change_starts_at_midnight_utc():
    moments = ("2026-12-31T23:59:59", "2027-01-01T00:00")
    assert [BOOK.model("gemini", "gemini-3.8-flash", at(m)).rates(0).input for m in moments] == [
        750_000,
        1_500_000,
    ]


def test_own_prices_keep_a_listed_models_limits_and_surcharges():
    model = PriceBook({"openai/gpt-6.2-sol": {"input": 1, "output": 4}}).model("openai", "gpt-6.2-sol", NOW)
    short, long, fast = model.rates(0), model.rates(300_000), model.rates(0, "priority")
    assert (short.input, short.cache_read, short.cache_write) == (MILLION, 50_000, 1_250_000)
    assert (long.input, long.output, fast.output) == (2 * MILLION, 6 * MILLION, 8 * MILLION)
    assert (model.traits.max_output, model.source) == (128_000, "settings")


@pytest.mark.parametrize("amount", [3, 3.0, Decimal("3.00"), "3", "$3", " 3 USD "])
def test_amounts_are_read_as_people_write_them(amount):
    book = PriceBook(
        {"Local/M": {"input": amount, "output": 0, "context": "200,000"}, "exa/answer": {"usd": amount}}
    )
    model = book.model("local", "m", NOW)
    assert (model.rates(0).input, model.rates(0).cache_read, model.traits.context) == (
        3 * MILLION,
        3 * MILLION,
        200_000,
    )
    assert book.sku_overrides == {"exa/answer": 3 * 10**9}


def test_a_tiny_price_is_not_free():
    assert PriceBook({"a/b": {"input": 1e-12, "output": "0.00"}}).model("a", "b", NOW).rates(0).input == 1


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"model": {"input": 1, "output": 1}}, "prices.model: name the provider"),
        ({"a/b": 3}, "prices.a/b: must be an object"),
        ({"a/b": {"input": 1}}, "prices.a/b.output: is missing"),
        ({"a/b": {"input": -1, "output": 1}}, "prices.a/b.input: .* negative"),
        ({"a/b": {"input": "5,50", "output": 1}}, "prices.a/b.input: .* ambiguous"),
        ({"a/b": {"input": True, "output": 1}}, "prices.a/b.input"),
        ({"a/b": {"input": float("nan"), "output": 1}}, "prices.a/b.input"),
        ({"a/b": {"input": 10**7, "output": 1}}, "prices.a/b.input: is over the limit"),
        ({"a/b": {"input": 1, "output": 1, "cachRead": 1}}, "prices.a/b.cachRead: unknown key"),
        ({"a/b": {"input": 1, "output": 1, "maxOutput": 0.5}}, "prices.a/b.maxOutput"),
        ({"a/b": {"usd": 1, "input": 1}}, "prices.a/b: usd"),
        ({"a/b": {"input": 1, "output": 1}, "A/B": {"input": 2, "output": 2}}, "prices.A/B: .* twice"),
    ],
)
def test_a_bad_price_names_its_key(section, cause):
    with pytest.raises(ValueError, match=cause):
        check_overrides(section)


def test_newer_data_wins_over_the_installed_and_over_the_overlay():
    prices = {"input_mtok": {"base": 7, "tiers": [{"start": 10, "price": 7.5}]}, "output_mtok": 0.1}
    book = PriceBook({}, catalog=published(("claude-opus-5", prices), ("claude-opus-5-6", prices)))
    for name in ("claude-opus-5", "claude-opus-5-6"):
        model = book.model("anthropic", name, NOW)
        assert (model.rates(10).input, model.rates(11).input, model.rates(0).output) == (
            7 * MILLION,
            7_500_000,
            100_000,
        )
    assert book.model("anthropic", "claude-haiku-4-5", NOW).rates(0).input == MILLION
    assert (book.as_of, BOOK.as_of) == ("2099-01-01", installed.DATE)
    assert book.fingerprint != BOOK.fingerprint == PriceBook({}).fingerprint


@pytest.mark.parametrize(
    "stored", [b"damaged", published(("claude-opus-5", {"input_mtok": 1}), day="2020-01-01")]
)
def test_an_older_or_damaged_catalog_hides_nothing(stored):
    book = PriceBook({}, catalog=stored)
    assert (book.model("anthropic", "claude-opus-5", NOW).rates(0).input, book.as_of) == (
        5 * MILLION,
        installed.DATE,
    )


def test_published_conditions_are_read_and_unknown_ones_leave_a_model_unpriced():
    def priced(constraint):
        return [{"prices": {"input_mtok": 1}}, {"constraint": constraint, "prices": {"input_mtok": 2}}]

    night = priced({"start_time": "23:00:00Z", "end_time": "03:00:00+02:00"})
    book = PriceBook({}, catalog=published(("night", night), ("odd", priced({"weekday": 6}))))
    hours = ("22:59", "23:00", "00:59", "01:00")
    assert [
        book.model("anthropic", "night", at(f"2027-01-01T{h}")).rates(0).input // MILLION for h in hours
    ] == [1, 2, 2, 1]
    assert book.find("anthropic", "odd", NOW) is None


@pytest.mark.parametrize("data", [b"", b"<html>", b"[]", b"{}", b"3", b'[{"id": 1}]', b'"\xff"'])
def test_bad_published_data_is_refused(data):
    with pytest.raises(ValueError, match="not genai-prices data"):
        compile_published(data)


@pytest.mark.parametrize("price", [-1, "NaN", "free", [1], 1e300, {"base": 1}])
def test_a_bad_published_price_is_refused(price):
    with pytest.raises(ValueError, match="not genai-prices data"):
        published(("m", {"input_mtok": price}))


def test_rows_describe_one_model_or_many():
    [row] = msgspec.to_builtins(model_rows.describe(BOOK, "claude-haiku-4-5", NOW))
    assert row == {
        "provider": "anthropic",
        "model": "claude-haiku-4-5",
        "inputUsd": 1,
        "outputUsd": 5,
        "cacheReadUsd": 0.1,
        "cacheWriteUsd": 1.25,
        "cacheWrite1hUsd": 2,
        "context": 200_000,
        "maxOutput": 64_000,
        "source": "genai-prices 0.4.0",
        "date": installed.DATE,
        "derived": None,
        "uncertain": False,
    }
    assert {"claude-opus-5-6", "claude-opus-5"} <= {
        row.model for row in model_rows.describe(BOOK, "anthropic/claude-opus", NOW)
    }
    assert {row.provider for row in model_rows.describe(BOOK, None, NOW)} == {
        "anthropic",
        "openai",
        "gemini",
        "deepseek",
    }
    assert model_rows.describe(BOOK, "new-model-x", NOW) == []


def test_the_cache_is_private_and_a_damaged_one_is_rebuilt(tmp_path):
    PriceBook({}, cache_dir=tmp_path / "cache").warm()
    [path] = (tmp_path / "cache").iterdir()
    whole = path.read_bytes()
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_bytes(whole[:1000])
    PriceBook({}, cache_dir=tmp_path / "cache").warm()
    assert path.read_bytes() == whole


def test_the_pinned_release_is_the_installed_one():
    assert (version("genai-prices"), DEFAULT_UPDATE_URL) == (installed.VERSION, PUBLISHED_URL)


def test_loading_prices_leaves_the_library_out_of_memory():
    code = "import sys, brake.pricing as p; p.PriceBook({}).warm(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], env={}, capture_output=True, text=True, check=True)
    assert [name for name in loaded.stdout.split() if "pydantic" in name or "genai_prices" in name] == []
