"""Checks of what the ledger, or the server, has in force."""

from collections.abc import Iterator
from datetime import UTC, date, datetime
from pathlib import Path

from brake.admin import prices, status, unmetered, webhooks
from brake.admin.client import Client
from brake.admin.operation import Nothing
from brake.core.errors import BrakeError
from brake.core.money import amount_text
from brake.core.scopes import ORG
from brake.core.text import counted
from brake.doctor.findings import Finding
from brake.ledger.messages import resume_command
from brake.policy.settings import file

STALE_DAYS = 30
RECENT_DAYS = 7
HOSTS_NAMED = 12

_PER = {"hour": "an hour", "day": "a day", "week": "a week", "month": "a month", "total": "in all"}


def settings(path: Path) -> Iterator[Finding]:
    try:
        warnings = file.load(path).warnings
    except BrakeError as error:
        fix = "Mend the file. Until then its edits have no effect, and no session or server starts."
        yield Finding("settings", "problem", f"{error.message}.", fix)
        return
    for warning in warnings:
        yield Finding("settings", "warning", f"{path}: {warning}.", "Correct or remove that key.")


def caps(admin: Client) -> Iterator[Finding]:
    state = admin.call(status.status, status.StatusQuery([ORG]))
    hard = [cap for cap in state.scopes if cap.on_breach == "block"]
    if soft := [cap for cap in state.scopes if cap.on_breach != "block"]:
        yield Finding(
            "caps",
            "warning" if hard else "problem",
            f"budget.onBreach is {soft[0].on_breach}, so calls go on past the cap.",
            'Set "onBreach": "block" in the settings.',
        )
    if hard:
        amounts = " and ".join(f"{amount_text(cap.hard)} {_PER[cap.period]}" for cap in hard)
        yield Finding("caps", "ok", f"Calls that come through Brake are capped at {amounts}.")
    elif not soft:
        message = "No cap covers all traffic. Sessions have their own budgets, but their sum has no limit."
        yield Finding("caps", "problem", message, "brake cap set org --day 50")
    for target in state.killed:
        yield Finding("kills", "warning", f"The kill switch is on for {target}.", resume_command(target))


def paid_hosts(admin: Client) -> Iterator[Finding]:
    try:
        found = admin.call(unmetered.list_hosts, unmetered.HostsQuery(RECENT_DAYS)).items
    except BrakeError as error:
        if error.kind != "not_found":
            raise
        message = "The server is too old to record the paid hosts that sessions reach unmetered."
        yield Finding("unmetered", "warning", message, "Upgrade Brake on the server.")
        return
    reached = [each for each in found if each.unmetered_sessions]
    if not reached:
        message = f"No session of the last {RECENT_DAYS} days was seen to reach a paid host unmetered."
        yield Finding("unmetered", "ok", message)
        return
    named = [f"{each.host} ({counted(each.unmetered_sessions, 'session')})" for each in reached[:HOSTS_NAMED]]
    if len(reached) > HOSTS_NAMED:
        named[-1] += " and others"
    yield Finding(
        "unmetered",
        "warning",
        f"In the last {RECENT_DAYS} days, sessions reached paid hosts with no cap: {', '.join(named)}.",
        "Meter one with `brake custom-apis add`, or block them with `brake session --strict`. "
        "A host that --unmetered or --keep-env lets by is metered again without that flag.",
    )


def list_prices(admin: Client) -> Iterator[Finding]:
    as_of = admin.call(prices.list_prices, prices.PricesQuery()).as_of
    yield prices_of(date.fromisoformat(as_of[:10]), datetime.now(UTC).date())


def prices_of(as_of: date, today: date) -> Finding:
    if (age := (today - as_of).days) <= STALE_DAYS:
        return Finding("prices", "ok", f"List prices are from {as_of}.")
    message = f"List prices are {age} days old. A price that has risen since {as_of} is counted too low."
    return Finding("prices", "warning", message, "brake prices update")


def alerts(admin: Client) -> Iterator[Finding]:
    found = admin.call(webhooks.list_webhooks, Nothing()).items
    failing = [(each, last.error) for each in found if (last := each.last_delivery) and last.error]
    for each, error in failing:
        message = f"The last alert did not reach {each.id} ({each.url_hint}): {error}."
        yield Finding("alerts", "warning", message, f"brake webhooks test {each.id}")
    if not found:
        message = "Alerts go nowhere, so you would not hear of a loop or a spent cap."
        yield Finding("alerts", "warning", message, "brake webhooks add")
    elif not failing:
        yield Finding("alerts", "ok", f"Alerts go to {', '.join(each.url_hint for each in found)}")
