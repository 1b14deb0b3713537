"""What an alert's link does once a person agrees.

Looking, acting and spending the link are one transaction. So no race lets it act twice, or on a state
other than the one that it reports.
"""

from typing import NamedTuple

from msgspec.structs import replace

from brake.admin import caps, kills
from brake.admin.alerted import subject_of
from brake.admin.link_pages import LARGEST_RAISE, Offer, Page, balance_of, cap_name, figures, page_for
from brake.admin.operation import Context, audit
from brake.alerts.links import Link
from brake.alerts.message import scope_of
from brake.core.errors import BrakeError
from brake.core.money import MICRO, amount_text, cost_text, parse_usd, usd
from brake.core.scopes import Scope
from brake.core.text import printable
from brake.core.windows import PERIOD_NAMES
from brake.ledger import names, rules
from brake.ledger.messages import resume_command
from brake.ledger.queries import outbox, used_links
from brake.ledger.queries.outbox import Alert
from brake.ledger.store import Tx


class Form(NamedTuple):
    amount: str | None
    """None takes the one that is offered."""
    seen: str
    """As in `Offer`. Empty stands for the cap that the alert showed."""


def question(context: Context, link: Link) -> Page:
    with context.store.read() as tx:
        return page_for(tx, link, _alert(tx, link))


def use(context: Context, link: Link, form: Form) -> Page:
    """Anything but a change has an error's status, and leaves the link unspent."""
    with context.store.write() as tx:
        alert = _alert(tx, link)
        asked = page_for(tx, link, alert)
        if not asked.button:
            return replace(asked, status=409) if asked.status == 200 else asked
        if offer := asked.offer:
            if form.seen != offer.seen and (form.seen or offer.changed):
                problem = "Nothing was raised, because the cap has changed. These are its figures now."
                return replace(asked, status=409, problem=problem)
            try:
                amount = _amount(form.amount, offer)
            except ValueError as error:
                typed = printable(form.amount or "", 40)
                return replace(asked, status=400, problem=f"Nothing was raised: {error}.", typed=typed)
            done = _raise(tx, context, alert, amount)
        else:
            done = (_kill if link.action == "kill" else _reset)(tx, context, scope_of(alert))
        used_links.add(tx, link.id, f"{done.heading}.")
        return replace(done, subject=subject_of(tx, alert))


def _alert(tx: Tx, link: Link) -> Alert:
    if (alert := outbox.alert(tx, link.alert_id)) is None:
        raise BrakeError(
            "conflict", "This link has expired", status=410, advice="Its alert is no longer kept."
        )
    return alert


def _amount(typed: str | None, offer: Offer) -> int:
    if typed is None:
        return offer.amount
    if len(typed) > 40 or not typed.strip():
        raise ValueError("type a dollar amount such as 5 or 0.50")
    amount = parse_usd(typed)
    if not MICRO <= amount <= LARGEST_RAISE:
        raise ValueError(f"a link raises by more than $0, and by at most {usd(LARGEST_RAISE)}")
    return amount


def _raise(tx: Tx, context: Context, alert: Alert, amount: int) -> Page:
    asked = caps.TopUp(alert.data["scope"], amount // MICRO, alert.data["period"])
    raised = caps.top_up(tx, asked)
    audit(tx, context.actor, "cap.raise", asked.scope, asked)
    (cap,), now = raised.items, rules.current(tx)
    notes = [f"It is now {amount_text(cap.hard)}."]
    if cap.remaining < (needed := alert.data.get("needed", 0)):
        notes.append(f"That may not be enough: the refused call needed up to {cost_text(needed)}.")
    notes += [
        f"The {PERIOD_NAMES[other.period]} cap on {names.of(tx, Scope.of(other.scope))} "
        f"has only {cost_text(other.remaining)} left."
        for other in raised.binding
    ]
    notes += [f"The kill switch is still on for {names.of(tx, Scope.of(each))}." for each in raised.killed]
    balance = balance_of(tx, now, alert)
    heading = f"Raised {cap_name(tx, alert)} by {usd(amount)}"
    return Page(heading, " ".join(notes), figures=figures(tx, now, balance) if balance else {})


def _kill(tx: Tx, context: Context, target: Scope) -> Page:
    kills.put_kill(tx, context, target, "loop alert")
    return Page(f"Killed {names.of(tx, target)}", "Lift the kill with:", command=resume_command(target.text))


def _reset(tx: Tx, context: Context, target: Scope) -> Page:
    kills.end_loop_pause(tx, context, target)
    return Page(f"Ended the loop pause of {names.of(tx, target)}", "Any kill stays in force.")
