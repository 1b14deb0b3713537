"""Where the money went. Sums come from the totals, so they don't slow down as calls pile up."""

from datetime import datetime
from functools import cache, reduce
from typing import Any, Literal, get_args

from msgspec import UNSET, UnsetType, field

from brake.admin.operation import READERS, Context, Input, Label, Name, Output, operation
from brake.admin.paging import Paged
from brake.core.errors import invalid_input
from brake.core.money import cost_text, micros_down, micros_up
from brake.core.windows import DAY, FOREVER, Window, instant, iso, local_time
from brake.ledger import rules
from brake.ledger.queries import spend as stored
from brake.ledger.queries.spend import Call, Sums

Group = Literal["day", "hour", "agent", "model", "session", "key", "provider"]

_TIME_FORMATS = {"day": "%Y-%m-%d", "hour": "%Y-%m-%dT%H:00%z"}


class SpendQuery(Input):
    group_by: str = ""
    """Any of day, hour, agent, model, session, key and provider, with commas between."""
    start: datetime | None = field(default=None, name="from")
    """30 days ago, unless given."""
    to: datetime | None = None
    agent: Name | None = None
    model: Label | None = None
    session: Name | None = None
    key: Name | None = None
    provider: Name | None = None


class SpendItem(Output):
    cost_micros: int
    requests: int
    saved_micros: int
    """What cache reads saved, against the plain input rate."""
    input_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    day: str | UnsetType = UNSET
    hour: str | UnsetType = UNSET
    agent: str | UnsetType | None = UNSET
    model: str | UnsetType | None = UNSET
    session: str | UnsetType | None = UNSET
    key: str | UnsetType | None = UNSET
    provider: str | UnsetType | None = UNSET


class Spend(Output):
    total_micros: int
    requests: int
    saved_micros: int
    items: list[SpendItem]
    """In order of time if grouped by it, else dearest first."""


class CallsQuery(Paged):
    start: datetime | None = field(default=None, name="from")
    to: datetime | None = None
    agent: Name | None = None
    model: Label | None = None
    session: Name | None = None
    key: Name | None = None
    provider: Name | None = None


class CallView(Output):
    id: str
    at: str
    provider: str
    model: str
    session: str | None
    agent: str | None
    key_id: str | None
    cost_micros: int
    estimated: bool
    cut: bool
    """The reply reached an output limit that Brake set."""
    open_ended: bool
    overrun_micros: int
    ending: str
    status: int
    duration_ms: int
    saved_micros: int
    input_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int


class Calls(Output):
    items: list[CallView]
    next_cursor: str | None


@operation("GET", "/v1/spend", READERS, effect="reads")
def spend(context: Context, query: SpendQuery) -> Spend:
    """Spend over a span of time, in all and by group."""
    groups = list(dict.fromkeys(name.strip() for name in query.group_by.split(",") if name.strip()))
    if not set(groups) <= set(get_args(Group)):
        raise invalid_input(f"takes {', '.join(get_args(Group))}", "groupBy")
    found: dict[tuple[str, ...], Sums] = {}
    with context.store.read() as tx:
        zone = rules.current(tx).policy.zone
        time_name = cache(lambda group, slot: format(local_time(slot, zone), _TIME_FORMATS[group]))
        dimensions = ["slot" if group in _TIME_FORMATS else group for group in groups]
        for values, sums in stored.grouped(tx, dimensions, _filters(query), _span(query, tx.now - 30 * DAY)):
            names = tuple(
                time_name(group, value) if group in _TIME_FORMATS else value
                for group, value in zip(groups, values, strict=True)
            )
            found[names] = found[names].plus(sums) if names in found else sums
    ordered = sorted(found.items(), key=lambda item: (-item[1].cost, item[0]))
    if groups and groups[0] in _TIME_FORMATS:
        # By the moment and not its name, for the hour that a clock change repeats.
        ordered.sort(key=lambda item: datetime.fromisoformat(item[0][0]))
    items = [_item(groups, names, sums) for names, sums in ordered if groups and sums.requests]
    whole = reduce(Sums.plus, found.values(), Sums())
    return Spend(micros_up(whole.cost), whole.requests, micros_down(whole.saved), items)


@operation("GET", "/v1/calls", READERS, effect="reads")
def calls(context: Context, query: CallsQuery) -> Calls:
    """The calls that were forwarded and have ended, newest first."""
    with context.store.read() as tx:
        found, cursor = stored.calls(tx, _filters(query), _span(query, 0), query)
    return Calls([_view(call) for call in found], cursor)


def notes(call: CallView) -> list[str]:
    """What was unusual about a call, in a word or two each."""
    endings = {"rejected": f"rejected ({call.status})", "left": "client left"}
    found = {
        "estimated": call.estimated,
        "cut": call.cut,
        "open-ended": call.open_ended,
        f"overran by {cost_text(call.overrun_micros)}": call.overrun_micros,
        endings.get(call.ending, call.ending): call.ending != "complete",
    }
    return [note for note, applies in found.items() if applies]


def _filters(query: SpendQuery | CallsQuery) -> dict[str, str]:
    names = ("agent", "model", "session", "key", "provider")
    return {name: value for name in names if (value := getattr(query, name))}


def _span(query: SpendQuery | CallsQuery, default_start: int) -> Window:
    start = instant(query.start) if query.start else default_start
    return Window(start, instant(query.to) if query.to else FOREVER)


def _item(groups: list[str], names: tuple[str, ...], sums: Sums) -> SpendItem:
    labels: dict[str, Any] = {group: name or None for group, name in zip(groups, names, strict=True)}
    return SpendItem(micros_up(sums.cost), sums.requests, micros_down(sums.saved), *_tokens(sums), **labels)


def _tokens(usage: Sums | Call) -> tuple[int, int, int, int]:
    return usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens, usage.output_tokens


def _view(call: Call) -> CallView:
    return CallView(
        call.id,
        iso(call.at),
        call.provider,
        call.model,
        call.session or None,
        call.agent or None,
        call.key_id or None,
        micros_up(call.cost),
        bool(call.estimated),
        bool(call.truncated),
        bool(call.open_ended),
        micros_up(max(0, call.cost - call.hold)),
        call.ending,
        call.status,
        call.duration,
        micros_down(call.saved),
        *_tokens(call),
    )
