"""How full each window of a subscription is, as its provider's replies last said."""

from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from brake.core.windows import DAY, MINUTE, iso, rough_duration
from brake.ledger import bounds, sql
from brake.ledger.notices import Notice
from brake.ledger.store import Query, Tx

WINDOWS_PER_REPLY = 8
KEPT_ROWS = 1_000
_ACCOUNTS_PER_KEY = 16
_KEPT_UNSEEN = 40 * DAY
_FULLEST = 1_000_000
_LATEST_RESET = 10**13  # It can still be written as a date.


class Reading(Struct, frozen=True, gc=False):
    """One window, in one reply."""

    account: int
    window: str
    used_basis_points: int
    """10,000 is full. A window can be overdrawn."""
    resets_at: int

    def has_reached(self, percent: int) -> bool:
        return self.used_basis_points >= percent * 100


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


def percent(basis_points: int) -> float:
    """For people and JSON, in which a whole number has no decimals."""
    return basis_points / 100 if basis_points % 100 else basis_points // 100


def record(tx: Tx, provider: str, readings: Sequence[Reading], seen_at: int) -> None:
    """`seen_at` is when the call was sent, as the figures come at the start of its reply."""
    rows = [(provider, *astuple(_bounded(each)), seen_at) for each in readings[:WINDOWS_PER_REPLY]]
    tx.many(_RECORD, rows)


def account_query(provider: str, account: int) -> Query:
    query = f"SELECT {', '.join(_COLUMNS[1:5])} FROM quotas WHERE provider = ? AND account = ?"
    return query, (provider, bounds.digest(account))


def of_account(tx: Tx, provider: str, account: int) -> list[Reading]:
    """Its windows that have not reset yet."""
    readings = (Reading(*row) for row in tx.rows(*account_query(provider, account)))
    return [each for each in readings if each.resets_at > tx.now]


def key_query(key_id: str) -> Query:
    return "SELECT quota_accounts FROM keys WHERE id = ?", (key_id,)


def accounts_of(tx: Tx, key_id: str) -> list[int]:
    """Those whose windows were shown to a key's calls, or to those of its sessions. The oldest is first."""
    return [int(each) for row in tx.rows(*key_query(key_id)) for each in row[0].split()]


def note_account(tx: Tx, key_id: str, account: int) -> None:
    known, account = accounts_of(tx, key_id), bounds.digest(account)
    if account not in known:
        kept = " ".join(map(str, [*known, account][-_ACCOUNTS_PER_KEY:]))
        tx.run("UPDATE keys SET quota_accounts = ? WHERE id = ?", (kept, key_id))


def current(tx: Tx, accounts: Collection[int] | None = None) -> list[Quota]:
    """The windows that have not reset yet, less those that a renewed login has shown again.

    A token that names no holder is a new account each time that it is renewed. Accounts whose longest
    windows reset at the same moment are taken for one here, where a newer figure is no lower.
    """
    query = f"SELECT {', '.join(_COLUMNS)} FROM quotas WHERE resets_at > ? ORDER BY 1, 2, 3"
    found = [Quota(row[0], Reading(*row[1:5]), row[5]) for row in tx.rows(query, (tx.now,))]
    found = [each for each in found if accounts is None or each.reading.account in accounts]
    by_reset = sorted(found, key=lambda each: each.reading.resets_at)
    last_reset = {each.reading.account: each.reading.resets_at for each in by_reset}
    fullest: dict[tuple[object, ...], int] = {}
    shown = set()
    for each in sorted(found, key=lambda each: -each.seen_at):
        reading = each.reading
        alike = (each.provider, last_reset[reading.account], reading.window, reading.resets_at)
        if reading.used_basis_points > fullest.get(alike, -1):
            fullest[alike] = reading.used_basis_points
            shown.add(each)
    return [each for each in found if each in shown]


def alerts(tx: Tx, provider: str, readings: Sequence[Reading], thresholds: Sequence[int]) -> list[Notice]:
    """For the highest threshold that each window newly passes. Call it before `record`."""
    readings = [_bounded(each) for each in readings[:WINDOWS_PER_REPLY]]
    if not any(each.has_reached(threshold) for each in readings for threshold in thresholds):
        return []
    before = {each.window: each for each in of_account(tx, provider, readings[0].account)}
    # As in `current`, the last reset stands for the account, so that a renewed login is not told again.
    last_reset = max(each.resets_at for each in readings)
    found = []
    for reading in readings:
        highest = max(filter(reading.has_reached, thresholds), default=0)
        if highest and not (reading.window in before and before[reading.window].has_reached(highest)):
            found.append(_alert(tx.now, provider, reading, highest, last_reset))
    return found


def _alert(now: int, provider: str, reading: Reading, threshold: int, last_reset: int) -> Notice:
    used, window, resets_at = percent(reading.used_basis_points), reading.window, reading.resets_at
    return Notice(
        "quota",
        f"The {provider} subscription has used {threshold}% of its {window} window",
        f"It is {used:g}% used, and resets in {rough_duration(resets_at - now)}, at {iso(resets_at)[:16]}Z.",
        {"provider": provider, "window": window, "percent": threshold}
        | {"usedPercent": used, "resetsAt": iso(resets_at)},
        f"quota {provider} {window} {resets_at // MINUTE} {last_reset // MINUTE} {threshold}",
    )


def _bounded(reading: Reading) -> Reading:
    return Reading(
        bounds.digest(reading.account),
        bounds.text(reading.window),
        bounds.number(reading.used_basis_points, _FULLEST),
        bounds.number(reading.resets_at, _LATEST_RESET),
    )


def prune(tx: Tx) -> None:
    tx.run("DELETE FROM quotas WHERE seen_at < ?", (tx.now - _KEPT_UNSEEN,))
    first_too_many = "SELECT seen_at FROM quotas ORDER BY seen_at DESC LIMIT 1 OFFSET ?"
    tx.run(f"DELETE FROM quotas WHERE seen_at <= ({first_too_many})", (KEPT_ROWS,))
