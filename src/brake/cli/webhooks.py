"""`brake webhooks`."""

from typing import get_args

import click

from brake.admin import webhooks as operations
from brake.admin.operation import ById, Nothing
from brake.admin.webhooks import DeliveriesQuery, Delivery, WebhookRequest
from brake.alerts.destinations import Event
from brake.cli.access import program, refuse_inside_session, run
from brake.cli.options import json_flag, limit_option, read_secret
from brake.cli.output import print_json, print_table, say, when
from brake.core.errors import BrakeError

_id_argument = click.argument("webhook_id", metavar="ID")


@click.group()
def webhooks() -> None:
    """Send alerts to chat, mail, the desktop or your own server."""


@webhooks.command()
@click.argument("url", required=False)
@click.option("--name", help="To tell it from the others.")
@click.option(
    "--event", "events", type=click.Choice(get_args(Event)), multiple=True, help="Only these. Repeatable."
)
@json_flag
def add(url: str | None, name: str | None, events: tuple[Event, ...], as_json: bool) -> None:
    """Add a destination for alerts.

    A Slack, Discord, Teams, Google Chat or apprise URL gets a message. Any other gets signed JSON.
    Without URL it is read from a prompt or standard input, which keeps it out of the shell's history.
    """
    refuse_inside_session()
    if url is None:
        url = read_secret("The URL")
    added = run(operations.add_webhook, WebhookRequest(url or " ", name, list(events)))
    if as_json:
        return print_json(added)
    say(f"Added {added.id} for {added.url_hint}")
    if added.secret:
        say(f"Its JSON is signed with: {added.secret}")
    say(f"Try it with: {program()} webhooks test {added.id}")


@webhooks.command("list")
@json_flag
def list_(as_json: bool) -> None:
    """List the destinations, with those in the settings' alerts.urls."""
    found = run(operations.list_webhooks, Nothing())
    if as_json:
        return print_json(found)
    if not found.items:
        return say(f"Alerts go nowhere. Add a destination with: {program()} webhooks add URL")
    print_table(
        ("Id", "Name", "URL", "Gets", "Events", "Last alert"),
        (
            (
                each.id,
                each.name or None,
                each.url_hint,
                "signed JSON" if each.preset == "raw" else "a message",
                ", ".join(each.events) or "all",
                each.last_delivery and f"{when(each.last_delivery.at)} {_state(each.last_delivery)}",
            )
            for each in found.items
        ),
    )


@webhooks.command()
@_id_argument
@json_flag
def test(webhook_id: str, as_json: bool) -> None:
    """Send a test alert now."""
    tested = run(operations.send_test, ById(webhook_id))
    if as_json:
        print_json(tested)
    elif tested.ok:
        say(f"Sent a test alert to {tested.id}.")
    if not tested.ok:
        raise BrakeError("failed", f"The test alert did not reach {tested.id}: {tested.error}.")


@webhooks.command()
@_id_argument
@limit_option(50)
@json_flag
def deliveries(webhook_id: str, limit: int, as_json: bool) -> None:
    """List a destination's alerts, newest first, and what became of each."""
    found = run(operations.list_deliveries, DeliveriesQuery(limit, id=webhook_id))
    if as_json:
        return print_json(found)
    if not found.items:
        return say("It has had no alerts yet.")
    rows = (
        (when(each.at), each.alert_id, each.type, each.attempt, _state(each), when(each.next_attempt_at))
        for each in found.items
    )
    print_table(("Last try", "Alert", "Type", "Tries", "Result", "Next try"), rows, right=("Tries",))


@webhooks.command()
@_id_argument
@json_flag
def secret(webhook_id: str, as_json: bool) -> None:
    """Print the secret that a destination's JSON is signed with."""
    found = run(operations.show_secret, ById(webhook_id))
    if found.secret is None:
        raise BrakeError("conflict", f"{found.id} gets messages, which are not signed.")
    print_json(found) if as_json else say(found.secret)


@webhooks.command("rm")
@_id_argument
@json_flag
def remove(webhook_id: str, as_json: bool) -> None:
    """Remove a webhook, and drop the alerts that it has not had yet."""
    removed = run(operations.remove_webhook, ById(webhook_id))
    print_json(removed) if as_json else say(f"Removed {removed.id}.")


def _state(delivery: Delivery) -> str:
    if delivery.ok:
        return "sent"
    if delivery.error:
        return f"failed: {delivery.error}"
    return "waiting" if delivery.next_attempt_at else "not sent"
