"""Long waits, with the clock moved or the timers scaled down."""

import contextlib
import itertools

import pytest

from brake.admin.caps import Amount, CapChange, set_caps
from brake.core.errors import unavailable
from brake.core.windows import MINUTE
from brake.ledger import keys, upkeep
from brake.proxy import call as call_module
from brake.proxy import downstream
from tests.support.client import STANDARD_MICROS, call, finish, model_call, standard
from tests.support.fake_provider import Gate
from tests.support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("roomy_cap")


@pytest.mark.parametrize("ping_every", [0.01, None], ids=["pings", "silence"])
def test_a_hold_outlasts_long_thinking_and_a_laptops_sleep(server, provider, ping_every):
    thinking = Gate()
    provider.script = standard(pause=thinking, ping_every=ping_every)
    stream = model_call(server.url, stream=True).open()
    stream.read_until("ping" if ping_every else "content_block_delta")
    for minutes in (11, 9 * 60):
        server.clock.now += minutes * MINUTE
        upkeep.reap(server.store)
        assert (server.cap().spent, server.cap().held > 0) == (0, True)
    thinking.open()
    assert "message_stop" in stream.text
    assert [(row.cost_micros, row.estimated) for row in server.rows()] == [(STANDARD_MICROS, False)]
    assert len(provider.calls) == 1


@pytest.mark.parametrize("stream", [False, True])
def test_a_provider_that_stays_silent_is_charged_the_hold(server, provider, monkeypatch, stream):
    monkeypatch.setattr(server.node.proxy.configuration().providers["anthropic"], "silence_seconds", 0.2)
    provider.script = standard(gate=Gate())
    assert call(server.url, stream=stream).outcome == (504, "upstream_timeout")
    (row,) = server.rows()
    assert (row.ending, row.estimated) == ("timeout", True)
    assert row.cost_micros >= STANDARD_MICROS


def test_reading_on_after_the_client_left_has_an_end(server, provider, monkeypatch):
    monkeypatch.setattr(call_module, "READ_ON_SECONDS", 0.1)
    provider.script = standard(pause=Gate())
    stream = model_call(server.url, "chat", stream=True).open()
    stream.read_until("data:")
    stream.hang_up()
    assert [(row.ending, row.estimated) for row in server.rows()] == [("left", True)]


def test_a_call_that_waits_too_long_for_held_money_is_told_to_retry(server, provider):
    server.node.ledger.writer.waiting.wait_seconds = 0.2
    server.run(set_caps, CapChange("org", total=Amount(20_000)))
    gate = Gate()
    provider.script = standard(gate=gate)
    first = model_call(server.url).begin()
    wait_until(lambda: server.cap().held)
    refused = call(server.url)
    assert refused.outcome == (503, "budget_held")
    assert ("Retry-After" in refused.headers, "x-should-retry" in refused.headers) == (True, False)
    gate.open()
    assert finish(first).status == 200


def test_writes_whose_replies_are_lost_neither_inflate_nor_lose_spend(server, provider, monkeypatch):
    write = server.store.write
    numbers = itertools.count()

    @contextlib.contextmanager
    def forgetful_write(wait=True, expected=()):
        with write(wait, expected) as tx:
            yield tx
        if not wait and next(numbers) % 7 in (2, 5):
            raise unavailable("the reply to a commit was lost.")

    with monkeypatch.context() as patch:
        patch.setattr(server.store, "write", forgetful_write)
        statuses = [call(server.url).status for _ in range(100)]
    assert set(statuses) == {200, 503}
    assert len(server.rows()) == len(provider.calls) == statuses.count(200)
    assert server.cap().spent == provider.bill_micros


def test_a_client_that_stops_reading_loses_its_stream_and_its_hold_ends(server, provider, monkeypatch):
    monkeypatch.setattr(downstream, "WRITE_SECONDS", 0.1)
    provider.script = standard(text="x" * 12_000_000, chunks=120)
    stream = model_call(server.url, stream=True).open()
    assert [row.ending for row in server.rows()] == ["left"]
    assert "message_stop" not in stream.text


def test_a_key_that_expires_during_its_stream_has_it_aborted(server, provider):
    with server.store.write() as tx:
        _, token = keys.create(tx, "short-lived", expires_at=server.clock.now + MINUTE)
    provider.script = standard(pause=Gate())
    stream = model_call(server.url, key=token, stream=True).open()
    stream.read_until("content_block_delta")
    server.clock.now += MINUTE
    assert "has expired" in stream.text
    assert [row.ending for row in server.rows()] == ["killed"]
