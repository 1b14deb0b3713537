import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brake.core.charges import Charge
from brake.core.errors import BrakeError
from brake.formats.framing import sse
from brake.formats.framing.base import MAX_EVENT_BYTES
from tests.providers.calls import SHAPES, event, events, nanos, quote, relay, reply, sent

KILLED = BrakeError("killed", "brake: STOP.")
LOOKALIKES = [
    '"usage":{"prompt_tokens":1}',
    '"type":"message_stop"',
    "[DONE]",
    '"finishReason"',
    "\n\ndata: {}",
]


def data_of(stream):
    return [json.loads(data) for _, data in sse.ServerSentEvents().split(stream)]


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    texts=st.lists(st.sampled_from(LOOKALIKES) | st.text(max_size=8), max_size=4),
    newline=st.sampled_from([b"\n", b"\r\n"]),
    sizes=st.lists(st.integers(1, 200), min_size=1, max_size=6),
)
def test_chunking_changes_neither_the_bytes_nor_the_charge(shape, texts, newline, sizes):
    written = [each.replace(b"\n", newline) for each in [b": ping\n\n", *events(shape, texts)]]
    stream, shown = b"".join(written), b""
    if shape == "chat":
        del written[-2]
    meter = quote(shape, stream=True).meter(1000)
    while stream:
        sizes.append(size := sizes.pop(0))
        shown += meter.feed(stream[:size])
        stream = stream[size:]
        assert not shown or shown.endswith(newline * 2)
    assert (shown, meter.flush()) == (b"".join(written), b"")
    assert meter.finished
    assert meter.charge().cost == nanos("0.01503")


@pytest.mark.parametrize("shape", SHAPES)
def test_each_event_passes_at_once_and_deltas_are_not_parsed(shape, monkeypatch):
    stream = events(shape, ["word"] * 50)
    meter, _ = relay(quote(shape, stream=True), stream[:3])
    parsed = []
    monkeypatch.setattr(sse.ServerSentEvents, "split", lambda _, events: parsed.append(events) or ())
    assert [meter.feed(each) for each in stream[3:45]] == stream[3:45]
    assert parsed == []


def test_usage_is_asked_for_and_shown_only_to_a_client_that_wanted_it():
    stream = events("chat")
    quiet = quote("chat", {"stream_options": {"include_obfuscation": False}}, stream=True)
    assert sent(quiet)["stream_options"] == {"include_obfuscation": False, "include_usage": True}
    assert b"prompt_tokens" not in relay(quiet, stream)[1]
    asking = quote("chat", {"stream_options": {"include_usage": True}}, stream=True)
    assert relay(asking, stream)[1] == b"".join(stream)
    assert "stream_options" not in sent(quote("chat")) | sent(quote("chat", to="openrouter", stream=True))


def test_usage_so_far_is_not_taken_for_the_total():
    so_far = event({"choices": [{"delta": {}}], "usage": {"prompt_tokens": 10, "completion_tokens": 1}})
    meter, shown = relay(quote("chat", to="local", stream=True), [so_far])
    assert (shown, meter.input_known, meter.charge()) == (so_far, True, None)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_stream_cut_short_is_estimated_high_but_within_the_hold(shape):
    quoted = quote(shape, stream=True)
    meter, _ = relay(quoted, events(shape, ["x"] * 500)[:402])
    meter.feed(b'{"error": {"code": 500}}')
    meter.flush()
    hold = quoted.demand.prompt + nanos("0.015")
    assert (meter.finished, meter.charge()) == (False, None)
    assert meter.estimate(1).estimated
    assert nanos("0.00603") <= meter.estimate(1).cost < nanos("0.008")
    assert meter.estimate(1_600).output_tokens == 800
    assert nanos("0.01503") <= meter.estimate(600_000).cost <= hold


def test_an_estimate_adds_tool_fees_only_once_a_tool_has_run():
    quoted = quote("messages", {"tools": [{"type": "web_search_20250305", "max_uses": 2}]}, stream=True)
    meter, _ = relay(quoted, events("messages")[:1])
    before = meter.estimate(0).cost
    meter.feed(
        event({"type": "content_block_start", "index": 0, "content_block": {"type": "server_tool_use"}})
    )
    assert (before, meter.estimate(0).cost - before) == (nanos("0.000045"), quoted.demand.fees)
    assert meter.ceiling() is None


def test_the_ceiling_falls_once_a_cache_hit_is_reported():
    quoted = quote("messages", {"system": "x" * 400_000}, stream=True)
    meter = quoted.meter(500)
    assert (meter.input_known, meter.ceiling()) == (False, None)
    usage = {"input_tokens": 10, "cache_read_input_tokens": 100_000, "output_tokens": 1}
    meter.feed(event({"type": "message_start", "message": {"usage": usage}}))
    assert (meter.input_known, meter.ceiling()) == (True, nanos("0.03753"))


