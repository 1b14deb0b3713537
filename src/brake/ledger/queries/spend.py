"""Where the money went. Sums come from the totals, so they don't slow down as calls pile up."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from brake.core.scopes import ALL_TRAFFIC, KEY, USER, Scope, unpack
from brake.core.windows import SLOT, Window
from brake.ledger import bounds
from brake.ledger.queries.paging import Condition, Page, all_of, page
from brake.ledger.sql import MINTED, integers, money_sum
from brake.ledger.store import Row, Tx, marks, scalar
from brake.ledger.totals import BY_PAYER, SUMS, USAGE, summed

Filters = Mapping[str, str]
"""The wanted value for each of some dimensions."""

TAG = "tag:"
"""Followed by a tag's name, it is a dimension."""

# What spend can be grouped by and filtered on. A session's spend is listed under the key that minted it.
_DIMENSIONS = {
    **{name: name for name in ("slot", "model", "provider", "agent", "session")},
    **{name: name for name in ("client", "project", "subagent")},
    "user": "user_name",
    "key": "CASE WHEN inherited <> '' THEN inherited WHEN parent_id = '' THEN key_id ELSE parent_id END",
}
_TAG_VALUE = "COALESCE((SELECT value FROM run_tags WHERE run_tags.session = spent.session AND name = ?), '')"
_IN_SMALL_TOTALS = {"slot", "model", "provider", "agent"}
_CALLS_AS_TOTALS = (
    f"(SELECT at, at / {SLOT} * {SLOT} AS slot, 1 AS requests, "
    f"{', '.join(BY_PAYER.labels[1:] + USAGE)} FROM calls)"
)


class Sums(NamedTuple):
    requests: int = 0
    cost: int = 0
    covered: int = 0
    saved: int = 0
    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0

    def plus(self, other: "Sums") -> "Sums":
        return Sums(*map(sum, zip(self, other, strict=True)))


class Call(NamedTuple):
    id: str
    at: int
    provider: str
    model: str
    session: str
    agent: str
    key_id: str
    subagent: str
    cost: int
    hold: int
    estimated: int
    truncated: int
    open_ended: int
    ending: str
    status: int
    duration: int
    saved: int
    input_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    parent_id: str
    inherited: str
    client: str
    project: str
    user_name: str

    @property
    def listed_key(self) -> str:
        """The key that its spend is listed under."""
        return _outermost_key(self.inherited or self.parent_id or self.key_id)


CALL_COLUMNS = ", ".join(Call._fields)
SUM_COLUMNS = ", ".join(map(summed, SUMS))


def grouped(
    tx: Tx, groups: Sequence[str], filters: Filters, span: Window, within: Scope = ALL_TRAFFIC
) -> list[tuple[Row, Sums]]:
    """A group can come more than once: whole slots are read from the totals, and the ends from the calls."""
    first = span.start + -span.start % SLOT
    last = max(first, span.end - span.end % SLOT)
    parts = [(_table(within, *groups, *filters), "slot", first, last)]
    parts += [
        (_CALLS_AS_TOTALS, "at", *end) for end in ((span.start, min(first, span.end)), (last, span.end))
    ]
    where, parameters = all_of(_conditions(filters, within))
    tags = [_tag_name(group) for group in groups if group.startswith(TAG)]
    columns = [_TAG_VALUE if group.startswith(TAG) else _DIMENSIONS[group] for group in groups]
    select = f"SELECT {', '.join([*columns, SUM_COLUMNS])}"
    grouping = f" GROUP BY {', '.join(str(place + 1) for place in range(len(groups)))}" if groups else ""
    rows = []
    for table, time, low, high in parts:
        query = f"{select} FROM {table} AS spent WHERE {time} >= ? AND {time} < ? AND {where}{grouping}"
        rows += tx.rows(query, (*tags, low, high, *parameters))
    return [(_labels(groups, row), Sums(*integers(row[len(groups) :]))) for row in rows]


