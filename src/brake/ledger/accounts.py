"""What replies have shown about provider accounts, so that every process holds enough for their calls."""

from msgspec import Struct

from brake.core.charges import AccountDefaults
from brake.ledger.store import Query, Tx

MOST_ACCOUNTS = 2_000
QUERY: Query = ("SELECT provider, account, tier, regional FROM accounts", ())

Account = tuple[str, int]
"""A provider's id, and a digest of the credential."""


class Learned(Struct, frozen=True, gc=False):
    account: Account
    defaults: AccountDefaults
    admitted_at: int
    """Of the call whose reply showed it."""


def load(tx: Tx) -> dict[Account, AccountDefaults]:
    rows = tx.rows(*QUERY)
    return {(row[0], row[1]): AccountDefaults(row[2], bool(row[3])) for row in rows}


def is_news(known: AccountDefaults, shown: AccountDefaults) -> bool:
    return shown.tier not in ("", known.tier) or shown.regional > known.regional


def learn(tx: Tx, learned: Learned) -> bool:
    """Merges what one reply showed, and returns whether that changed anything.

    The ledger knows no prices. A meter reports the dearer of the tier that its call was priced at and the
    tier that it saw, so only a call that was priced at the stored tier may replace it.
    """
    query = "SELECT tier, regional, tier_since FROM accounts WHERE provider = ? AND account = ?"
    rows = tx.rows(query, learned.account)
    stored = tier, regional, tier_since = rows[0] if rows else ("", 0, 0)
    shown = learned.defaults
    if shown.tier not in ("", tier) and (not tier or learned.admitted_at > tier_since):
        tier, tier_since = shown.tier, tx.now
    merged = (tier, int(regional or shown.regional), tier_since)
    if merged == stored:
        return False
    if not rows:
        _make_room(tx)
    tx.run(
        "INSERT INTO accounts (provider, account, tier, regional, tier_since, changed_at) "
        "VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (provider, account) DO UPDATE SET tier = excluded.tier, "
        "regional = excluded.regional, tier_since = excluded.tier_since, changed_at = excluded.changed_at",
        (*learned.account, *merged, tx.now),
    )
    return True


def _make_room(tx: Tx) -> None:
    """Forgets the accounts that were learned longest ago. One that is still in use is learned again."""
    tx.run(
        "DELETE FROM accounts WHERE (provider, account) IN "
        "(SELECT provider, account FROM accounts ORDER BY changed_at DESC LIMIT ? OFFSET ?)",
        (MOST_ACCOUNTS, MOST_ACCOUNTS - 1),
    )
