"""Several nodes on one PostgreSQL ledger."""

import collections
from dataclasses import replace

from tests.support.accounts import Account
from tests.support.client import OK, STANDARD, STANDARD_MICROS, finish, in_parallel, standard
from tests.support.fake_provider import Gate
from tests.support.harness import PROVIDER_KEYS, Brake
from tests.support.receiver import Receiver
from tests.support.sessions import caller, summary
from tests.support.waiting import wait_until


def test_two_nodes_share_money_kills_and_alerts(brake, provider):
    with Receiver() as receiver:
        brake.json("webhooks", "add", f"http://{receiver.address}/hook")
        first, second = brake.start(), brake.start()

        provider.script = STANDARD
        here = Account.create(brake, first, "0.08")
        there = replace(here, server=second)
        outcomes = in_parallel(lambda account: account.call().outcome, [here, there] * 20)
        assert collections.Counter(outcomes) == {OK: 5, (402, "budget_exceeded"): 35}
        assert provider.bill_micros == here.spent() == 5 * STANDARD_MICROS

        # Money that a rejected call frees on one node goes to a call that waits on the other.
        here = Account.create(brake, first, "0.02")
        there, gate = replace(here, server=second), Gate()
        provider.reset(standard(status=500, gate=gate))
        holding = here.request().begin()
        wait_until(lambda: provider.calls, "the first call to hold the money")
        provider.script = standard(pause=Gate())
        waiting = there.request(stream=True).begin()
        assert here.held() > 0 and len(provider.calls) == 1
        gate.open()
        assert finish(holding).status == 500
        wait_until(lambda: len(provider.calls) == 2, "the waiting call to go")

        brake.ok("kill", here.scope)
        assert "kill switch is on" in finish(waiting).text
        assert here.call().outcome == there.call().outcome == (403, "killed")

        wait_until(lambda: any(b"kill switch" in post.body for post in receiver.posts), "the last alert")
        first.stop(), second.stop()
        sent = collections.Counter(post.json["id"] for post in receiver.posts)
        assert len(sent) >= 4 and set(sent.values()) == {1}


def test_nodes_that_price_differently_say_so_until_they_agree(brake, provider, tmp_path):
    other = Brake(tmp_path / "other", provider)
    other.env["BRAKE_DATABASE_URL"] = brake.env["BRAKE_DATABASE_URL"]
    other.configure(unpriced="ceiling")
    try:
        nodes = brake.start(), other.start()
        words = "disagree about `unpriced`: ceiling and refuse"
        wait_until(lambda: all(words in node.output() for node in nodes), "both nodes to say so")
        result = brake.run("verify")
        assert (result.returncode, words in result.stdout) == (1, True)
        other.configure(unpriced="refuse")
        wait_until(lambda: brake.run("verify").returncode == 0, "the nodes to agree")
    finally:
        other.close()


def test_a_node_with_a_cap_or_a_master_key_of_its_own_does_not_start(brake):
    brake.ok("credentials", "add", "openai", input="sk-made-up-stored-key")
    for env, cause in (
        ({"BRAKE_DAILY_CAP_USD": "5"}, "would lapse whenever this node stopped"),
        ({"BRAKE_MASTER_KEY": "another-made-up-master-key"}, "another master key"),
    ):
        result = brake.run("start", "--port", 0, "--api-port", 0, env=env)
        assert result.returncode != 0 and cause in result.stderr


def test_a_session_runs_over_the_shared_ledger(brake, provider):
    provider.script = STANDARD
    result = brake.run("session", "--budget", "0.04", "--", *caller(3), env=PROVIDER_KEYS)
    assert result.stdout.split() == ["200", "200", "402"]
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros == 2 * STANDARD_MICROS
    assert not brake.ledger_path.exists()
    assert "pg_dump" in brake.run("backup", "copy.db").stderr
