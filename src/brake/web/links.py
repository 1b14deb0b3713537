"""What an alert's link does. Mail scanners and chat previews open links, so GET only asks, and POST acts."""

import asyncio
from collections.abc import Callable
from html import escape
from urllib.parse import parse_qs

from aiohttp.web import BaseRequest, Response

from brake.admin import caps, kills
from brake.admin.operation import Actor, Context
from brake.alerts import links, message, outbox
from brake.alerts.links import Link
from brake.alerts.outbox import Alert
from brake.core.errors import BrakeError, invalid_input
from brake.core.money import DOLLAR, MICRO, amount_text, parse_usd, usd
from brake.core.windows import SECOND
from brake.ledger.messages import resume_command
from brake.proxy.ingress.bodies import read_raw

LARGEST_RAISE = 500 * DOLLAR

_MAX_FORM = 1024 * 1024
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; "
    "frame-ancestors 'none'; base-uri 'none'",
}
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>Brake</title><style>
:root { color-scheme: light dark; font: 17px/1.5 system-ui, sans-serif }
main { max-width: 32rem; margin: 12vh auto; padding: 0 1.25rem; overflow-wrap: anywhere }
h1 { font-size: 1.4rem; line-height: 1.3 }
input, button { font: inherit; padding: .6rem 1rem; border-radius: .4rem }
input { width: 5rem; border: 1px solid gray }
button { border: 0; color: white; background: #1d4ed8; font-weight: 600; cursor: pointer }
button.kill { background: #b91c1c }
</style>"""


async def handle(request: BaseRequest, context_for: Callable[[Actor], Context]) -> Response:
    try:
        if request.method not in ("GET", "HEAD", "POST"):
            raise BrakeError("invalid_input", "This link takes GET and POST.", status=405)
        link = await asyncio.to_thread(links.read, request.raw_path.partition("?")[0])
        context = context_for(Actor(f"link:{link.id}", "admin"))
        alert = await asyncio.to_thread(_alert_of, context, link)
        if request.method != "POST":
            return _question(link, alert)
        form = parse_qs((await read_raw(request, _MAX_FORM)).decode(errors="replace"))
        return _page(*await asyncio.to_thread(_use, context, link, alert, form.get("amount", [""])[0]))
    except BrakeError as error:
        return _page(error.cause, error.advice, status=error.status)


def _alert_of(context: Context, link: Link) -> Alert:
    """Raises unless the link can still be used."""
    with context.store.read() as tx:
        alert = outbox.alert(tx, link.alert_id)
        if alert is None or link.expires_sec * SECOND <= tx.now:
            raise BrakeError("conflict", "This link has expired.", status=410, advice=_instead(link, alert))
        if tx.rows("SELECT 1 FROM used_links WHERE id = ?", (link.id,)):
            raise _used(link, alert)
    return alert


def _use(context: Context, link: Link, alert: Alert, typed: str) -> tuple[str, str]:
    """The link is spent before it acts, so that no race or crash lets it act twice."""
    amount = _amount(alert, typed) if link.action == "raise" else 0
    with context.store.write() as tx:
        spend = "INSERT INTO used_links VALUES (?, ?) ON CONFLICT (id) DO NOTHING RETURNING id"
        if not tx.rows(spend, (link.id, tx.now)):
            raise _used(link, alert)
    if link.action == "raise":
        return _raise(context, alert, amount)
    target = alert.data["target"]
    if link.action == "kill":
        kills.switch_on(context, kills.Target(target, "loop alert"))
        return f"Killed {target}.", f"Lift it with: {resume_command(target)}"
    if kills.reset_circuit(context, target):
        return f"Reset the circuit of {target}.", "It is no longer paused. Any kill stays in force."
    return f"{target} was no longer paused.", "Any kill stays in force."


def _raise(context: Context, alert: Alert, amount: int) -> tuple[str, str]:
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
    return f"Raised the {period} cap on {scope} by {usd(amount)}.", " ".join(notes)


def _amount(alert: Alert, typed: str) -> int:
    suggested = message.raise_dollars(alert) * DOLLAR
    try:
        amount = parse_usd(typed) if typed.strip() else suggested
    except ValueError as error:
        raise invalid_input(str(error)[:200], "amount") from None
    if not MICRO <= amount <= max(LARGEST_RAISE, suggested):
        raise invalid_input(f"must be above $0, and a link raises by at most {usd(LARGEST_RAISE)}", "amount")
    return amount


def _question(link: Link, alert: Alert) -> Response:
    field = ""
    if link.action == "raise":
        question = f"Raise the {alert.data['period']} cap on {alert.data['scope']}?"
        field = (
            f'<label>By $ <input name="amount" inputmode="decimal" value="{message.raise_dollars(alert)}" '
            "required></label> "
        )
    elif link.action == "kill":
        question = f"Kill {alert.data['target']}?"
    else:
        question = f"Let {alert.data['target']} go on?"
    label = _action(link, alert).label
    form = f'<form method="post">{field}<button class="{link.action}">{label}</button></form>'
    return _page(question, f"{alert.title}. {alert.text}", form)


def _action(link: Link, alert: Alert) -> message.Action:
    return next(action for action in message.actions(alert) if action.action == link.action)


def _instead(link: Link, alert: Alert | None) -> str:
    return f"This command does the same: {_action(link, alert).command}" if alert else ""


def _used(link: Link, alert: Alert) -> BrakeError:
    return BrakeError("conflict", "This link has already been used.", advice=_instead(link, alert))


def _page(heading: str, text: str, form: str = "", status: int = 200) -> Response:
    body = f"{_HEAD}<main><p>Brake</p><h1>{escape(heading)}</h1><p>{escape(text)}</p>{form}</main></html>"
    return Response(status=status, text=body, content_type="text/html", headers=_HEADERS)
