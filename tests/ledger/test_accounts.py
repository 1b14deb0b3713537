"""What the ledger remembers about provider accounts."""

from brake.core.charges import AccountDefaults
from brake.ledger import accounts, rules
from brake.ledger.admission import Grant, Reprice
from brake.ledger.settlement import Settlement

ACCOUNT = -(2**63)
PRIORITY = AccountDefaults("priority")


def policy(books):
    with books.store.read() as tx:
        return rules.current(tx).policy


def show(books, defaults, account=ACCOUNT):
    books.settle(books.admit(1)[0], 1, learned=(account, defaults))


def test_an_accounts_defaults_outlast_a_change_of_caps(books):
    show(books, PRIORITY)
    books.cap("org", day=100)
    assert policy(books).account_defaults("anthropic", ACCOUNT) == PRIORITY
    assert policy(books).account_defaults("openai", ACCOUNT) == AccountDefaults()


def test_calls_are_priced_again_only_when_something_new_is_learned(books):
    verdicts = []
    for _ in range(2):
        settlement = Settlement(books.admit(1)[0], "complete", learned=(ACCOUNT, PRIORITY))
        verdicts += books.apply([settlement], [books.ask(1)]).verdicts
    assert [type(verdict) for verdict in verdicts] == [Reprice, Grant]


def test_a_call_that_was_priced_before_a_tier_was_learned_cannot_replace_it(books, store_clock):
    early, _ = books.admit(1)
    show(books, PRIORITY)
    store_clock.now += 1
    books.settle(early, 1, learned=(ACCOUNT, AccountDefaults("scale", regional=True)))
    show(books, AccountDefaults())
    assert policy(books).account_defaults("anthropic", ACCOUNT) == AccountDefaults("priority", regional=True)
    show(books, AccountDefaults("fast"))
    assert policy(books).account_defaults("anthropic", ACCOUNT) == AccountDefaults("fast", regional=True)


def test_only_so_many_accounts_are_kept(books, store_clock, monkeypatch):
    monkeypatch.setattr(accounts, "MOST_ACCOUNTS", 3)
    for account in range(5):
        store_clock.now += 1
        show(books, PRIORITY, account)
    assert books.rows("SELECT account FROM accounts ORDER BY account") == [(2,), (3,), (4,)]
