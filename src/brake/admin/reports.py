"""Where the money went. Sums come from the totals, so they don't slow down as calls pile up."""

from datetime import datetime
from functools import cache
from operator import add
from typing import Any, Literal, get_args

from msgspec import UNSET, UnsetType, field

from brake.admin.operation import READERS, Context, Input, Label, Name, Output, operation
from brake.admin.paging import Paged, page
from brake.core.errors import invalid_input
from brake.core.money import cost_text, micros_down, micros_up
from brake.core.scopes import sql_filter
from brake.core.text import printable
from brake.core.windows import DAY, FOREVER, SLOT, instant, iso, local_time
from brake.ledger import rules
from brake.ledger.store import Tx, scalar
from brake.ledger.totals import SUMS

Group = Literal["day", "hour", "agent", "model", "session", "key", "provider"]
Condition = tuple[str, list[Any]]

# A session's spend is listed under the key that minted it.
_COLUMNS = {"day": "slot", "hour": "slot", "key": "CASE WHEN parent_id = '' THEN key_id ELSE parent_id END"}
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
    """The reply was cut short by a limit that Brake set."""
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


@operation("GET", "/v1/spend", READERS)
def spend(context: Context, query: SpendQuery) -> Spend:
    """Spend over a span of time, in all and by group."""
    groups = list(dict.fromkeys(name.strip() for name in query.group_by.split(",") if name.strip()))
    if not set(groups) <= set(get_args(Group)):
        raise invalid_input(f"takes {', '.join(get_args(Group))}", "groupBy")
    found: dict[tuple[str, ...], tuple[int, ...]] = {}
    with context.store.read() as tx:
        zone = rules.current(tx).policy.zone
        time_name = cache(lambda group, slot: format(local_time(slot, zone), _TIME_FORMATS[group]))
        start = instant(query.start) if query.start else tx.now - 30 * DAY
        for row in _sums(tx, groups, query, start, instant(query.to) if query.to else FOREVER):
            names = tuple(
                time_name(group, value) if group in _TIME_FORMATS else value
                for group, value in zip(groups, row, strict=False)
            )
            sums = tuple(int(value or 0) for value in row[len(groups) :])
            found[names] = tuple(map(add, found[names], sums)) if names in found else sums
    ordered = sorted(found.items(), key=lambda item: (-item[1][1], item[0]))
    if groups and groups[0] in _TIME_FORMATS:
        # By the moment and not its name, for the hour that a clock change repeats.
        ordered.sort(key=lambda item: datetime.fromisoformat(item[0][0]))
    items = [
        _item(dict(zip(groups, names, strict=True)), sums) for names, sums in ordered if groups and sums[0]
    ]
    requests, cost, saved = (sum(sums[place] for sums in found.values()) for place in range(3))
    return Spend(micros_up(cost), requests, micros_down(saved), items)


@operation("GET", "/v1/calls", READERS)
def calls(context: Context, query: CallsQuery) -> Calls:
    """The calls that were forwarded and have ended, newest first."""
    filters = _filters(query)
    conditions = filters.copy()
    if query.session:
        conditions.append(("session <> ''", []))  # Lets the planner use the index of calls with a session.
    conditions += [
        (f"at {sign} ?", [instant(at)]) for sign, at in ((">=", query.start), ("<", query.to)) if at
    ]
    columns = (
        "id, at, provider, model, session, agent, key_id, cost, hold, estimated, cut, open_ended, ending, "
    )
    with context.store.read() as tx:
        if filters and not query.session:
            conditions.append(_when_active(tx, query, filters))
        rows, cursor = page(
            tx, f"{columns} status, duration, {', '.join(SUMS[2:])}", "calls", "at", conditions, query
        )
    return Calls([_call(*row) for row in rows], cursor)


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


def _when_active(tx: Tx, query: CallsQuery, filters: list[Condition]) -> Condition:
    """From the first slot that matches to the last, so that a rare or mistyped name reads few call rows."""
    where = " AND ".join(condition for condition, _ in filters)
    edge = f"SELECT slot FROM {'payer_totals' if query.key else 'totals'} WHERE {where} ORDER BY slot"
    parameters = [value for _, values in filters for value in values]
    first, last = (scalar(tx, f"{edge} {order} LIMIT 1", parameters) for order in ("ASC", "DESC"))
    return "at >= ? AND at < ?", [first, last + SLOT]


def _filters(query: SpendQuery | CallsQuery) -> list[Condition]:
    names = {"agent": query.agent, "sess": query.session, "key": query.key, "prov": query.provider}
    conditions: list[Condition] = [sql_filter(f"{kind}:{name}") for kind, name in names.items() if name]
    return conditions + ([("model = ?", [printable(query.model)])] if query.model else [])


def _sums(tx: Tx, groups: list[str], query: SpendQuery, start: int, end: int) -> list[tuple[Any, ...]]:
    """Whole slots come from the totals, and the part of a slot at either end from the call rows."""
    first = start + -start % SLOT
    last = max(first, end - end % SLOT)
    detailed = query.session or query.key or {"session", "key"} & set(groups)
    calls_as_totals = f"(SELECT *, at / {SLOT} * {SLOT} AS slot, 1 AS requests FROM calls) AS one_by_one"
    spans = [("payer_totals" if detailed else "totals", "slot", first, last)]
    spans += [(calls_as_totals, "at", *span) for span in ((start, min(first, end)), (last, end))]
    filters = _filters(query)
    where = "".join(f" AND {condition}" for condition, _ in filters)
    columns = ", ".join(
        [*(_COLUMNS.get(group, group) for group in groups), *(f"SUM({name})" for name in SUMS)]
    )
    grouping = f" GROUP BY {', '.join(str(place + 1) for place in range(len(groups)))}" if groups else ""
    rows = []
    for table, time, low, high in spans:
        sql = f"SELECT {columns} FROM {table} WHERE {time} >= ? AND {time} < ?{where}{grouping}"
        rows += tx.rows(sql, (low, high, *(value for _, values in filters for value in values)))
    return rows


def _item(names: dict[str, str], sums: tuple[int, ...]) -> SpendItem:
    requests, cost, saved, *tokens = sums
    values: list[Any] = [micros_up(cost), requests, micros_down(saved), *tokens]
    labels: dict[str, Any] = {group: name or None for group, name in names.items()}
    return SpendItem(*values, **labels)


def _call(*row: Any) -> CallView:
    call_id, at, provider, model, session, agent, key_id, cost, hold, estimated, cut, open_ended = row[:12]
    ending, status, duration, saved, *tokens = row[12:]
    names = (call_id, iso(at), provider, model, session or None, agent or None, key_id or None)
    marks = (bool(estimated), bool(cut), bool(open_ended), micros_up(max(0, cost - hold)))
    values: list[Any] = [*names, micros_up(cost), *marks, ending, status, duration, micros_down(saved)]
    return CallView(*values, *tokens)