@pytest.mark.parametrize(
    ("shape", "error"),
    [
        ("messages", {"type": "error", "error": {"type": "overloaded_error"}}),
        ("responses", {"type": "response.failed", "response": {"error": {"code": "rate_limit_exceeded"}}}),
    ],
)
def test_a_rejection_inside_a_stream_is_free_only_before_any_work(shape, error):
    assert relay(quote(shape, stream=True), [event(error)])[0].charge() == Charge(0)
    meter, _ = relay(quote(shape, stream=True), [*events(shape)[:3], event(error)])
    assert (meter.finished, meter.charge()) == (False, None)


@pytest.mark.parametrize(
    ("shape", "cut"),
    [
        ("messages", {"stop_reason": "max_tokens"}),
        ("chat", {"choices": [{"finish_reason": "length"}]}),
        ("responses", {"incomplete_details": {"reason": "max_output_tokens"}}),
        ("gemini", {"candidates": [{"finishReason": "MAX_TOKENS"}]}),
    ],
)
def test_a_reply_that_stopped_at_its_limit_says_so(shape, cut):
    for extra in ({}, cut):
        meter = quote(shape).meter(1000)
        meter.read(200, {}, json.dumps(reply(shape) | extra).encode())
        assert meter.hit_limit == bool(extra)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_reply_in_the_other_form_is_still_metered(shape):
    whole = json.dumps(reply(shape), indent=2).encode()
    meter, shown = relay(quote(shape, stream=True), [whole[:20], whole[20:]])
    assert (shown + meter.flush(), meter.charge().cost) == (whole, nanos("0.01503"))
    meter = quote(shape).meter(1000)
    meter.read(200, {}, b"".join(events(shape)))
    assert meter.charge().cost == nanos("0.01503")


def test_a_last_event_without_its_blank_line_counts():
    stream = b"".join(events("responses")).rstrip()
    meter, shown = relay(quote("responses", stream=True), [stream])
    assert (shown + meter.flush(), meter.charge().cost) == (stream, nanos("0.01503"))


def test_a_gemini_array_passes_as_it_comes():
    array = json.dumps(data_of(b"".join(events("gemini")))).encode()
    meter, shown = relay(quote("gemini", stream=True, query=[]), [array[:50], array[50:]])
    assert (shown, meter.flush(), meter.charge().cost) == (array, b"", nanos("0.01503"))
    meter, _ = relay(quote("gemini", stream=True, query=[]), [array[:-20]])
    meter.flush()
    assert (meter.finished, meter.charge()) == (False, None)


def test_an_endless_event_is_not_buffered_without_limit():
    megabyte = b"x" * 2**20
    meter, shown = relay(quote("messages", stream=True), [b"data: ", *[megabyte] * 40])
    assert len(shown) >= 40 * len(megabyte) - MAX_EVENT_BYTES
    for each in [b"\n\n", *events("messages")]:
        meter.feed(each)
    assert meter.charge().cost == nanos("0.01503")


def test_a_chatgpt_stream_is_cut_in_place_of_a_limit():
    quoted = quote("responses", {"max_output_tokens": None}, to="chatgpt", stream=True)
    assert quoted.outbound(100).path == "/responses"
    assert "max_output_tokens" not in sent(quoted, 100)
    assert (quoted.demand.open_ended, quoted.demand.countable) == (True, False)
    stream = events("responses", ["a"] * 200)
    meter, _ = relay(quoted, stream[:102], 100)
    assert not meter.overran
    meter.feed(stream[102])
    assert meter.overran


def test_a_cut_closes_the_open_block_before_its_error():
    meter, _ = relay(quote("messages", stream=True), events("messages")[:3])
    error = {"type": "error", "error": {"type": "billing_error", "message": "stop\nnow"}}
    assert data_of(meter.stop_events(KILLED, "stop\nnow")) == [
        {"type": "content_block_stop", "index": 0},
        error,
    ]
    meter.feed(event({"type": "content_block_stop", "index": 0}))
    assert data_of(meter.stop_events(KILLED, "stop\nnow")) == [error]


def test_a_cut_ends_each_other_api_in_the_form_that_its_clients_obey():
    def ending(shape):
        return relay(quote(shape, stream=True), events(shape)[:2])[0].stop_events(KILLED, "stop")

    failed, raised = data_of(ending("responses"))
    assert (failed["type"], failed["response"]["error"]["code"]) == ("response.failed", "invalid_prompt")
    assert (raised["type"], raised["error"]["message"]) == ("error", "stop")
    assert data_of(ending("chat"))[0]["error"]["message"] == "stop"
    assert json.loads(ending("gemini")) == {
        "error": {"code": 402, "message": "stop", "status": "FAILED_PRECONDITION"}
    }
