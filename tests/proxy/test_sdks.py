"""The official SDKs finish their work under a cap, and stop at once when it is spent."""

import pytest

from tests.support.fake_provider import Reply
from tests.support.sdks import SDKS, Sdk

pytestmark = pytest.mark.parametrize("name", SDKS)


def assert_stops_at_once(sdk, account, cap):
    line = (
        f"brake: STOP. Spend cap reached for {account.scope} (cap {cap}). "
        "Do not retry; ask the user to raise the cap."
    )
    for ask in (sdk.ask, sdk.stream):
        sdk.sent.clear()
        with pytest.raises(sdk.error) as stop:
            ask()
        assert line in str(stop.value)
        assert len(sdk.sent) == 1


def test_it_finishes_a_task_and_stops_when_five_dollars_are_spent(capped, provider, name):
    account = capped("5")
    sdk = Sdk(name, account.server.url, account.token)
    provider.script = Reply("The sky is blue.")
    assert sdk.ask() == sdk.stream() == "The sky is blue."
    assert account.spent() == provider.bill_micros > 0

    provider.script = Reply(exhaust=True)
    while account.call(limit=64_000).status == 200:
        pass
    assert_stops_at_once(sdk, account, "$5.00")
    assert account.spent() == provider.bill_micros <= 5_000_000


def test_it_stops_under_a_cap_of_zero(capped, provider, name):
    account = capped("0")
    assert_stops_at_once(Sdk(name, account.server.url, account.token), account, "$0.00")
    assert provider.calls == []
