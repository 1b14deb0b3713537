"""What an alert's link asks, and what it does once a person agrees."""

from typing import NamedTuple

from brake.admin import caps, kills
from brake.admin.operation import Context
from brake.alerts import message
from brake.alerts.links import Link
from brake.core.errors import BrakeError, invalid_input
from brake.core.money import DOLLAR, MICRO, amount_text, parse_usd, usd
from brake.core.windows import SECOND
from brake.ledger.messages import resume_command
from brake.ledger.queries import outbox, used_links
from brake.ledger.queries.outbox import Alert

LARGEST_RAISE = 500 * DOLLAR


class Answer(NamedTuple):
    """What the person who opened the link is told."""

    heading: str
    text: str
    button: message.Action | None = None
    dollars: int | None = None
    """The raise that is offered."""


def question(context: Context, link: Link) -> Answer:
    alert = _alert_of(context, link)
    text, button = f"{alert.title}. {alert.text}", _action(link, alert)
    if link.action == "raise":
        heading = f"Raise the {alert.data['period']} cap on {alert.data['scope']}?"
        return Answer(heading, text, button, message.raise_dollars(alert))
    target = alert.data["target"]
    return Answer(f"Kill {target}?" if link.action == "kill" else f"Let {target} go on?", text, button)


def use(context: Context, link: Link, typed_amount: str) -> Answer:
    """The link is spent before it acts, so that no race or crash lets it act twice."""
    alert = _alert_of(context, link)
    amount = _amount(alert, typed_amount) if link.action == "raise" else 0
    with context.store.write() as tx:
        if not used_links.add(tx, link.id):
            raise _used(link, alert)
    if link.action == "raise":
        return _raise(context, alert, amount)
    target = alert.data["target"]
    if link.action == "kill":
        kills.switch_on(context, kills.Target(target, "loop alert"))
        return Answer(f"Killed {target}.", f"Lift it with: {resume_command(target)}")
    if kills.reset_circuit(context, target):
        return Answer(f"Reset the circuit of {target}.", "It is no longer paused. Any kill stays in force.")
    return Answer(f"{target} was no longer paused.", "Any kill stays in force.")


def _alert_of(context: Context, link: Link) -> Alert:
    """Raises unless the link can still be used."""
    with context.store.read() as tx:
        alert = outbox.alert(tx, link.alert_id)
        if alert is None or link.expires_sec * SECOND <= tx.now:
            raise BrakeError("conflict", "This link has expired.", status=410, advice=_instead(link, alert))
        if used_links.has(tx, link.id):
            raise _used(link, alert)
    return alert


def _raise(context: Context, alert: Alert, amount: int) -> Answer:
    scope, period = alert.data["scope"], alert.data["period"]
    raised = caps.raise_caps(context, caps.TopUp(scope, amount // MICRO, period))
    notes = [
        f"It is now {amount_text(cap.hard)}, with {amount_text(cap.remaining)} left." for cap in raised.items
    ]
    notes += [
        f"The {cap.period} cap on {cap.scope} has only {amount_text(cap.remaining)} left."
        for cap in raised.binding
    ]
    notes += [f"{target} is still killed." for target in raised.killed]
    return Answer(f"Raised the {period} cap on {scope} by {usd(amount)}.", " ".join(notes))


def _amount(alert: Alert, typed: str) -> int:
    suggested = message.raise_dollars(alert) * DOLLAR
    try:
        amount = parse_usd(typed) if typed.strip() else suggested
    except ValueError as error:
        raise invalid_input(str(error)[:200], "amount") from None
    if not MICRO <= amount <= max(LARGEST_RAISE, suggested):
        raise invalid_input(f"must be above $0, and a link raises by at most {usd(LARGEST_RAISE)}", "amount")
    return amount


def _action(link: Link, alert: Alert) -> message.Action:
    return next(action for action in message.actions(alert) if action.action == link.action)


def _instead(link: Link, alert: Alert | None) -> str:
    return f"This command does the same: {_action(link, alert).command}" if alert else ""


def _used(link: Link, alert: Alert) -> BrakeError:
    return BrakeError("conflict", "This link has already been used.", advice=_instead(link, alert))
