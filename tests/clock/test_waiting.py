"""Calls that wait for held money."""

from brake.admin.caps import Amount, CapChange, set_caps
from brake.admin.keys import KeyRequest, create_key
from brake.admin.kills import Target, kill
from brake.admin.minting import SessionRequest, create_session
from brake.ledger import batch
from tests.support.client import OK, STANDARD, call, finish, model_call, standard
from tests.support.fake_provider import Gate
from tests.support.waiting import wait_until


def test_waiting_calls_go_in_order_and_add_no_work_to_other_callers(server, provider, monkeypatch):
    server.run(set_caps, CapChange("prov:anthropic", total=Amount(20_000)))
    gate, waiting = Gate(), server.node.ledger.writer.waiting
    provider.script = lambda sent: (
        standard(gate=gate, status=500) if sent.api == "messages" else STANDARD  # So the money comes back.
    )
    connections = []
    for number in range(100):
        connections.append(model_call(server.url, prompt=f"<{number}>").begin())
        wait_until(lambda: provider.calls and len(list(waiting)) == len(connections) - 1)

    apply, batch_sizes = batch.apply, []

    def measured(tx, rules, owner, records, requests):
        batch_sizes.append(len(requests))
        return apply(tx, rules, owner, records, requests)

    with monkeypatch.context() as patch:
        patch.setattr(batch, "apply", measured)
        minter = server.run(create_key, KeyRequest("minter", can_mint_sessions=True, day_micros=10**9))
        for _ in range(10):
            server.run(create_session, SessionRequest(parent_key_id=minter.id))
            assert call(server.url, "responses").outcome == OK
        assert max(batch_sizes) <= 2  # The other caller's, and the first in the queue.

        server.run(kill, Target("agent:someone-else"))  # Any kill might be theirs.
        wait_until(lambda: max(batch_sizes) >= 99, "every waiting call to be decided again")

    gate.open()
    assert [finish(connection).status for connection in connections] == [500] * 100
    prompts = [sent.body["messages"][0]["content"] for sent in provider.calls if sent.api == "messages"]
    assert prompts == [f"<{number}>" for number in range(100)]
