"""Where the money went. The reports of spend and of calls, which take the same filters."""

from datetime import datetime
from functools import cache, reduce
from typing import Annotated, Any, Literal, get_args

from msgspec import UNSET, Meta, UnsetType, field

from brake.admin.operation import Context, Input, Label, Name, Output, PageSize, operation
from brake.admin.paging import Cursor
from brake.admin.visibility import READERS_AND_KEYS, visible
from brake.core.errors import invalid_input
from brake.core.labels import MOST_TAGS, fitted
from brake.core.money import cost_text, micros_down, micros_up
from brake.core.windows import DAY, FOREVER, Window, instant, iso, local_time
from brake.ledger import rules
from brake.ledger.queries import keys as stored_keys
from brake.ledger.queries import spend as stored
from brake.ledger.queries.keys import Names
from brake.ledger.queries.spend import TAG, Call, Sums
from brake.ledger.store import Tx

Group = Literal[
    "day", "hour", "agent", "model", "session", "key", "provider", "project", "user", "client", "subagent"
]

_TIME_FORMATS = {"day": "%Y-%m-%d", "hour": "%Y-%m-%dT%H:00%z"}
FILTERS: list[str] = [group for group in get_args(Group) if group not in _TIME_FORMATS]


class Selection(Input, kw_only=True):
    """The calls that meet all of these."""

    to: datetime | None = None
    agent: Label | None = None
    model: Label | None = None
    session: Name | None = None
    key: Name | None = None
    provider: Name | None = None
    project: Label | None = None
    user: Label | None = None
    client: Label | None = None
    subagent: Label | None = None
    tag: list[Annotated[str, Meta(max_length=400)]] = []
    """Each is KEY=VALUE."""


class SpendQuery(Selection):
    group_by: Annotated[str, Meta(max_length=4000)] = ""
    """Any of day, hour, a filter's name and tag:KEY, with commas between."""
    start: datetime | None = field(default=None, name="from")
    """30 days ago, unless given."""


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
    project: str | UnsetType | None = UNSET
    user: str | UnsetType | None = UNSET
    """Given with `key` too."""
    client: str | UnsetType | None = UNSET
    subagent: str | UnsetType | None = UNSET
    key_name: str | UnsetType | None = UNSET
    tags: dict[str, str | None] | UnsetType = UNSET
    """The value of each tag that is grouped by."""


class Spend(Output):
    total_micros: int
    requests: int
    saved_micros: int
    items: list[SpendItem]
    """In order of time if grouped by it, else dearest first."""


class CallsQuery(Selection):
    limit: PageSize = 100
    cursor: Cursor | None = None
    """The `nextCursor` of the page before."""
    start: datetime | None = field(default=None, name="from")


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
    key_name: str | None = None
    """For a session's call, the name of the key that minted the session."""
    user: str | None = None
    project: str | None = None
    client: str | None = None
    subagent: str | None = None


class Calls(Output):
    items: list[CallView]
    next_cursor: str | None


@operation("GET", "/v1/spend", READERS_AND_KEYS, effect="reads")
def spend(context: Context, query: SpendQuery) -> Spend:
    """Spend over a span of time, in all and by group."""
    groups = groups_in(query.group_by)
    found: dict[tuple[str, ...], Sums] = {}
    with context.store.read() as tx:
        zone = rules.current(tx).policy.zone
        time_name = cache(lambda group, slot: format(local_time(slot, zone), _TIME_FORMATS[group]))
        dimensions = ["slot" if group in _TIME_FORMATS else group for group in groups]
        span = _span(query, tx.now - 30 * DAY)
        for values, sums in stored.grouped(tx, dimensions, _filters(query), span, visible(tx, context)):
            names = tuple(
                time_name(group, value) if group in _TIME_FORMATS else value
                for group, value in zip(groups, values, strict=True)
            )
            found[names] = found[names].plus(sums) if names in found else sums
        keys = stored_keys.names(tx, (names[groups.index("key")] for names in found if "key" in groups))
    ordered = sorted(found.items(), key=lambda item: (-item[1].cost, item[0]))
    if groups and groups[0] in _TIME_FORMATS:
        # By the moment and not its name, for the hour that a clock change repeats.
        ordered.sort(key=lambda item: datetime.fromisoformat(item[0][0]))
    items = [_item(groups, names, sums, keys) for names, sums in ordered if groups and sums.requests]
    whole = reduce(Sums.plus, found.values(), Sums())
    return Spend(micros_up(whole.cost), whole.requests, micros_down(whole.saved), items)


@operation("GET", "/v1/calls", READERS_AND_KEYS, effect="reads")
def calls(context: Context, query: CallsQuery) -> Calls:
    """The calls that were forwarded and have ended, newest first."""
    with context.store.read() as tx:
        found, cursor = stored.calls(tx, _filters(query), _span(query, 0), query, visible(tx, context))
        return Calls(call_views(tx, found), cursor)


def call_views(tx: Tx, found: list[Call]) -> list[CallView]:
    keys = stored_keys.names(tx, (call.listed_key for call in found))
    return [_view(call, keys.get(call.listed_key, Names()).key) for call in found]


def groups_in(text: str) -> list[str]:
    groups = list(dict.fromkeys(name.strip() for name in text.split(",") if name.strip()))
    tags = [name for name in groups if name.startswith(TAG) and name != TAG]
    if not set(groups) <= {*get_args(Group), *tags}:
        raise invalid_input(f"takes {', '.join(get_args(Group))} and {TAG}KEY", "groupBy")
    if len(tags) > MOST_TAGS:
        raise invalid_input(f"takes at most {MOST_TAGS} tags", "groupBy")
    return groups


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


def _filters(query: Selection) -> dict[str, str]:
    filters = {
        name: value if name == "model" else fitted(value)
        for name in FILTERS
        if (value := getattr(query, name))
    }
    if len(query.tag) > MOST_TAGS:
        raise invalid_input(f"takes at most {MOST_TAGS} tags", "tag")
    for pair in query.tag:
        name, equals, value = map(fitted, pair.partition("="))
        if not (name and equals) or filters.setdefault(TAG + name, value) != value:
            raise invalid_input("write it as KEY=VALUE, with one value for each key", "tag")
    return filters


def _span(query: SpendQuery | CallsQuery, default_start: int) -> Window:
    start = instant(query.start) if query.start else default_start
    return Window(start, instant(query.to) if query.to else FOREVER)


def _item(groups: list[str], names: tuple[str, ...], sums: Sums, keys: dict[str, Names]) -> SpendItem:
    labels: dict[str, Any] = {group: name or None for group, name in zip(groups, names, strict=True)}
    if tags := {group.removeprefix(TAG): labels.pop(group) for group in groups if group.startswith(TAG)}:
        labels["tags"] = tags
    if "key" in labels:
        named = keys.get(labels["key"], Names())
        labels = {"key_name": named.key, "user": named.user} | labels
    return SpendItem(micros_up(sums.cost), sums.requests, micros_down(sums.saved), *_tokens(sums), **labels)


def _tokens(usage: Sums | Call) -> tuple[int, int, int, int]:
    return usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens, usage.output_tokens


def _view(call: Call, key_name: str | None) -> CallView:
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
        key_name,
        *(name or None for name in (call.user_name, call.project, call.client, call.subagent)),
    )
