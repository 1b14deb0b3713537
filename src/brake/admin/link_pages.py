"""What an alert's link shows: how things stand now, and a button only where it would change something."""

from msgspec import Struct

from brake.admin.alerted import moment, subject_of
from brake.admin.balances import balances
from brake.alerts import message
from brake.alerts.links import Link
from brake.alerts.message import Subject
from brake.core.money import DOLLAR, MICRO, cost_text, micros_down, usd, usd_cost
from brake.core.scopes import Scope
from brake.core.text import capitalized, command
from brake.core.windows import FOREVER, PERIOD_NAMES, SECOND
from brake.ledger import names, rules
from brake.ledger.counters import CapBalance
from brake.ledger.messages import offered_raise, raise_command, reset_command
from brake.ledger.queries import used_links
from brake.ledger.queries.outbox import Alert
from brake.ledger.rules import Rules
from brake.ledger.store import Tx

LARGEST_RAISE = 500 * DOLLAR


class Offer(Struct):
    """A raise, as the form shows it."""

    amount: int
    limit: int
    """The cap before it."""
    seen: str
    """The form sends this back, so that no one raises a cap that has changed since they looked."""
    changed: bool
    """The cap is not what the alert said."""


class Page(Struct):
    heading: str
    text: str = ""
    status: int = 200
    subject: Subject | None = None
    figures: dict[str, str] = {}
    command: str = ""
    """To follow `text`. With a button, it does the same and is not shown."""
    button: str = ""
    offer: Offer | None = None
    problem: str = ""
    """Why the form is shown again."""
    typed: str = ""


def page_for(tx: Tx, link: Link, alert: Alert) -> Page:
    now, subject = rules.current(tx), subject_of(tx, alert)
    target = message.scope_of(alert)
    key = names.key_of(tx, target)
    if use := used_links.find(tx, link.id):
        page = _used(link, target, use.outcome or "This link was used.", moment(tx, now, use.at))
    elif key and now.dead_key(tx, key.payer()):
        state = "has ended" if key.session else "no longer works"
        page = Page(f"{capitalized(names.of(tx, target))} {state}", "There is nothing to change.")
    else:
        page = _ASK[link.action](tx, now, alert, target)
        if link.expires_sec * SECOND <= tx.now and not (subject and subject.is_live_run):
            page = _expired(page)
    page.subject = subject
    return page


def balance_of(tx: Tx, now: Rules, alert: Alert) -> CapBalance | None:
    found = balances(tx, now, [Scope.of(alert.data["scope"])])
    return next((each for each in found if each.cap.period == alert.data["period"]), None)


def cap_name(tx: Tx, alert: Alert) -> str:
    return f"the {PERIOD_NAMES[alert.data['period']]} cap on {names.of(tx, Scope.of(alert.data['scope']))}"


def figures(tx: Tx, now: Rules, balance: CapBalance) -> dict[str, str]:
    counter = balance.counter
    found = {"Cap": usd(balance.limit), "Spent": usd_cost(counter.spent)}
    if counter.held:
        found["Held for calls"] = usd_cost(counter.held)
    found["Left"] = usd_cost(max(0, balance.free))
    return found if counter.ends == FOREVER else found | {"Resets": moment(tx, now, counter.ends)}


def _ask_raise(tx: Tx, now: Rules, alert: Alert, target: Scope) -> Page:
    name = cap_name(tx, alert)
    if (balance := balance_of(tx, now, alert)) is None:
        return Page(f"{capitalized(name)} was removed", "There is nothing to raise.")
    limit, counter, then = balance.limit, balance.counter, alert.data["cap"] * MICRO
    shortfall = counter.spent + alert.data.get("needed", 0) * MICRO - limit
    if counter.starts > alert.at:
        heading, text = f"{capitalized(name)} has reset", "The alert was about an earlier window."
    elif micros_down(limit) != alert.data["cap"]:
        change = "has already been raised" if limit > then else "has been lowered"
        heading, text = f"{capitalized(name)} {change}", f"It was {usd(then)} at the time of the alert."
    else:
        heading, text = f"Raise {name}?", ""
    amount = min(offered_raise(limit, shortfall), LARGEST_RAISE)
    offer = Offer(amount, limit, f"{limit}-{counter.starts}", changed=bool(text))
    command = raise_command(target.text, balance.cap.period, shortfall, limit)
    shown = figures(tx, now, balance)
    if shortfall > 0 and "needed" in alert.data:
        shown["Next call"] = f"up to {cost_text(alert.data['needed'])}"
    return Page(heading, text, figures=shown, button="Raise", offer=offer, command=command)


def _ask_kill(tx: Tx, now: Rules, alert: Alert, target: Scope) -> Page:
    name = names.of(tx, target)
    key = names.key_of(tx, target)
    if target in now.kills or (key and key.session_scope in now.kills):
        return Page(f"{capitalized(name)} is already killed", "There is nothing to change.")
    text = "Its running calls are aborted, and new ones are refused until the kill is lifted."
    return Page(
        f"Kill {name}?",
        text,
        figures=_loop(tx, now, alert),
        button="Kill",
        command=command("kill", target.text),
    )


def _ask_reset(tx: Tx, now: Rules, alert: Alert, target: Scope) -> Page:
    name = names.of(tx, target)
    if (ends := now.circuits.get(target, 0)) <= tx.now:
        return Page(f"The loop pause of {name} is over", "There is nothing to reset.")
    shown = _loop(tx, now, alert) | {"Pause ends": moment(tx, now, ends)}
    text = "This ends its loop pause now. It lifts no kill."
    return Page(
        f"Let {name} go on?", text, figures=shown, button="Reset circuit", command=reset_command(target.text)
    )


def _loop(tx: Tx, now: Rules, alert: Alert) -> dict[str, str]:
    return {"Alert": alert.text, "Sent": moment(tx, now, alert.at)}


def _used(link: Link, target: Scope, outcome: str, when: str) -> Page:
    page = Page("Already done", f"{outcome} That was on {when}, and nothing more was changed.", 409)
    if link.action == "reset":
        page.text += " For a later loop pause, this command does the same:"
        page.command = reset_command(target.text)
    return page


def _expired(current: Page) -> Page:
    if current.button and not (current.offer and current.offer.changed):
        return Page(
            "This link has expired",
            "This command does the same:",
            410,
            figures=current.figures,
            command=current.command,
        )
    return Page("This link has expired", f"{current.heading}. {current.text}", 410, figures=current.figures)


_ASK = {"raise": _ask_raise, "kill": _ask_kill, "reset": _ask_reset}
