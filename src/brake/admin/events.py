"""The audit record of who changed what, and the usage events beside it."""

from typing import Any, Literal

import msgspec

from brake.admin import reports
from brake.admin.operation import READERS, Context, Output, operation
from brake.admin.paging import Paged, page
from brake.core.windows import iso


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
        rows, cursor = page(tx, "id, at, actor, action, target, detail", "audit", "at", [], query)
    return Events(
        [
            AuditEvent(row[0], iso(row[1]), row[2], row[3], row[4], msgspec.json.decode(row[5]))
            for row in rows
        ],
        cursor,
    )
