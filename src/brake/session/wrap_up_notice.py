"""When an agent is to be told to wrap up, and in what words."""

from collections.abc import Iterator
from fractions import Fraction

from brake.admin.balances import CapStatus
from brake.admin.me import Me
from brake.core.money import amount_text
from brake.core.scopes import PROVIDER, SESSION, Scope

CENT_MICROS = 10_000
ADVICE = (
    "Calls stop at that limit. Start nothing new: finish the current step, leave the work at a clean "
    "point, and end with a short note of what is done and what remains."
)


def notice_for(at_start: Me, now: Me, percent: int) -> str:
    """Of the limit that is nearest, or empty while less than `percent` of each is used."""
    limits = [*_money(at_start, now), *_quota(now)]
    used, left = max(limits, default=(Fraction(0), ""))
    return f"brake: {left}. {ADVICE}" if used * 100 >= percent else ""


def _money(at_start: Me, now: Me) -> Iterator[tuple[Fraction, str]]:
    """The share is of what this session can spend, so a large cap that others have nearly used is no alarm.

    Money that is only held for running calls still counts as left.
    """
    own = Scope(SESSION, now.session_id or "").text
    spent = next((cap.spent for cap in now.scopes if (cap.scope, cap.period) == (own, "total")), 0)
    for cap in now.scopes:
        if cap.on_breach == "block" and cap.scope not in now.unused and _is_in_use(cap, at_start):
            left = max(cap.hard - cap.spent, 0)
            is_budget = (cap.scope, cap.period) == (own, "total")
            name = "this session's budget" if is_budget else f"the {cap.period} cap of {cap.scope}"
            share = Fraction(spent, spent + left) if left else Fraction(1)
            yield share, f"only {amount_text(left - left % CENT_MICROS or left)} is left of {name}"


def _is_in_use(cap: CapStatus, at_start: Me) -> bool:
    """A key is shown the caps of all providers, whether or not it calls them."""
    if Scope.of(cap.scope).kind != PROVIDER:
        return True
    before = (each.spent for each in at_start.scopes if (each.scope, each.period) == (cap.scope, cap.period))
    return cap.spent != next(before, 0)


def _quota(now: Me) -> Iterator[tuple[Fraction, str]]:
    if limit := now.quota_limit:
        window, used = limit.fullest.window, limit.fullest.used_percent
        left = f"the subscription's {window} window is {used:g}% used, and {limit.percent}% is the limit"
        yield Fraction(str(used)) / limit.percent, left
