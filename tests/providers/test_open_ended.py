"""Holds for what a request does not bound: searches, PDFs, files, and models that bill past their limit."""

import base64
import random

import pytest

from brake.core.charges import OPEN_ENDED_ALLOWANCE
from brake.formats.pdf import count_pages
from brake.ledger.decision import Balance, Count, Go, Reduce, decide
from tests.providers.calls import USER, nanos, quote, reply, send, sent, settle
from tests.support.pdfs import pdf_of

SEARCH = {"type": "web_search_20250305", "name": "web_search"}


def admitted(quoted, usd, *, strict=False):
    """The decision under one cap, where no counter answers."""
    for _ in range(4):
        match decision := decide(quoted.demand, [Balance(nanos(usd))]):
            case Count():
                quoted.counted(None)
                if counter := quoted.page_counter():
                    quoted.paged(counter())
            case Reduce(money):
                quoted.reduce(money, may_open=not strict)
            case _:
                return decision
    pytest.fail("admission never settles")


def searching(model):
    return quote("messages", {"model": model, "max_tokens": 15_000, "tools": [SEARCH]})


def with_pdf(shape, data):
    url = f"data:application/pdf;base64,{data}"
    part = {
        "messages": {"type": "document", "source": {"type": "base64", "data": data}},
        "chat": {"type": "file", "file": {"file_data": url}},
        "responses": {"type": "input_file", "file_data": url},
        "gemini": {"inlineData": {"mimeType": "application/pdf", "data": data}},
    }[shape]
    if shape == "gemini":
        return quote(shape, {"contents": [{"parts": [part]}]})
    return quote(shape, {"input" if shape == "responses" else "messages": [USER | {"content": [part]}]})


def test_ten_long_searches_fit_their_hold_and_an_untouched_five_dollars():
    quoted = searching("claude-sonnet-4-5")
    go = admitted(quoted, "5")
    usage = {"input_tokens": 410_000, "output_tokens": 1000, "server_tool_use": {"web_search_requests": 10}}
    assert nanos("2.5") < settle(quoted, {"usage": usage}).cost < go.hold
    assert sent(quoted)["tools"] == [SEARCH]


def test_the_allowance_follows_the_price_and_the_searches_allowed():
    fees = [searching(model).demand.fees for model in ("claude-haiku-4-5", "claude-opus-4-1")]
    one = quote("messages", {"model": "claude-haiku-4-5", "tools": [SEARCH | {"max_uses": 1}]}).demand.fees
    assert OPEN_ENDED_ALLOWANCE < one < fees[0] < fees[1] // 4


@pytest.mark.parametrize(("model", "usd"), [("claude-sonnet-4-5", "1"), ("claude-opus-4-1", "5")])
def test_searches_are_limited_to_what_the_cap_can_pay(model, usd):
    quoted = searching(model)
    go = admitted(quoted, usd)
    (tool,) = sent(quoted, go.limit)["tools"]
    assert (go.limit, tool["name"]) == (15_000, "web_search")
    assert 1 <= tool["max_uses"] < 10
    assert go.hold <= nanos(usd)


def test_responses_searches_are_limited_by_max_tool_calls():
    quoted = quote("responses", {"tools": [{"type": "web_search"}]})
    assert isinstance(admitted(quoted, "0.7"), Go)
    assert sent(quoted)["max_tool_calls"] == 2


@pytest.mark.parametrize("shape", ["messages", "chat", "responses", "gemini"])
def test_a_pdf_is_held_by_its_pages_where_nothing_counts_it(shape):
    sizes = []
    for pages in (1, 3):
        quoted = with_pdf(shape, pdf_of(pages))
        assert isinstance(admitted(quoted, "0.5", strict=True), Go)
        assert not quoted.demand.open_ended
        sizes.append(quoted.prompt_tokens)
    assert sizes[1] - sizes[0] == 20_000


def test_a_long_pdf_goes_open_ended_and_one_that_cannot_fit_is_refused():
    quoted = with_pdf("chat", pdf_of(90))
    assert isinstance(admitted(quoted, "2"), Go)
    assert (quoted.demand.open_ended, quoted.prompt_tokens // 1000) == (True, 270)
    assert not isinstance(admitted(with_pdf("chat", pdf_of(300)), "2"), Go)


def test_a_damaged_pdf_raises_nothing_and_logs_nothing(caplog):
    whole, draw = base64.b64decode(pdf_of(2)), random.Random(1)
    for _ in range(50):
        damaged = bytearray(whole[: draw.randrange(9, len(whole) + 200)])
        damaged[draw.randrange(8, len(damaged))] = draw.randrange(256)
        assert count_pages(b'"%s"' % base64.b64encode(damaged), 1) in (None, 1, 2)
    assert not caplog.records


@pytest.mark.parametrize("data", ["JVBERi0xLjQKbm90aGluZw==", "bm90IGEgUERG"])
def test_input_that_is_neither_bounded_nor_counted_makes_a_call_open_ended(data):
    near, far, strict = (with_pdf("chat", data) for _ in range(3))
    assert isinstance(admitted(near, "2"), Go)
    assert isinstance(admitted(far, "50"), Go)
    assert not isinstance(admitted(strict, "2", strict=True), Go)
    assert [each.demand.open_ended for each in (near, far, strict)] == [True, False, False]


@pytest.mark.parametrize(("to", "model"), [("x-ai", "grok-4.3"), ("openrouter", "x-ai/grok-4.3")])
def test_reasoning_that_passes_the_output_limit_is_open_ended(to, model):
    assert quote("chat", {"model": model}, to=to).demand.open_ended


def test_an_old_name_is_held_at_the_model_that_answers_it():
    old, new = (quote("chat", {"model": name}, to="x-ai") for name in ("grok-3-mini", "grok-4.3"))
    assert old.demand.output_rate >= new.demand.output_rate
    assert settle(old, reply("chat") | {"model": "grok-4.3"}).cost == settle(new, reply("chat")).cost


def test_a_fee_for_each_request_is_held():
    quoted = send("perplexity", "/chat/completions", {"model": "sonar", "messages": [USER]})
    assert quoted.demand.prompt >= nanos("0.005")


def test_the_instructions_for_citations_are_within_the_bound():
    source = {"type": "text", "data": "Snow is white."}
    cited = {"type": "document", "source": source, "citations": {"enabled": True}}
    assert quote("messages", {"messages": [USER | {"content": [cited]}]}).prompt_tokens > 1_000


def test_a_token_past_the_limit_is_within_the_hold():
    quoted = quote("gemini")
    quoted.counted(b'{"totalTokens": 10}')
    assert settle(quoted, reply("gemini", output=1001)).cost <= quoted.demand.hold(1000)


def test_pro_mode_is_open_ended():
    modes = [quote("responses", {"reasoning": {"mode": mode}}) for mode in ("pro", "standard")]
    assert [each.demand.open_ended for each in modes] == [True, False]


def test_a_routers_fee_for_parsing_a_pdf_is_held():
    part = {"type": "file", "file": {"file_data": f"data:application/pdf;base64,{pdf_of(3)}"}}
    quoted = quote("chat", {"messages": [USER | {"content": [part]}]}, to="openrouter")
    assert isinstance(admitted(quoted, "1"), Go)
    assert quoted.demand.fees == nanos("0.006")
