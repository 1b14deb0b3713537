"""A node whose database fails sends nothing, and afterwards has one row for every call that it did send."""

from contextlib import closing

import pytest

from brake.ledger import upkeep
from brake.ledger.owners import owners
from brake.ledger.stores.postgres import PostgresStore
from tests.support.accounts import Account
from tests.support.client import OK, STANDARD, STANDARD_MICROS, finish, get, standard
from tests.support.fake_provider import Gate
from tests.support.postgres import PASSWORD
from tests.support.waiting import wait_until

UNAVAILABLE = (503, "budget_unavailable")
COMMIT_OF_A_WRITE = (b"INSERT 0 1\0", b"COMMIT\0")


@pytest.fixture
def account(brake, provider, relayed_url):
    provider.script = STANDARD
    return Account.create(brake, brake.start(env={"BRAKE_DATABASE_URL": relayed_url}))


def ready(account):
    return get(account.server.api_url, "/readyz").status == 200


def begin_a_held_call(account, provider):
    gate, before = Gate(), len(provider.calls)
    provider.script = standard(gate=gate)
    connection = account.request().begin()
    wait_until(lambda: len(provider.calls) > before, "the call to reach the provider")
    provider.script = STANDARD
    return gate, connection


def test_a_crashed_database_and_then_a_silent_one(account, brake, provider, postgres, relay):
    def silence(on):
        relay.silent = on

    for begin, end in ((postgres.stop, postgres.start), (lambda: silence(True), lambda: silence(False))):
        gate, running = begin_a_held_call(account, provider)
        sent = len(provider.calls)
        begin()
        try:
            refused = account.request().begin()
            gate.open()
            assert not ready(account)
            assert finish(refused).outcome == UNAVAILABLE
            assert finish(running).outcome == OK
            assert len(provider.calls) == sent
        finally:
            end()
        wait_until(lambda: ready(account), "the node to recover")
        assert account.call().outcome == OK
    assert [row["costMicros"] for row in account.rows()] == [STANDARD_MICROS] * 4
    assert PASSWORD not in account.server.output()


def test_commits_whose_replies_are_lost(account, brake, provider, relay):
    assert account.call().outcome == OK
    relay.lose_reply(*COMMIT_OF_A_WRITE)
    assert account.call().outcome == UNAVAILABLE  # Its hold was committed, and must be given back.
    assert (relay.lost_replies, len(provider.calls), account.spent()) == (1, 1, STANDARD_MICROS)

    gate, running = begin_a_held_call(account, provider)
    relay.lose_reply(*COMMIT_OF_A_WRITE)
    gate.open()
    assert finish(running).outcome == OK
    assert account.call().outcome == OK  # The settlement has been written again by now.
    assert relay.lost_replies == 2
    assert [row["costMicros"] for row in account.rows()] == [STANDARD_MICROS] * 3
    assert brake.json("verify")["problems"] == []


def test_a_node_that_was_taken_for_dead_settles_exactly_and_registers_again(
    account, brake, provider, url, postgres, database
):
    gate, running = begin_a_held_call(account, provider)
    with closing(PostgresStore(url)) as store, store.write() as tx:
        (owner,) = owners(tx)
        upkeep.retire(tx, owner)
    assert account.rows()[0]["estimated"]
    gate.open()
    assert finish(running).outcome == OK
    assert [(row["costMicros"], row["estimated"]) for row in account.rows()] == [(STANDARD_MICROS, False)]
    assert postgres.sql("SELECT id FROM owners", database) == [(owner,)]
