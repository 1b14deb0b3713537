"""Reads the caps and top-ups of a set of scopes."""

from collections.abc import Iterator, Sequence

from brake.core.scopes import Scope
from brake.ledger.store import Query, Row, Tx, all_rows, among

_CAPS = "SELECT scope, period, amount FROM caps WHERE scope IN ({})"
_TOPUPS = "SELECT scope, period, base, at, amount FROM topups WHERE scope IN ({})"


def queries(scopes: Sequence[Scope]) -> Iterator[Query]:
    for sql in (_CAPS, _TOPUPS):
        yield from among(sql, _with_wholes(scopes))


def read(tx: Tx, scopes: Sequence[Scope]) -> Iterator[tuple[Scope, list[Row], list[Row]]]:
    """Each scope, its caps and its top-ups. Of two caps for one period, the later holds."""
    tx.expect(queries(scopes))
    caps, topups = (_by_scope(tx, sql, _with_wholes(scopes)) for sql in (_CAPS, _TOPUPS))
    for scope in scopes:
        # A share has its agent's day cap, unless it has one of its own.
        inherited = [row for row in caps[scope.whole.text] if row[0] == "day"]
        yield scope, inherited + caps[scope.text], topups[scope.text]


def _with_wholes(scopes: Sequence[Scope]) -> set[str]:
    return {each.text for scope in scopes for each in (scope, scope.whole)}


def _by_scope(tx: Tx, sql: str, texts: set[str]) -> dict[str, list[Row]]:
    found: dict[str, list[Row]] = {text: [] for text in texts}
    for row in all_rows(tx, among(sql, texts)):
        found[row[0]].append(row[1:])
    return found
