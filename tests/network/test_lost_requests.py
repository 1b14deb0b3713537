"""Retries into a gateway that loses requests cannot drain a budget, and a healthy provider is not held up."""

import asyncio
import threading

import pytest

from brake.proxy.upstream.client import PROBE_PATH
from tests.support.accounts import Account
from tests.support.client import OK
from tests.support.origin import Exchange, Origin

PROMPT = 238_000


def paid(origin):
    return [seen for seen in origin.requests if seen.path != PROBE_PATH]


def reset_large(exchange):
    exchange.reset() if len(exchange.body) > 100_000 else exchange.reply()


def reset_paid(exchange):
    exchange.reply(404) if exchange.path == PROBE_PATH else exchange.reset()


def test_an_agents_retries_are_charged_one_estimate_and_go_again_when_the_gateway_does(
    brake, provider, serve
):
    gateway = serve(Origin(Exchange.reset))
    brake.configure(providers=brake.settings["providers"] | {"anthropic": {"baseUrl": gateway.url}})
    account = Account.create(brake, brake.start())
    request = account.request(prompt="word " * (PROMPT // 5), stream=True)
    assert request.send().outcome == (502, "upstream_unavailable")
    first = account.spent()
    for _ in range(3):
        retry = request.send()
        assert (retry.outcome, retry.headers["x-should-retry"]) == ((502, "upstream_unavailable"), None)
        assert "was not sent" in retry.json["message"]
    assert (len(paid(gateway)), account.spent()) == (1, first)
    assert first > 0
    gateway.script = lambda exchange: exchange.forward(provider.base_url("anthropic"))
    assert request.send().outcome == OK


def test_a_probe_carries_nothing_of_the_call(sender, serve):
    origin = serve(Origin(Exchange.reset))
    for _ in range(2):
        sender.send(f"{origin.url}/secret-prefix")
    _, probe = origin.requests
    assert (probe.path, probe.body.strip(), sender.KEY in str(probe.headers)) == (PROBE_PATH, b"", False)


def test_a_gateway_that_resets_only_large_requests_gets_one_of_them_and_all_small_ones(sender, serve):
    origin = serve(Origin(reset_large))
    assert sender.send(origin.url, size=PROMPT).sent
    for extra in (-100, 0, 5000):
        assert sender.send(origin.url, size=500).status == 200
        assert not sender.send(origin.url, size=PROMPT + extra).sent


def test_a_gateway_that_answers_probes_and_loses_calls_gets_them_ever_more_rarely(sender, serve, clock):
    origin = serve(Origin(reset_paid))
    sent_at = []
    for second in range(0, 1000, 20):
        clock.ahead = second
        if sender.send(origin.url, size=1000).sent:
            sent_at.append(second)
    assert sent_at == [0, 20, 60, 120, 240, 480, 960]
    assert "dropped 7 calls" in sender.send(origin.url, size=1000).text
    origin.script = Exchange.reply
    clock.ahead += 1000
    assert [sender.send(origin.url, size=1000).status for _ in range(2)] == [200, 200]


def test_after_a_pause_only_one_of_many_retries_goes(sender, serve, clock):
    origin = serve(Origin(reset_paid))
    assert [sender.send(origin.url).sent for _ in range(3)] == [True, True, False]
    clock.ahead += 31

    async def together():
        return await asyncio.gather(*(sender.call(origin.url) for _ in range(5)))

    assert sum(result.sent for result in sender.run(together())) == 1


def test_calls_that_were_lost_together_cause_no_pause(sender, serve):
    arrived = threading.Barrier(5)
    origin = serve(Origin(lambda exchange: (arrived.wait(30), exchange.reset())))

    async def together():
        return await asyncio.gather(*(sender.call(origin.url) for _ in range(5)))

    assert [result.sent for result in sender.run(together())] == [True] * 5
    origin.script = Exchange.reply
    assert sender.send(origin.url).status == 200


def test_a_loss_now_and_then_holds_up_no_call(sender, serve):
    origin = serve(Origin())
    for _ in range(3):
        origin.script = Exchange.reset
        assert sender.send(origin.url).sent
        origin.script = Exchange.reply
        assert [sender.send(origin.url).status for _ in range(2)] == [200, 200]
    assert len(origin.requests) - len(paid(origin)) == 3


def test_slow_replies_hold_up_no_call_while_probes_are_answered(sender, serve):
    sender.provider.silence_seconds = 0.02
    origin = serve(Origin(lambda exchange: exchange.path == PROBE_PATH and exchange.reply(404)))
    assert [sender.send(origin.url).error for _ in range(3)] == ["upstream_timeout"] * 3


def test_a_gateway_that_swallows_large_requests_in_silence_gets_one_of_them(sender, serve):
    sender.provider.silence_seconds = 0.02
    origin = serve(Origin(lambda exchange: None))
    assert sender.send(origin.url, size=PROMPT).error == "upstream_timeout"
    origin.script = reset_large
    assert not sender.send(origin.url, size=PROMPT).sent


@pytest.mark.parametrize(("waited", "next_is_sent"), [(1, True), (60, False)])
def test_only_a_client_that_left_after_a_long_silence_leads_to_a_probe(
    sender, serve, clock, waited, next_is_sent
):
    origin = serve(Origin(lambda exchange: setattr(clock, "ahead", waited)))
    assert sender.cancel_when(lambda: clock.ahead, origin.url)
    origin.script = Exchange.reset
    assert sender.send(origin.url).sent is next_is_sent


def test_a_gateway_that_drops_every_probe_is_not_shut_out_for_good(sender, serve, clock):
    origin = serve(Origin(Exchange.reset))
    assert sender.send(origin.url).sent
    origin.script = lambda exchange: exchange.reply() if exchange.headers["x-api-key"] else exchange.reset()
    assert not sender.send(origin.url).sent
    clock.ahead += 300
    assert [sender.send(origin.url).status for _ in range(2)] == [200, 200]


def test_other_upstreams_are_not_held_up(sender, serve):
    broken, healthy = serve(Origin(Exchange.reset)), serve(Origin())
    assert [sender.send(broken.url).sent for _ in range(2)] == [True, False]
    assert (sender.send(healthy.url).status, len(healthy.requests)) == (200, 1)
