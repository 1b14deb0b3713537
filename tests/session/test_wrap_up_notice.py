"""Which limit the wrap-up notice names, and when."""

import msgspec
import pytest

from brake.admin.balances import CapStatus
from brake.admin.me import KeyPolicy, Me
from brake.admin.quotas import QuotaLimit, QuotaStatus
from brake.session.wrap_up_notice import notice_for


def cap(scope, period, hard, spent, on_breach="block", held=0):
    """In cents."""
    return CapStatus(scope, period, hard * 10_000, spent * 10_000, held * 10_000, 0, None, "", on_breach)


def standing(spent, *others, held=0, used=None):
    caps = [cap("sess:s", "total", 500, spent, held=held), *others]
    found = Me("k", "s", "cli", [], [], [], caps, KeyPolicy([], False, None))
    limit = used and QuotaLimit(50, QuotaStatus("anthropic", "5h", used, "", ""))
    return msgspec.structs.replace(found, quota_limit=limit)


@pytest.mark.parametrize(
    ("now", "says"),
    [
        (standing(399, held=100), ""),
        (standing(400), "only $1.00 is left of this session's budget"),
        (standing(510), "only $0.00 is left of this session's budget"),
        (standing(10, cap("org", "month", 100_000, 95_000)), ""),
        (
            standing(200, cap("agent:cli", "day", 2000, 1950)),
            "only $0.50 is left of the day cap of agent:cli",
        ),
        (standing(200, cap("org", "day", 2000, 2000, "warn")), ""),
        (standing(200, cap("prov:openai", "day", 100, 90)), ""),
        (standing(200, cap("prov:openai", "day", 100, 95)), "left of the day cap of prov:openai"),
        (standing(0, used=39.9), ""),
        (standing(400, used=45), "5h window is 45% used, and 50% is the limit"),
        (standing(490, used=45), "only $0.10 is left"),
    ],
)
def test_names_the_tightest_limit_once_eighty_percent_of_it_is_used(now, says):
    text = notice_for(standing(0, cap("prov:openai", "day", 100, 90)), now, 80)
    assert (says in text, text.startswith("brake: ")) == (True, bool(says)), text
