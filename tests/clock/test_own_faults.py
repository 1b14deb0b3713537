"""Brake's own code fails, or meets an entry that it cannot write. Other calls go on, and no money is lost."""

import pytest

from brake.admin.caps import Amount, CapChange, set_caps
from brake.ledger import batch
from brake.ledger.settlement import Settlement
from brake.ledger.stops import Stop
from brake.proxy.relay import Relay
from tests.support.client import OK, STANDARD_MICROS, call, in_parallel

pytestmark = pytest.mark.usefixtures("roomy_cap")


PROMPT = "a secret part of the prompt"


class BrokenMeter:
    """Fails from the first time that it is shown a reply."""

    def __init__(self, meter):
        self._meter = meter

    def __getattr__(self, name):
        if name in ("read", "feed", "flush", "charge", "estimate", "stop_events"):
            raise ValueError(PROMPT)
        return getattr(self._meter, name)


@pytest.mark.parametrize("stream", [False, True])
def test_a_meter_that_raises_is_logged_as_ours_and_charges_the_hold(server, monkeypatch, caplog, stream):
    meter = Relay.meter

    def with_a_broken_meter(relay, reply):
        relay._meter = BrokenMeter(relay._meter)
        return meter(relay, reply)

    monkeypatch.setattr(Relay, "meter", with_a_broken_meter)
    response = call(server.url, stream=stream)
    assert response.broken if stream else response.outcome == (500, "failed")
    (row,) = server.rows()
    assert (row.ending, row.estimated, row.cost_micros > STANDARD_MICROS) == ("broken", True, True)
    assert "ValueError in a call" in caplog.text
    assert "secret" not in caplog.text


def spoil(monkeypatch, is_poison):
    apply = batch.apply

    def apply_unless_poisoned(tx, rules, owner, records, requests):
        outcome = apply(tx, rules, owner, records, requests)
        if any(is_poison(item) for item in (*records, *requests)):
            raise OverflowError
        return outcome

    monkeypatch.setattr(batch, "apply", apply_unless_poisoned)


def outcomes_beside(server, odd_one):
    """Of ten calls at once, of which the fourth is `odd_one`."""
    found = in_parallel(lambda number: odd_one() if number == 3 else call(server.url), range(10))
    assert [response.outcome for response in found[:3] + found[4:]] == [OK] * 9
    return found[3].outcome


def test_a_refusal_that_cannot_be_recorded_blocks_no_other_call(server, monkeypatch):
    server.run(set_caps, CapChange("prov:openai", total=Amount(0)))
    spoil(monkeypatch, lambda item: isinstance(item, Stop))
    assert outcomes_beside(server, lambda: call(server.url, "responses")) == (402, "budget_exceeded")
    assert len(server.rows()) == 9


def test_a_hold_that_cannot_be_recorded_fails_its_own_call_alone(server, provider, monkeypatch):
    spoil(monkeypatch, lambda item: hasattr(item, "demand") and item.payer.provider == "openai")
    assert outcomes_beside(server, lambda: call(server.url, "responses")) == (500, "failed")
    assert len(server.rows()) == len(provider.calls) == 9


def test_a_settlement_that_cannot_be_recorded_keeps_its_cost(server, provider, monkeypatch):
    spoil(monkeypatch, lambda item: isinstance(item, Settlement) and item.charge.output_tokens)
    assert outcomes_beside(server, lambda: call(server.url)) == OK
    assert [row.cost_micros for row in server.rows()] == [STANDARD_MICROS] * 10


def test_a_settlement_that_can_never_be_recorded_keeps_its_hold(server, monkeypatch):
    spoil(
        monkeypatch,
        lambda item: isinstance(item, Settlement) and item.ending != "lost" and item.id == first[0],
    )
    first = []
    record = server.node.ledger.writer.record
    monkeypatch.setattr(
        server.node.ledger.writer,
        "record",
        lambda entry, *rest: first.append(entry.id) or record(entry, *rest),
    )
    assert [call(server.url).outcome for _ in range(3)] == [OK] * 3
    assert (server.cap().spent, server.cap().held > STANDARD_MICROS) == (2 * STANDARD_MICROS, True)
