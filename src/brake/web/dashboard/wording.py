"""How the dashboard says amounts, scopes and reasons. Money is in micro-dollars."""

from brake.admin.status import CapStatus
from brake.core.money import CENT, MICRO, cost_text
from brake.core.scopes import ORG, Scope
from brake.core.windows import PERIOD_NAMES

STOP_REASONS = {
    "manual": "Killed",
    "killed": "Refused by a kill",
    "cap_exceeded": "Refused at a cap",
    "quota_reached": "Refused at a quota",
    "runaway_loop": "Refused as a loop",
    "unpriced": "Refused with no price",
}
_CENT = CENT // MICRO


def money(micros: int) -> str:
    """To the nearest cent, or to four places below ten cents, where cents would say too little."""
    if micros < 10 * _CENT and micros % _CENT:
        return cost_text(micros)
    dollars, cents = divmod((micros + _CENT // 2) // _CENT, 100)
    return f"${dollars:,}.{cents:02}"


def money_left(micros: int) -> str:
    """Never more than there is."""
    return money(micros - micros % (_CENT if micros >= 10 * _CENT else _CENT // 100))


def scope_name(scope: str) -> str:
    return Scope.of(scope).label


def cap_name(cap: CapStatus) -> str:
    whose = "" if cap.scope == ORG else f" of {scope_name(cap.scope)}"
    return f"the {PERIOD_NAMES[cap.period]} cap{whose}"
