"""What the page's forms do. Each runs an admin operation, which checks the caller, and words the result."""

from collections.abc import Callable, Mapping

from brake.admin import caps, control, kills
from brake.admin.operation import Context
from brake.admin.status import StatusQuery, status
from brake.core.errors import invalid_input
from brake.core.money import MICRO, parse_usd
from brake.core.scopes import ALL_TRAFFIC, SESSION, Scope
from brake.core.windows import PERIODS
from brake.web.dashboard.wording import cap_name, money, scope_name

Form = Mapping[str, str]


def kill(context: Context, form: Form) -> str:
    target = Scope.parse(form.get("target", ""), "target")
    if _through_control(context, target):
        control.control_kill.run(context, {"all": target == ALL_TRAFFIC, "sessionKey": target.name})
    else:
        kills.kill.run(context, {"target": target.text})
    return f"Killed {target.label}."


def resume(context: Context, form: Form) -> str:
    target = Scope.parse(form.get("target", ""), "target")
    if _through_control(context, target):
        control.control_resume.run(context, {"sessionKey": target.name})
        return f"Resumed {target.label}."
    resumed = kills.resume.run(context, {"target": target.text})
    if resumed.note:
        return resumed.note
    return f"Resumed {target.label}." if resumed.lifted else f"Nothing was left to lift on {target.label}."


def raise_cap(context: Context, form: Form) -> str:
    caps.raise_caps.authorize(context.actor)
    if not (micros := _micros(form)):
        raise invalid_input("Raise it by more than $0.")
    asked = {"scope": form.get("scope", ""), "period": form.get("period"), "byMicros": micros}
    raised = caps.raise_caps.run(context, asked)
    said = [f"Raised {cap_name(cap)} to {money(cap.hard)}." for cap in raised.items]
    said += [f"Only {money(cap.remaining)} is left under {cap_name(cap)}." for cap in raised.binding]
    return " ".join(said + [f"The kill on {scope_name(target)} still applies." for target in raised.killed])


def set_cap(context: Context, form: Form) -> str:
    caps.set_caps.authorize(context.actor)
    scope = Scope.parse(form.get("scope", "").strip())
    if (period := next((each for each in PERIODS if each == form.get("period")), None)) is None:
        raise invalid_input(f"must be one of {', '.join(PERIODS)}", "period")
    removing = form.get("amount", "").strip().lower() == "none"
    micros = None if removing else _micros(form)
    caps.store_caps(context, scope, {period: None if micros is None else micros * MICRO}, in_settings=False)
    for cap in status(context, StatusQuery([scope.text])).scopes:
        if cap.period == period and cap.hard == micros:
            return f"Set {cap_name(cap)} to {money(cap.hard)}."
        if cap.period == period:
            return f"Saved, but the server's {cap.source} keeps {cap_name(cap)} at {money(cap.hard)}."
    return f"There is now no {period} cap on {scope.label}."


def _through_control(context: Context, target: Scope) -> bool:
    """With no token, the page can do what /control allows and no more."""
    return context.actor.role == "local" and (target == ALL_TRAFFIC or target.kind == SESSION)


def _micros(form: Form) -> int:
    try:
        return parse_usd(form.get("amount", "")[:100]) // MICRO
    except ValueError as error:
        raise invalid_input(f"{error}.") from None


ACTIONS: dict[str, Callable[[Context, Form], str]] = {
    "kill": kill,
    "resume": resume,
    "raise": raise_cap,
    "cap": set_cap,
}
