"""What `--quota` does with the windows in `quotas`: it refuses calls, and lets a plan pay for the others."""

from msgspec import Struct

from brake.core.errors import BrakeError
from brake.core.scopes import Payer
from brake.ledger import messages, quotas
from brake.ledger.rules import Rules
from brake.ledger.store import Tx


class QuotaRule(Struct, frozen=True, gc=False):
    percent: int
    """The lowest of the payer's session and the sessions around it."""
    frees_caps: bool
    """Every one of them has a quota. A child's own must not loosen the dollar caps around it."""


def of(tx: Tx, rules: Rules, payer: Payer) -> QuotaRule | None:
    percents = [key.quota_percent for key in rules.session_keys(tx, payer)]
    return QuotaRule(min(filter(None, percents)), all(percents)) if any(percents) else None


def refusal(tx: Tx, rule: QuotaRule, provider: str, account: int) -> BrakeError | None:
    """Of several windows that are too full, it names the one that resets last."""
    full = [each for each in quotas.of_account(tx, provider, account) if each.has_reached(rule.percent)]
    if not full:
        return None
    last = max(full, key=lambda each: each.resets_at)
    used = quotas.percent(last.used_basis_points)
    return messages.quota_reached(provider, last.window, used, last.resets_at, rule.percent)
