"""Subscriptions' windows, as `status` and the dashboard show them."""

from brake.admin.operation import Output
from brake.core.windows import iso
from brake.ledger import quotas
from brake.ledger.keys import Key
from brake.ledger.store import Tx


class QuotaStatus(Output):
    provider: str
    window: str
    used_percent: int | float
    resets_at: str
    seen_at: str
    """When the call was sent whose reply said so. The account may have been used elsewhere since."""


class QuotaLimit(Output):
    percent: int
    """The session's `--quota`."""
    fullest: QuotaStatus
    """Of the windows of the subscriptions that its own calls have used."""


def quota_limit(tx: Tx, key: Key) -> QuotaLimit | None:
    own = quotas.current(tx, quotas.accounts_of(tx, key.id)) if key.quota_percent else []
    fullest = max(own, key=lambda each: each.reading.used_basis_points, default=None)
    return QuotaLimit(key.quota_percent, _status(fullest)) if fullest else None


def quota_statuses(tx: Tx, key: Key | None = None) -> list[QuotaStatus]:
    """A server has many people's subscriptions, so a key there sees only those that its calls have used."""
    accounts = quotas.accounts_of(tx, key.id) if key and not key.owner else None
    return [_status(each) for each in quotas.current(tx, accounts)]


def _status(quota: quotas.Quota) -> QuotaStatus:
    reading = quota.reading
    used = quotas.percent(reading.used_basis_points)
    return QuotaStatus(quota.provider, reading.window, used, iso(reading.resets_at), iso(quota.seen_at))
