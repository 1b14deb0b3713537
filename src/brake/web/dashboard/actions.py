"""What the page's forms do. Each checks the caller as its admin operation does, and words the result."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from brake.admin import caps, control, kills, tokens
from brake.admin.balances import CapStatus, cap_statuses
from brake.admin.operation import Context
from brake.admin.targets import ending, scopes_over, unused_note
from brake.core.errors import BrakeError, invalid_input
from brake.core.money import MICRO, parse_usd
from brake.core.scopes import ALL_TRAFFIC, SESSION, Scope
from brake.core.text import capitalized
from brake.core.windows import PERIOD_NAMES, PERIODS, Period
from brake.ledger import rules
from brake.ledger.store import Tx
from brake.web.dashboard.wording import cap_name, money, scope_name

Form = Mapping[str, str]


class Done(Struct, omit_defaults=True):
    message: str
    warning: str = ""
    """Why it may not have the effect that the person expects."""


def kill(context: Context, form: Form) -> Done:
    target = Scope.parse(form.get("target", ""), "target")
    warnings = []
    if _through_control(context, target):
        control.control_kill.run(context, {"all": target == ALL_TRAFFIC, "sessionKey": target.name})
    else:
        warnings = kills.kill.run(context, {"target": target.text}).warnings
    return Done(f"Killed {target.label}.", " ".join(warnings))


def resume(context: Context, form: Form) -> Done:
    target = Scope.parse(form.get("target", ""), "target")
    (control.control_resume if _through_control(context, target) else kills.resume).authorize(context.actor)
    resumed = kills.switch_off(context, target.text)
    with context.store.read() as tx:
        if ended := ending(tx, target):
            raise BrakeError("conflict", f"{ended}, so there is nothing to resume.")
        killed = [scope.text for scope in scopes_over(tx, target) if scope.text in resumed.killed]
    warning = " ".join(_still_killed(killed)) or resumed.note or ""
    if not resumed.lifted:
        return Done(f"Nothing was left to lift on {target.label}.", warning)
    return Done(f"Lifted the stop on {target.label}." if warning else f"Resumed {target.label}.", warning)


def raise_cap(context: Context, form: Form) -> Done:
    caps.raise_caps.authorize(context.actor)
    if not (micros := _micros(form)):
        raise invalid_input("Raise it by more than $0.")
    scope = Scope.parse(form.get("scope", ""))
    asked = caps.TopUp(scope.text, micros, _period(form) if "period" in form else None)
    with context.change("cap.raise", scope.text, asked) as tx:
        # A form names the cap as it showed it, and a raise changes that. So no form can act twice.
        if "seen" in form and (cap := _cap(tx, scope, _period(form))) and form["seen"] != _as_seen(cap):
            now = f"{capitalized(cap_name(cap))} has already changed, and is now {money(cap.hard)}."
            raise BrakeError("conflict", f"{now} Nothing more was added.")
        raised = caps.top_up(tx, asked)
    said = [f"Raised {cap_name(cap)} to {money(cap.hard)}." for cap in raised.items]
    said += [f"Only {money(cap.remaining)} is left under {cap_name(cap)}." for cap in raised.binding]
    return Done(" ".join(said), " ".join(_still_killed(raised.killed)))


def set_cap(context: Context, form: Form) -> Done:
    caps.set_caps.authorize(context.actor)
    scope, period = Scope.parse(form.get("scope", "").strip()), _period(form)
    micros = None if form.get("amount", "").strip().lower() == "none" else _micros(form)
    with context.store.read() as tx:
        before = _cap(tx, scope, period)
    if micros is None and before is None:
        raise BrakeError("conflict", f"There is no {PERIOD_NAMES[period]} cap on {scope.label} to remove.")
    caps.store_caps(context, scope, {period: None if micros is None else micros * MICRO}, in_settings=False)
    with context.store.read() as tx:
        cap, warning = _cap(tx, scope, period), unused_note(tx, scope)
    if cap is None:
        return Done(f"There is now no {PERIOD_NAMES[period]} cap on {scope.label}.")
    if cap.hard != micros:
        kept = f"But {cap_name(cap)} is {money(cap.hard)}, from the server's {cap.source}."
        return Done("Saved.", kept)
    return Done(f"Set {cap_name(cap)} to {money(cap.hard)}.", warning)


def sign_out(context: Context, form: Form) -> Done:
    if tokens.end_sign_in(context):
        return Done("Signed out, and the token is revoked.")
    return Done("Signed out. The token that you pasted works elsewhere until `brake tokens revoke`.")


def _through_control(context: Context, target: Scope) -> bool:
    """With no token, the page can do what /control allows and no more."""
    return context.actor.role == "local" and (target == ALL_TRAFFIC or target.kind == SESSION)


def _cap(tx: Tx, scope: Scope, period: Period) -> CapStatus | None:
    return next((cap for cap in cap_statuses(tx, rules.current(tx), [scope]) if cap.period == period), None)


def _as_seen(cap: CapStatus) -> str:
    """As `top_up` in forms.html writes it."""
    return f"{cap.hard} {cap.resets_at or ''}"


def _still_killed(targets: list[str]) -> list[str]:
    return [f"The kill on {scope_name(target)} still applies." for target in targets]


def _period(form: Form) -> Period:
    if (period := next((each for each in PERIODS if each == form.get("period")), None)) is None:
        raise invalid_input(f"must be one of {', '.join(PERIODS)}", "period")
    return period


def _micros(form: Form) -> int:
    try:
        return parse_usd(form.get("amount", "")[:100]) // MICRO
    except ValueError as error:
        raise invalid_input(f"{error}.") from None


ACTIONS: dict[str, Callable[[Context, Form], Done]] = {
    "kill": kill,
    "resume": resume,
    "raise": raise_cap,
    "cap": set_cap,
    "sign-out": sign_out,
}