def calls(
    tx: Tx, filters: Filters, span: Window, asked: Page, within: Scope = ALL_TRAFFIC
) -> tuple[list[Call], str | None]:
    conditions = _conditions(filters, within)
    if "session" in filters:
        conditions.append(("session <> ''", []))  # Lets the planner use the index of calls with a session.
    elif conditions:
        first, last = _active_slots(tx, _table(within, *filters), conditions)
        span = Window(max(span.start, first), min(span.end, last + SLOT))
    rows, cursor = page(tx, CALL_COLUMNS, "calls", "at", [*conditions, ("at >= ? AND at < ?", span)], asked)
    return [Call(*row) for row in rows], cursor


def in_all(tx: Tx, span: Window) -> Sums:
    """For a span of whole slots."""
    return Sums(*integers(tx.rows(f"SELECT {SUM_COLUMNS} FROM totals WHERE slot >= ? AND slot < ?", span)[0]))


def any_calls(tx: Tx) -> bool:
    return bool(tx.rows("SELECT 1 FROM totals LIMIT 1"))


def first_call_since(tx: Tx, start: int) -> int | None:
    return scalar(tx, "SELECT MIN(at) FROM calls WHERE at >= ?", (start,)) or None


def dearest(tx: Tx, by: Literal["model", "agent"], span: Window, most: int) -> list[str]:
    query = f"SELECT {by} FROM totals WHERE slot >= ? AND slot < ? AND cost > 0 GROUP BY 1"
    return [name for (name,) in tx.rows(f"{query} ORDER BY {summed('cost')} DESC, 1 LIMIT ?", (*span, most))]


def costs(tx: Tx, by: Literal["model", "agent"], names: list[str], span: Window) -> dict[str | None, int]:
    """What each of these names cost, with all others under None."""
    query = (
        f"SELECT CASE WHEN {by} IN ({marks(len(names))}) THEN {by} END, {money_sum('cost')} FROM totals "
        "WHERE slot >= ? AND slot < ? AND cost > 0 GROUP BY 1"
    )
    return dict(tx.rows(query, (*names, *span)))


def _table(within: Scope, *dimensions: str) -> str:
    return "totals" if within == ALL_TRAFFIC and _IN_SMALL_TOTALS.issuperset(dimensions) else "payer_totals"


def _labels(groups: Sequence[str], row: Row) -> Row:
    return tuple(
        _outermost_key(value) if group == "key" else value for group, value in zip(groups, row, strict=False)
    )


def _outermost_key(value: str) -> str:
    """From a key's id, or from the packed scopes that a child session inherited."""
    return next((scope.name for scope in reversed(unpack(value)) if scope.kind == KEY), value)


def _tag_name(dimension: str) -> str:
    return bounds.text(dimension.removeprefix(TAG))


def _conditions(filters: Filters, within: Scope) -> list[Condition]:
    wanted = list(filters.items())
    if within != ALL_TRAFFIC:
        wanted.append(({KEY: "key", USER: "user"}[within.kind], within.name))
    return [_condition(name, bounds.text(value, bounds.MODEL_BYTES)) for name, value in wanted]


def _condition(name: str, value: str) -> Condition:
    if name == "key":
        return f"key_id IN {MINTED}", [value]
    if name.startswith(TAG):
        tagged = "SELECT session FROM run_tags WHERE name = ? AND value = ?"
        return f"session <> '' AND session IN ({tagged})", [_tag_name(name), value]
    return f"{_DIMENSIONS[name]} = ?", [value]


def _active_slots(tx: Tx, table: str, conditions: list[Condition]) -> list[int]:
    """The first slot that matches and the last, so that a rare or mistyped name reads few call rows."""
    where, parameters = all_of(conditions)
    edge = f"SELECT slot FROM {table} WHERE {where} ORDER BY slot"
    return [scalar(tx, f"{edge} {order} LIMIT 1", parameters) for order in ("ASC", "DESC")]
