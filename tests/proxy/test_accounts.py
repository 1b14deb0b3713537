"""An account's default tier shows only in a reply. Once one has shown it, no process forgets."""

import pytest

from tests.support.accounts import Account
from tests.support.client import OK, in_parallel
from tests.support.fake_provider import Reply, Usage

PRIORITY = Reply(
    usage=Usage(input=10, output=2000), multiple="2.5", extra={"service_tier": "priority"}, delay=0.1
)


@pytest.mark.parametrize("in_a_new_process", [False, True])
def test_a_dearer_default_tier_is_held_for_after_the_policy_changes(brake, provider, in_a_new_process):
    provider.script = PRIORITY
    server = brake.start()
    options = {"model": "gpt-5.5", "limit": 2000}
    assert Account.create(brake, server).call("chat", **options).outcome == OK
    before = provider.bill_micros
    assert brake.spent_micros() == before > 150_000

    brake.ok("cap", "set", "--day", "100")
    account = Account.create(brake, brake.start() if in_a_new_process else server, "0.50")
    in_parallel(lambda _: account.call("chat", **options), range(12))
    assert 400_000 < provider.bill_micros - before == account.spent() <= 500_000
