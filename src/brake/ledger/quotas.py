"""How full each window of a subscription is, as its provider's replies last said."""

from collections.abc import Sequence

from msgspec import Struct

from brake.core.windows import DAY, FOREVER
from brake.ledger import bounds, sql
from brake.ledger.store import Tx

WINDOWS_PER_REPLY = 8
KEPT_ROWS = 1_000
_KEPT_UNSEEN = 40 * DAY
_FULLEST = 1_000_000


class Reading(Struct, frozen=True, gc=False):
    """One window, in one reply."""

    account: int
    window: str
    used_basis_points: int
    """10,000 is full. A window can be overdrawn."""
    resets_at: int


class Quota(Struct, frozen=True):
    provider: str
    reading: Reading
    seen_at: int


_COLUMNS = ("provider", "account", "window_name", "used_basis_points", "resets_at", "seen_at")
# Replies end in any order, so the call that was sent last has the newest figures.
_RECORD = f"""{sql.insert("quotas", _COLUMNS)} ON CONFLICT (provider, account, window_name) DO UPDATE
    SET used_basis_points = excluded.used_basis_points, resets_at = excluded.resets_at,
        seen_at = excluded.seen_at
    WHERE excluded.seen_at > quotas.seen_at
        OR (excluded.seen_at = quotas.seen_at AND excluded.used_basis_points > quotas.used_basis_points)"""


def record(tx: Tx, provider: str, readings: Sequence[Reading], seen_at: int) -> None:
    """`seen_at` is when the call was sent, as the figures come at the start of its reply."""
    rows = [
        (
            provider,
            bounds.digest(each.account),
            bounds.text(each.window),
            bounds.number(each.used_basis_points, _FULLEST),
            bounds.number(each.resets_at, FOREVER),
            seen_at,
        )
        for each in readings[:WINDOWS_PER_REPLY]
    ]
    tx.many(_RECORD, rows)


def current(tx: Tx) -> list[Quota]:
    """The windows that have not reset yet."""
    query = f"SELECT {', '.join(_COLUMNS)} FROM quotas WHERE resets_at > ? ORDER BY 1, 2, 3"
    return [Quota(row[0], Reading(*row[1:5]), row[5]) for row in tx.rows(query, (tx.now,))]


def prune(tx: Tx) -> None:
    tx.run("DELETE FROM quotas WHERE seen_at < ?", (tx.now - _KEPT_UNSEEN,))
    first_too_many = "SELECT seen_at FROM quotas ORDER BY seen_at DESC LIMIT 1 OFFSET ?"
    tx.run(f"DELETE FROM quotas WHERE seen_at <= ({first_too_many})", (KEPT_ROWS,))
