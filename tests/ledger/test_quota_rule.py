"""Quotas in the ledger, on both stores."""

from brake.admin.quotas import quota_statuses
from brake.core.windows import DAY, HOUR, iso
from brake.ledger.admission import Grant
from brake.ledger.quota_rule import QuotaRule
from brake.ledger.quotas import Reading
from tests.ledger.books import ANYONE


def show(books, clock, account, payer=ANYONE, **windows):
    """A call's reply shows these windows, each as a percentage and when it resets."""
    clock.now += 1
    readings = tuple(Reading(account, name, round(used * 100), at) for name, (used, at) in windows.items())
    books.settle(books.admit(1, payer)[0], 1, quota_readings=readings, covered=True)


def test_a_full_window_stops_that_account_under_a_quota_until_it_resets(books, store_clock):
    soon, later = store_clock.now + HOUR, store_clock.now + DAY
    careful = books.session("careful", quota_percent=80).payer("anthropic")
    show(books, store_clock, 7, short=(79.99, soon), long=(10, later))
    assert books.spend(1, careful, subscriber=7) == "ok"
    show(books, store_clock, 7, short=(95, soon), long=(80, later))
    refusal = books.admit(1, careful, subscriber=7)[1]
    assert (refusal.kind, refusal.status, refusal.exit_code) == ("quota_reached", 402, 3)
    assert refusal.fields == {
        "provider": "anthropic",
        "window": "long",
        "usedPercent": 80,
        "resetsAt": iso(later),
    }

    others = [(careful, None), (careful, 8), (books.session("plain").payer("anthropic"), 7)]
    assert [books.spend(1, payer, subscriber=account) for payer, account in others] == ["ok"] * 3
    assert type(books.admit(0, careful, subscriber=7, free=True)[1]) is Grant
    store_clock.now = later - 1
    assert books.spend(1, careful, subscriber=7) == "quota_reached"
    store_clock.now = later
    assert books.spend(1, careful, subscriber=7) == "ok"
    assert books.problems() == []


def test_a_child_has_its_parents_quota_and_its_own_frees_no_cap_of_theirs(books):
    def rule(name, parents, own):
        child = books.session(f"{name}-child", books.session(name, quota_percent=parents), quota_percent=own)
        return books.admit(1, child.payer("anthropic"), subscriber=7)[1].quota

    assert rule("a", 50, 90) == rule("b", 90, 50) == QuotaRule(50, frees_caps=True)
    assert rule("c", 0, 50) == QuotaRule(50, frees_caps=False)
    assert rule("d", 0, 0) is None


def test_each_threshold_is_told_once_a_window_even_if_the_login_is_renewed(books, store_clock):
    soon, later = store_clock.now + HOUR, store_clock.now + DAY
    for account, used in ((7, 49), (7, 50), (7, 60), (7, 40), (7, 55), (8, 60), (8, 97), (8, 98)):
        show(books, store_clock, account, short=(used, soon), long=(10, later))
    show(books, store_clock, 9, short=(81, soon), long=(10, later + HOUR))  # Somebody else's.
    with books.store.read() as tx:
        shown = [(each.window, each.used_percent) for each in quota_statuses(tx)]
    assert shown == [("long", 10), ("short", 98), ("long", 10), ("short", 81)]
    store_clock.now = soon
    show(books, store_clock, 8, short=(52.5, soon + HOUR), long=(10, later))
    told = [(each.data["percent"], each.data["usedPercent"]) for each in books.notices]
    assert told == [(50, 50), (95, 97), (80, 81), (50, 52.5)]
    assert books.notices[-1].title == "The anthropic subscription has used 50% of its short window"


def test_a_key_on_a_server_sees_only_the_accounts_that_it_used(books, store_clock):
    mine, theirs = books.session("mine"), books.session("theirs")
    child = books.session("child", mine)
    show(books, store_clock, 7, child.payer("anthropic"), short=(11, store_clock.now + HOUR))
    show(books, store_clock, 8, theirs.payer("anthropic"), short=(22, store_clock.now + DAY))
    with books.store.read() as tx:
        seen = [
            [each.used_percent for each in quota_statuses(tx, key)] for key in (mine, child, theirs, None)
        ]
    assert seen == [[11], [11], [22], [11, 22]]
