"""Where alerts go, and what became of them."""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict

from brake.admin.operation import (
    ADMIN,
    READERS,
    ById,
    Context,
    Deleted,
    Input,
    Label,
    Name,
    Nothing,
    Output,
    not_found,
    operation,
)
from brake.admin.paging import Paged
from brake.alerts import channels, destinations
from brake.alerts.destinations import Destination, Event, Preset
from brake.alerts.message import Message
from brake.core import ids
from brake.core.errors import BrakeError, invalid_input
from brake.core.text import printable
from brake.core.windows import iso, now_ms
from brake.ledger.queries import outbox, webhooks
from brake.ledger.queries.outbox import Alert
from brake.ledger.store import Tx
from brake.policy import vault

MOST_WEBHOOKS = 100


class WebhookRequest(Input):
    url: Annotated[str, Meta(min_length=1, max_length=4096)]
    name: Label | None = None
    events: list[Event] = []
    """Empty means all."""
    secret: Annotated[str, Meta(min_length=16, max_length=200)] | None = None
    preset: Preset | None = None
    """The URL decides it. If it is given, it must agree."""


class Delivery(Output):
    """One alert to one destination, as of its latest attempt."""

    alert_id: str
    type: str
    attempt: int
    ok: bool
    http_status: int | None
    error: str | None
    at: str
    next_attempt_at: str | None


class Webhook(Output):
    id: str
    name: str
    preset: str
    """`raw` gets signed JSON, and any other a message."""
    url_hint: str
    events: list[str]
    created_at: str | None
    """Null for a destination from the settings' `alerts.urls`."""
    last_delivery: Delivery | None


class WebhookWithSecret(Webhook):
    secret: str | None
    """Null unless it gets signed JSON."""


class Webhooks(Output):
    items: list[Webhook]


class DeliveriesQuery(Paged, kw_only=True):
    id: Name


class Deliveries(Output):
    items: list[Delivery]
    next_cursor: str | None


class Tested(Output):
    id: str
    ok: bool
    http_status: int | None
    error: str | None


@operation("POST", "/v1/webhooks", ADMIN, status=201)
def add_webhook(context: Context, asked: WebhookRequest) -> WebhookWithSecret:
    """Adds a destination for alerts: an http(s) URL for signed JSON, or an apprise URL for a message."""
    url = asked.url.strip()
    try:
        channels.check_url(url)
    except ValueError as error:
        raise invalid_input(str(error), "url") from None
    preset, hint = destinations.preset_of(url), destinations.hint_of(url)
    if asked.preset not in (None, preset):
        raise invalid_input(f"is {preset} for this URL", "preset")
    secret = asked.secret or ids.new_secret(destinations.SECRET_PREFIX)
    if not secret.isprintable():
        raise invalid_input("must be one line of text", "secret")
    webhook_id, events = ids.new_id("wh"), tuple(dict.fromkeys(asked.events))
    with context.change("webhook.add", webhook_id, {"urlHint": hint, "events": events}) as tx:
        if len(destinations.webhooks(tx)) >= MOST_WEBHOOKS:
            raise BrakeError("conflict", f"There are already {MOST_WEBHOOKS} webhooks, which is the limit.")
        sealed = vault.seal(f"{url}\n{secret}")
        webhook = Destination(webhook_id, printable(asked.name or ""), preset, hint, events, tx.now, sealed)
        destinations.add(tx, webhook)
        return _with_secret(tx, webhook)


@operation("GET", "/v1/webhooks", READERS, effect="reads")
def list_webhooks(context: Context, _: Nothing) -> Webhooks:
    """Every destination, with those of `alerts.urls`, and without their URLs or secrets."""
    found = _all(context)
    with context.store.read() as tx:
        return Webhooks([_view(tx, each) for each in found])


@operation("DELETE", "/v1/webhooks/{id}", ADMIN)
def remove_webhook(context: Context, asked: ById) -> Deleted:
    """Removes a webhook and its deliveries, sent or not."""
    if _find(context, asked.id).settings_url:
        raise BrakeError("conflict", f"{asked.id} is set by alerts.urls. Remove it from the settings file.")
    with context.change("webhook.remove", asked.id) as tx:
        webhooks.remove(tx, asked.id)
    return Deleted(asked.id)


@operation("POST", "/v1/webhooks/{id}/secret", ADMIN)
def show_secret(context: Context, asked: ById) -> WebhookWithSecret:
    """A destination's signing secret. Looking it up is audited."""
    destination = _find(context, asked.id)
    with context.change("webhook.secret", asked.id) as tx:
        return _with_secret(tx, destination)


@operation("POST", "/v1/webhooks/{id}/test", ADMIN, outbound=True)
def send_test(context: Context, asked: ById) -> Tested:
    """Sends an alert of type `test` now, once, and says how it went."""
    alert = Alert(ids.new_id("alert"), now_ms(), "test", "A test alert", "Alerts will arrive here.", {})
    outcome = channels.send(*_find(context, asked.id).url_and_secret(), Message(alert, "", alert.at))
    return Tested(asked.id, outcome.ok, outcome.status or None, outcome.error or None)


@operation("GET", "/v1/webhooks/{id}/deliveries", READERS, effect="reads")
def list_deliveries(context: Context, query: DeliveriesQuery) -> Deliveries:
    """A destination's alerts, newest first."""
    _find(context, query.id)
    with context.store.read() as tx:
        rows, cursor = webhooks.deliveries(tx, query.id, query)
        return Deliveries([_delivery(tx, row) for row in rows], cursor)


def _all(context: Context) -> list[Destination]:
    urls = context.settings.alert_urls
    with context.store.write() if urls and not vault.has_key() else context.store.read() as tx:
        return destinations.webhooks(tx) + destinations.from_settings(urls)


def _find(context: Context, name: str) -> Destination:
    for destination in _all(context):
        if destination.id == name:
            return destination
    raise not_found("webhook", name)


def _view(tx: Tx, each: Destination) -> Webhook:
    row = webhooks.last_delivery(tx, each.id)
    last = _delivery(tx, row) if row else None
    created_at = None if each.settings_url else iso(each.created_at)
    return Webhook(each.id, each.name, each.preset, each.hint, list(each.events), created_at, last)


def _with_secret(tx: Tx, destination: Destination) -> WebhookWithSecret:
    view = _view(tx, destination)
    secret = destination.url_and_secret()[1] if destination.preset == "raw" else None
    return WebhookWithSecret(**asdict(view), secret=secret)


def _delivery(tx: Tx, row: webhooks.Delivery) -> Delivery:
    return Delivery(
        row.alert_id,
        row.type,
        row.attempts,
        bool(row.ok),
        row.status or None,
        row.error or None,
        at=iso(row.tried_at or row.at),
        next_attempt_at=iso(row.due) if max(row.due, tx.now) < row.at + outbox.TRIED_FOR else None,
    )
