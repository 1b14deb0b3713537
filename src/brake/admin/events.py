"""The audit record of who changed what, and the usage events beside it."""

from typing import Any, Literal

import msgspec

from brake.admin import reports
from brake.admin.operation import READERS, Context, Output, operation
from brake.admin.paging import Paged
from brake.core.windows import iso
from brake.ledger.queries import audit_events


class EventsQuery(Paged):
    source: Literal["audit", "usage"] = "audit"


class AuditEvent(Output):
    id: str
    at: str
    actor: str
    """`cli:USER`, a token's or key's id, `local` for a caller with no token, `link:ID` or `settings`."""
    action: str
    target: str
    detail: Any


class Events(Output):
    items: list[Any]
    """Audit events, or for `source=usage` the items of /v1/calls."""
    next_cursor: str | None


@operation("GET", "/v1/events", READERS, effect="reads")
def events(context: Context, query: EventsQuery) -> Events:
    """Who changed what, newest first."""
    if query.source == "usage":
        found = reports.calls(context, reports.CallsQuery(query.limit, query.cursor))
        return Events(list(found.items), found.next_cursor)
    with context.store.read() as tx:
        entries, cursor = audit_events.newest(tx, query)
    items = [
        AuditEvent(
            each.id, iso(each.at), each.actor, each.action, each.target, msgspec.json.decode(each.detail)
        )
        for each in entries
    ]
    return Events(items, cursor)
