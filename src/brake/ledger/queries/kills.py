"""Kills, pauses by the loop breaker, and the history of what they and the caps stopped."""

from typing import NamedTuple

from brake.core.scopes import ALL_TRAFFIC, KEY, SESSION, Scope
from brake.ledger.queries.keys import DEAD, names_key
from brake.ledger.queries.paging import Page, page
from brake.ledger.stops import RESUME
from brake.ledger.store import Tx


class Kill(NamedTuple):
    target: Scope
    reason: str
    at: int
    anonymous: bool
    """It was made with no token, so it can be lifted with none."""


class Circuit(NamedTuple):
    target: Scope
    reason: str
    ends: int


class StopRow(NamedTuple):
    at: int
    session: str
    agent: str
    reason: str
    saved: int
    target: str
    note: str
    calls: int


_KILLS = "SELECT target, reason, at, anonymous FROM kills"
_CIRCUITS = "SELECT subject, reason, ends FROM circuits WHERE ends > ?"
_ORG_THEN_NEWEST = "ORDER BY target <> ?, at DESC LIMIT ?"
_LAST_TO_END = "ORDER BY ends DESC LIMIT ?"
_NO_LIMIT = 2**31


def find(tx: Tx, target: Scope) -> Kill | None:
    return next(iter(_kills(tx, f"{_KILLS} WHERE target = ?", target.text)), None)


def targets(tx: Tx) -> list[str]:
    return [target for (target,) in tx.rows("SELECT target FROM kills ORDER BY target")]


def latest(tx: Tx, most: int = _NO_LIMIT) -> list[Kill]:
    """The kill of all traffic comes first."""
    return _kills(tx, f"{_KILLS} {_ORG_THEN_NEWEST}", ALL_TRAFFIC.text, most)


def in_force(tx: Tx, most: int) -> tuple[list[Kill], list[Circuit]]:
    """As `latest` and `circuits`, without those of dead keys and their sessions."""
    query = f"{_KILLS} WHERE {_can_call('target')} {_ORG_THEN_NEWEST}"
    killed = _kills(tx, query, tx.now, tx.now, ALL_TRAFFIC.text, most)
    query = f"{_CIRCUITS} AND {_can_call('subject')} {_LAST_TO_END}"
    return killed, _circuits(tx, query, tx.now, tx.now, tx.now, most)


def put(tx: Tx, target: Scope, reason: str, anonymous: bool) -> None:
    """It replaces only an anonymous kill."""
    tx.run(
        "INSERT INTO kills (target, reason, at, anonymous) VALUES (?, ?, ?, ?) ON CONFLICT (target) "
        "DO UPDATE SET reason = excluded.reason, anonymous = excluded.anonymous "
        "WHERE kills.anonymous = 1",
        (target.text, reason, tx.now, int(anonymous)),
    )


def lift(tx: Tx, target: Scope) -> None:
    tx.run("DELETE FROM kills WHERE target = ?", (target.text,))


def circuits(tx: Tx, most: int = _NO_LIMIT) -> list[Circuit]:
    """Those that are open, with the one that ends last first."""
    return _circuits(tx, f"{_CIRCUITS} {_LAST_TO_END}", tx.now, most)


def is_paused(tx: Tx, target: Scope) -> bool:
    return bool(tx.rows(f"{_CIRCUITS} AND subject = ?", (tx.now, target.text)))


def history(tx: Tx, since: int, asked: Page) -> tuple[list[StopRow], str | None]:
    """Without the resumes: those who read this list count each row as something that was stopped."""
    wanted = ("at >= ? AND reason <> ?", (since, RESUME))
    rows, cursor = page(tx, ", ".join(StopRow._fields), "stops", "at", [wanted], asked)
    return [StopRow(*row) for row in rows], cursor


def _can_call(scope: str) -> str:
    """That the scope in this column names no dead key, or session of one. It takes the time, twice."""
    return " AND ".join(f"NOT {names_key(scope, kind, DEAD)}" for kind in (KEY, SESSION))


def _circuits(tx: Tx, query: str, *parameters: object) -> list[Circuit]:
    return [Circuit(Scope.of(subject), reason, ends) for subject, reason, ends in tx.rows(query, parameters)]


def _kills(tx: Tx, query: str, *parameters: object) -> list[Kill]:
    return [Kill(Scope.of(row[0]), row[1], row[2], bool(row[3])) for row in tx.rows(query, parameters)]
