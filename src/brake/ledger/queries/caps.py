"""The caps that are rows of the ledger, and their top-ups."""

from collections.abc import Iterable

from brake.core.scopes import KEY, SESSION, Scope
from brake.core.windows import PERIODS, Period
from brake.ledger import routed_models, rules, sql, totals
from brake.ledger.counters import Counters
from brake.ledger.queries.keys import DEAD, names_key
from brake.ledger.rules import Cap
from brake.ledger.store import Tx

_OF_DEAD_KEY = names_key("caps.scope", KEY, DEAD)
_OF_DEAD_SESSION = names_key("caps.scope", SESSION, DEAD)
_OF_MINTED_SESSION = names_key("caps.scope", SESSION)


def put(tx: Tx, scope: Scope, period: Period, amount: int | None) -> None:
    """None removes the cap. Its top-ups lapse either way."""
    removing_pattern = scope.is_pattern and amount is None
    for table in ("caps", "topups", *(["counters"] if removing_pattern else [])):
        tx.run(f"DELETE FROM {table} WHERE scope = ? AND period = ?", (scope.text, period))
    if amount is not None:
        row = (scope.text, period, amount, int(scope.is_pattern))
        tx.run(sql.insert("caps", ("scope", "period", "amount", "pattern")), row)


def amount(tx: Tx, scope: Scope, period: Period) -> int | None:
    rows = tx.rows("SELECT amount FROM caps WHERE scope = ? AND period = ?", (scope.text, period))
    return rows[0][0] if rows else None


def top_up(tx: Tx, caps: Iterable[Cap], by: int) -> None:
    rows = [(cap.scope.text, cap.period, cap.amount, tx.now, by) for cap in caps]
    tx.many(sql.insert("topups", ("scope", "period", "base", "at", "amount")), rows)


def live_scopes(tx: Tx) -> list[Scope]:
    """The capped scopes that can still spend."""
    query = f"SELECT DISTINCT scope FROM caps WHERE NOT {_OF_DEAD_SESSION} AND NOT {_OF_DEAD_KEY} ORDER BY 1"
    return [Scope.of(text) for (text,) in tx.rows(query, (tx.now, tx.now))]


def scopes_of_kind(tx: Tx, kind: str) -> list[Scope]:
    rows = tx.rows("SELECT DISTINCT scope FROM caps WHERE scope LIKE ?", (Scope(kind, "%").text,))
    return [Scope.of(text) for (text,) in rows]


def start_counting(tx: Tx, pattern: Scope) -> None:
    """Makes a newly capped pattern's counters, since SQL alone cannot tell what it has spent."""
    routed_models.start(tx, pattern)
    counters = Counters(tx, rules.current(tx), [pattern], tx.now)
    counters.balances((pattern,))
    counters.write()


def fullest(tx: Tx, besides: Scope, most: int) -> tuple[list[Scope], int]:
    """The scopes nearest to their caps, and how many are capped, without minted sessions and dead keys.

    A cap has no counter until a call meets it, so until then its spend comes from the totals.
    """
    now = rules.current(tx)
    starts = " ".join(f"WHEN '{period}' THEN {now.window(period, tx.now).start}" for period in PERIODS)
    start = f"CASE caps.period {starts} END"
    uncounted = f"SELECT {totals.COUNTED} FROM scope_totals WHERE scope = caps.scope AND slot >= {start}"
    rows = tx.rows(
        f"""SELECT caps.scope, COUNT(*) OVER () FROM caps LEFT JOIN counters
            ON counters.scope = caps.scope AND counters.period = caps.period AND ends > ? AND starts = {start}
        WHERE caps.scope <> ? AND NOT {_OF_MINTED_SESSION} AND NOT {_OF_DEAD_KEY} GROUP BY 1
        ORDER BY MAX((COALESCE(spent + held, ({uncounted}), 0) + 1.0) / (amount + 1)) DESC, 1 LIMIT ?""",
        (tx.now, besides.text, tx.now, most),
    )
    return [Scope.of(text) for text, _ in rows], rows[0][1] if rows else 0
