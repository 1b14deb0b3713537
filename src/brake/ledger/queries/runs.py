"""Lists of runs. Each query reads only the rows of the runs that it returns."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from brake.core.scopes import ALL_TRAFFIC, KEY, SESSION, USER, Scope
from brake.ledger import keys, run_labels
from brake.ledger.keys import Key
from brake.ledger.queries.paging import Batch, Condition, Page, page
from brake.ledger.sql import FAMILY, integers, money_sum
from brake.ledger.store import Tx, marks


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


class Wanted(Struct, frozen=True):
    """Which runs. An empty field lets all through."""

    within: Scope = ALL_TRAFFIC
    """A user's scope or a key's, for a caller that may see only those runs."""
    session: str = ""
    since: int = 0
    project: str = ""
    user_name: str = ""
    agent: str = ""
    """The name that the run goes by, or the coding agent that was recognised in it."""
    parent: str = ""
    tags: Sequence[tuple[str, str]] = ()
    outermost: bool = False
    """Not inside another session that the caller can see."""
    active_since: int | None = None
    """Only the runs that have a live key, or have none and have made a call since this slot."""
    paused: bool = False
    maybe_ended: bool = False


class Activity(NamedTuple):
    """What a run's calls show. The sums include its child sessions'."""

    cost: int = 0
    covered: int = 0
    calls: int = 0
    client: str = ""
    """The one that spent the most, or else the one that is its command."""
    last_call_at: int = 0
    """When its latest call ended. If that has been pruned, the start of its quarter hour."""
    calling: int = 0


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


# A session with no key has no end, so it counts as live while it makes calls. Joining the empty string
# to a column keeps the planner on the recent slots, rather than on that column's index of all history.
_LIVE_ROWS = """(SELECT session, agent, id AS key_id, created_at AS since FROM keys
        WHERE revoked = 0 AND expires_at > ? AND session <> ''
    UNION ALL SELECT session, agent, '', 0 FROM payer_totals WHERE slot >= ? AND session || '' <> ''
        AND NOT EXISTS (SELECT 1 FROM keys WHERE keys.session = payer_totals.session)
    UNION ALL SELECT session, agent, '', 0 FROM holds WHERE session <> ''
        AND NOT EXISTS (SELECT 1 FROM keys WHERE keys.session = holds.session)
) AS live"""
_LIVE = f"""SELECT session, MAX(agent), MAX(key_id), COUNT(*) OVER () FROM {_LIVE_ROWS}
    GROUP BY 1 ORDER BY MAX(since) DESC, 1 LIMIT ?"""

# Whether a child session lives depends on every session around it, which is left to `admin.session_state`.
_IS_SURELY_LIVE = """EXISTS (SELECT 1 FROM keys AS own LEFT JOIN keys AS minter ON minter.id = own.parent_id
    WHERE own.session = runs.session AND own.revoked = 0 AND own.expires_at > ? AND own.inherited = ''
        AND (own.parent_id = '' OR (minter.revoked = 0 AND minter.expires_at > ?)))"""
_LABELLED = "run_labels JOIN runs ON session = run"
_HAS_LABEL = """EXISTS (SELECT 1 FROM run_labels AS other
    WHERE other.label = ? AND other.run_at = runs.started_at AND other.run = runs.session)"""
_ACTIVITY = f"""SELECT session, {money_sum("cost")}, {money_sum("covered")}, SUM(requests),
    COALESCE((SELECT client FROM payer_totals WHERE payer_totals.session = runs.session AND client <> ''
        GROUP BY 1 ORDER BY {money_sum("payer_totals.cost")} DESC, 1 LIMIT 1),
        (SELECT MAX(client) FROM keys WHERE keys.session = runs.session)),
    COALESCE((SELECT at + duration FROM calls WHERE calls.session = runs.session AND calls.session <> ''
        ORDER BY at DESC LIMIT 1), MAX(slot)),
    CASE WHEN session IN (SELECT session FROM holds) THEN 1 ELSE 0 END
    FROM runs LEFT JOIN scope_totals ON scope = '{Scope(SESSION).text}' || session"""


def find(tx: Tx, session: str) -> Run | None:
    rows = tx.rows(f"SELECT {_COLUMNS} FROM runs WHERE session = ?", (session,))
    return Run(*rows[0]) if rows else None


def find_all(tx: Tx, sessions: Sequence[str]) -> list[Run]:
    """In the order given."""
    rows = tx.rows(f"SELECT {_COLUMNS} FROM runs WHERE {_among(sessions)}", sessions)
    return sorted((Run(*row) for row in rows), key=lambda run: sessions.index(run.session))


def newest(tx: Tx, asked: Page, wanted: Wanted) -> tuple[list[Run], str | None]:
    labels, conditions = _labels(wanted), _conditions(tx, wanted)
    table, time, key = "runs", "started_at", "session"
    if labels and not (wanted.session or wanted.parent or wanted.active_since):  # Those are narrower still.
        table, time, key = _LABELLED, "run_at", "run"
        conditions.append(("label = ?", [labels.pop(0)]))
    conditions += [(_HAS_LABEL, [label]) for label in labels]
    if wanted.since:
        conditions.append((f"{time} >= ?", [wanted.since]))
    rows, cursor = page(tx, _COLUMNS, table, time, conditions, asked, key)
    return [Run(*row) for row in rows], cursor


def cursor_after(run: Run) -> str:
    return f"{run.started_at}.{run.session}"


def latest(tx: Tx, wanted: Wanted) -> Run | None:
    return next(iter(newest(tx, Batch(1), wanted)[0]), None)


def live(tx: Tx, active_since: int, most: int) -> tuple[list[LiveSession], int]:
    """The newest live sessions, and how many there are."""
    rows = tx.rows(_LIVE, (tx.now, active_since, most))
    return [LiveSession(*row[:3]) for row in rows], rows[0][3] if rows else 0


def tags(tx: Tx, sessions: Sequence[str]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {session: {} for session in sessions}
    query = f"SELECT session, name, value FROM run_tags WHERE {_among(sessions)} ORDER BY name"
    for session, name, value in tx.rows(query, sessions):
        found[session][name] = value
    return found


def own_keys(tx: Tx, sessions: Sequence[str]) -> list[Key]:
    """A session that a client only named has none."""
    rows = tx.rows(f"SELECT {keys.COLUMNS} FROM keys WHERE {_among(sessions)}", sessions)
    return [Key(*row) for row in rows]


def activity(tx: Tx, sessions: Sequence[str]) -> dict[str, Activity]:
    rows = tx.rows(f"{_ACTIVITY} WHERE {_among(sessions)} GROUP BY session", sessions)
    return {
        session: Activity(
            int(cost or 0), int(covered or 0), int(calls or 0), client or "", last or 0, calling
        )
        for session, cost, covered, calls, client, last, calling in rows
    }


def paid_hosts(tx: Tx, since: int, most: int) -> tuple[list[PaidHost], int]:
    """The hosts that the most runs reached unmetered, and how many hosts there are."""
    query = (
        "SELECT host, SUM(1 - blocked), SUM(blocked), MAX(at), COUNT(*) OVER () FROM run_hosts "
        "WHERE at >= ? GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?"
    )
    rows = tx.rows(query, (since, most))
    return [PaidHost(row[0], *integers(row[1:4])) for row in rows], rows[0][4] if rows else 0


def oddities(tx: Tx, session: str) -> Oddities:
    """With its child sessions, apart from the replies that were cut: a child is cut at its own budget."""
    overrun = money_sum("CASE WHEN cost > hold THEN cost - hold ELSE 0 END")
    truncated = "SUM(CASE WHEN session = ? THEN truncated ELSE 0 END)"
    calls = f"calls WHERE session IN {FAMILY} AND session <> ''"
    query = f"SELECT {truncated}, SUM(estimated), {overrun} FROM {calls}"
    return Oddities(*integers(tx.rows(query, (session, session))[0]))


def _among(sessions: Sequence[str]) -> str:
    return f"session IN ({marks(len(sessions))})"


def _labels(wanted: Wanted) -> list[str]:
    """The likeliest to be rare comes first."""
    labels = [run_labels.of_key(wanted.within.name)] if wanted.within.kind == KEY else []
    labels += [run_labels.of_tag(*tag) for tag in wanted.tags]
    return [*labels, run_labels.of_agent(wanted.agent)] if wanted.agent else labels


def _conditions(tx: Tx, wanted: Wanted) -> list[Condition]:
    conditions: list[Condition] = []
    for column in ("session", "project", "user_name", "parent"):
        if name := getattr(wanted, column):
            conditions.append(_named(column, name))
    if wanted.paused:
        conditions.append(("paused_at <> 0", []))
    if wanted.maybe_ended:
        conditions.append((f"NOT {_IS_SURELY_LIVE}", [tx.now, tx.now]))
    if wanted.outermost:
        conditions.append(("parent = '' OR key_id = ?", [wanted.within.name_if(KEY)]))
    if wanted.active_since is not None:
        conditions.append((f"session IN (SELECT session FROM {_LIVE_ROWS})", [tx.now, wanted.active_since]))
    return conditions + _within(wanted.within)


def _within(scope: Scope) -> list[Condition]:
    """An older Brake let any key name any session. A run that others paid into would show their spend."""
    if scope == ALL_TRAFFIC:
        return []
    if scope.kind == USER:
        return [_named("user_name", scope.name), _all_calls_share("user_name")]
    return [_all_calls_share("key_id")]


def _all_calls_share(column: str) -> Condition:
    """PostgreSQL expects almost no run to pass a NOT EXISTS here, and would then read them all."""
    others = f"payer_totals WHERE payer_totals.session = runs.session AND {column} <> runs.{column}"
    return f"(SELECT COUNT(*) FROM {others}) < 1", []


def _named(column: str, name: str) -> Condition:
    """The second comparison lets the planner use the index of the runs that have such a name."""
    return f"{column} = ? AND {column} <> ''", [name]
