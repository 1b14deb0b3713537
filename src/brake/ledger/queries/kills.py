"""Kills, pauses by the loop breaker, and the history of what they and the caps stopped."""

from typing import NamedTuple

from brake.core.scopes import ALL_TRAFFIC, Scope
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
_NO_LIMIT = 2**31


def find(tx: Tx, target: Scope) -> Kill | None:
    return next(iter(_kills(tx, f"{_KILLS} WHERE target = ?", target.text)), None)


def targets(tx: Tx) -> list[str]:
    return [target for (target,) in tx.rows("SELECT target FROM kills ORDER BY target")]


def latest(tx: Tx, most: int = _NO_LIMIT) -> list[Kill]:
    """The kill of all traffic comes first."""
    return _kills(tx, f"{_KILLS} ORDER BY target <> ?, at DESC LIMIT ?", ALL_TRAFFIC.text, most)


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
    rows = tx.rows(f"{_CIRCUITS} ORDER BY ends DESC LIMIT ?", (tx.now, most))
    return [Circuit(Scope.of(subject), reason, ends) for subject, reason, ends in rows]


def is_paused(tx: Tx, target: Scope) -> bool:
    return bool(tx.rows(f"{_CIRCUITS} AND subject = ?", (tx.now, target.text)))


def history(tx: Tx, since: int, asked: Page) -> tuple[list[StopRow], str | None]:
    """Without the resumes: those who read this list count each row as something that was stopped."""
    wanted = ("at >= ? AND reason <> ?", (since, RESUME))
    rows, cursor = page(tx, ", ".join(StopRow._fields), "stops", "at", [wanted], asked)
    return [StopRow(*row) for row in rows], cursor


def _kills(tx: Tx, query: str, *parameters: object) -> list[Kill]:
    return [Kill(Scope.of(row[0]), row[1], row[2], bool(row[3])) for row in tx.rows(query, parameters)]
