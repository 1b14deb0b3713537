"""Lists of runs, and a run's receipt. Each query reads only the rows of the runs that it returns."""

from typing import NamedTuple

from msgspec import Struct

from brake.ledger.queries.paging import Condition, Page, page
from brake.ledger.queries.spend import CALL_COLUMNS, SUM_COLUMNS, Call, Sums
from brake.ledger.sql import FAMILY, integers, money_sum
from brake.ledger.store import Tx

MOST_ITEMS = 100
"""In each part of a receipt."""
DEAREST_CALLS = 5


class Run(NamedTuple):
    session: str
    started_at: int
    key_id: str
    agent: str
    project: str
    user_name: str
    parent: str
    program: str
    ended_at: int
    """0 while it runs, if its key expired first, or if a client only named it."""
    exit_code: int | None
    paused_at: int
    paused_for: str
    paused_ms: int


class Receipt(Struct):
    """Of a run's own calls, dearest first. With its children's, they make `totals.lifetime` of its scope."""

    by_model: dict[str, Sums]
    by_subagent: dict[str, Sums]
    """The main thread's name is empty."""
    by_client: dict[str, Sums]
    by_conversation: dict[int, int]
    """Costs. This and `dearest_calls` come from the call rows, so they leave out what has been pruned."""
    dearest_calls: list[Call]
    children: list[Run]


class Oddities(NamedTuple):
    truncated: int
    estimated: int
    overrun: int


class LiveSession(NamedTuple):
    session: str
    agent: str
    key_id: str


class PaidHost(NamedTuple):
    host: str
    reached: int
    """By how many runs."""
    blocked: int
    last_at: int


_COLUMNS = ", ".join(Run._fields)
_OWN_CALLS = "FROM calls WHERE session = ? AND session <> ''"

# A session with no key has no end, so it counts as live while it makes calls. Joining the empty string
# to a column keeps the planner on the recent slots, rather than on that column's index of all history.
_LIVE = """SELECT session, MAX(agent), MAX(key_id), COUNT(*) OVER () FROM (
    SELECT session, agent, id AS key_id, created_at AS since FROM keys
        WHERE revoked = 0 AND expires_at > ? AND session <> ''
    UNION ALL SELECT session, agent, '', 0 FROM payer_totals WHERE slot >= ? AND session || '' <> ''
        AND key_id || '' = ''
    UNION ALL SELECT session, agent, '', 0 FROM holds WHERE session <> '' AND key_id = ''
) AS live GROUP BY 1 ORDER BY MAX(since) DESC, 1 LIMIT ?"""


def find(tx: Tx, session: str) -> Run | None:
    rows = tx.rows(f"SELECT {_COLUMNS} FROM runs WHERE session = ?", (session,))
    return Run(*rows[0]) if rows else None


def newest(
    tx: Tx, asked: Page, since: int = 0, project: str = "", user_name: str = "", parent: str = ""
) -> tuple[list[Run], str | None]:
    conditions: list[Condition] = [("started_at >= ?", [since])]
    wanted = {"project": project, "user_name": user_name, "parent": parent}
    # The second comparison lets the planner use the index of the runs that have such a name.
    conditions += [(f"{column} = ? AND {column} <> ''", [name]) for column, name in wanted.items() if name]
    rows, cursor = page(tx, _COLUMNS, "runs", "started_at", conditions, asked, key="session")
    return [Run(*row) for row in rows], cursor


def live(tx: Tx, active_since: int, most: int) -> tuple[list[LiveSession], int]:
    """The newest live sessions, and how many there are."""
    rows = tx.rows(_LIVE, (tx.now, active_since, most))
    return [LiveSession(*row[:3]) for row in rows], rows[0][3] if rows else 0


def tags(tx: Tx, session: str) -> dict[str, str]:
    return dict(tx.rows("SELECT name, value FROM run_tags WHERE session = ? ORDER BY name", (session,)))


def paid_hosts(tx: Tx, since: int, most: int) -> tuple[list[PaidHost], int]:
    """The hosts that the most runs reached unmetered, and how many hosts there are."""
    query = (
        "SELECT host, SUM(1 - blocked), SUM(blocked), MAX(at), COUNT(*) OVER () FROM run_hosts "
        "WHERE at >= ? GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?"
    )
    rows = tx.rows(query, (since, most))
    return [PaidHost(row[0], *integers(row[1:4])) for row in rows], rows[0][4] if rows else 0


def receipt(tx: Tx, session: str) -> Receipt:
    conversations = (
        f"SELECT conversation, {money_sum('cost')} {_OWN_CALLS} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?"
    )
    dearest = f"SELECT {CALL_COLUMNS} {_OWN_CALLS} ORDER BY cost DESC, id LIMIT ?"
    children = f"SELECT {_COLUMNS} FROM runs WHERE parent = ? AND parent <> '' ORDER BY started_at LIMIT ?"
    return Receipt(
        _own_sums(tx, session, "model"),
        _own_sums(tx, session, "subagent"),
        _own_sums(tx, session, "client"),
        dict(tx.rows(conversations, (session, MOST_ITEMS))),
        [Call(*row) for row in tx.rows(dearest, (session, DEAREST_CALLS))],
        [Run(*row) for row in tx.rows(children, (session, MOST_ITEMS))],
    )


def oddities(tx: Tx, session: str) -> Oddities:
    """With its child sessions, apart from the replies that were cut: a child is cut at its own budget."""
    overrun = money_sum("CASE WHEN cost > hold THEN cost - hold ELSE 0 END")
    truncated = "SUM(CASE WHEN session = ? THEN truncated ELSE 0 END)"
    calls = f"calls WHERE session IN {FAMILY} AND session <> ''"
    query = f"SELECT {truncated}, SUM(estimated), {overrun} FROM {calls}"
    return Oddities(*integers(tx.rows(query, (session, session))[0]))


def _own_sums(tx: Tx, session: str, by: str) -> dict[str, Sums]:
    query = (
        f"SELECT {by}, {SUM_COLUMNS} FROM payer_totals WHERE session = ? GROUP BY 1 HAVING SUM(requests) > 0"
    )
    rows = tx.rows(f"{query} ORDER BY 3 DESC, 1 LIMIT ?", (session, MOST_ITEMS))
    return {row[0]: Sums(*integers(row[1:])) for row in rows}
