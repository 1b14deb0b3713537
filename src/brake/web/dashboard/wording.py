"""How the dashboard says amounts, scopes and reasons. Money is in micro-dollars."""

import re
from datetime import tzinfo

from markupsafe import Markup

from brake.admin.balances import CapStatus
from brake.admin.runs import RunView
from brake.admin.runs_wording import what_ran
from brake.admin.times import instant_of
from brake.core.money import CENT, MICRO, cost_text, parse_usd
from brake.core.scopes import ORG, SESSION, Scope
from brake.core.windows import PERIOD_NAMES, local_time
from brake.ledger import stops
from brake.ledger.queries.history import Event

_EVENTS = {
    stops.KILL: "Killed",
    stops.RESUME: "Resumed",
    "killed": "Refused by a kill",
    "cap_exceeded": "Refused at a cap",
    "quota_reached": "Refused at a quota",
    "runaway_loop": "Refused as a loop",
    "unpriced": "Refused with no price",
}
_AMOUNT = re.compile(r"\$\d{1,9}\.\d{2,6}\b", re.ASCII)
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


def session_scope(session: str) -> str:
    return Scope(SESSION, session).text


def run_name(run: RunView) -> str:
    return f"{what_ran(run)} · {run.project}" if run.project else what_ran(run)


def state_word(run: RunView) -> str:
    return "killed" if run.state == "stopped" and run.stopped_by == "killed" else run.state


def event_name(event: Event) -> str:
    if event.reason == "killed" and event.note == stops.CUT:
        return "Cut by a kill"
    return _EVENTS.get(event.reason, event.reason)


def sentence(text: str) -> Markup:
    """Brake's words for a terminal, with their backticks as code."""
    pieces = re.split(r"`([^`]+)`", text)
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if place % 2 else piece for place, piece in enumerate(pieces)
    )


def cap_rounded(text: str) -> str:
    """Brake's words about a cap, with its amount as the page shows money. Later text is left alone."""
    return _AMOUNT.sub(lambda found: money(parse_usd(found[0]) // MICRO), text, count=1)


def clock(at: int | str, now: int, zone: tzinfo) -> str:
    then = local_time(instant_of(at) if isinstance(at, str) else at, zone)
    today = then.date() == local_time(now, zone).date()
    return f"{then:%H:%M:%S}" if today else f"{then:%b} {then.day}, {then:%H:%M}"
