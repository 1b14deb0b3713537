"""Sums of the call rows by the quarter hour. They outlive pruned rows.

Caps read `scope_totals`, which has a row for each scope of a call. Reports read `totals`, which has few rows
for each slot however busy it was, and `payer_totals`, which adds sessions, keys and the rest of a payer.
"""

from operator import add

from msgspec.structs import astuple

from brake.core.charges import Charge
from brake.core.scopes import Payer, Scope, pack, unpack
from brake.core.windows import SLOT
from brake.ledger.bounds import CEILING
from brake.ledger.sql import SumTable, contains, integers, money_sum
from brake.ledger.store import Query, Row, Tx, scalar

PAYER = Payer.__struct_fields__
TOKENS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")
USAGE = ("cost", "covered", "saved", *TOKENS)
"""`cost` is the list price. `covered` is the part of it that a subscription paid, which no cap counts."""
SUMS = ("requests", *USAGE)

# `model` is the one that ran, and `asked_model` is empty unless the request named another.
_MODELS = ("slot", "model", "asked_model")
BY_SCOPE = SumTable("scope_totals", ("scope", "slot"), SUMS[:3])
BY_MODEL = SumTable("totals", (*_MODELS, "provider", "agent"), SUMS)
BY_PAYER = SumTable("payer_totals", (*_MODELS, "subagent", *PAYER[:-1]), SUMS, implied=PAYER[-1:])

COUNTED = money_sum("cost - covered")

Sums = dict[Row, tuple[int, ...]]


def usage(charge: Charge, covered: int = 0) -> tuple[int, ...]:
    """In the order of USAGE."""
    return (
        charge.cost,
        covered,
        charge.saved,
        charge.input_tokens,
        charge.cache_read_tokens,
        charge.cache_write_tokens,
        charge.output_tokens,
    )


def summed(column: str) -> str:
    """The SQL that sums one of SUMS over many rows."""
    return money_sum(column) if column in ("cost", "covered", "saved") else f"SUM({column})"


class Additions:
    """What some calls add to the totals."""

    def __init__(self) -> None:
        self._sums: Sums = {}

    def add(
        self, at: int, models: tuple[str, str], subagent: str, payer: Payer, sums: tuple[int, ...]
    ) -> None:
        _add(self._sums, (at - at % SLOT, *models, subagent, payer), sums)

    def by_table(self) -> dict[SumTable, Sums]:
        by_scope: Sums = {}
        by_model: Sums = {}
        by_payer: Sums = {}
        for (slot, model, asked_model, subagent, payer), sums in self._sums.items():
            by_payer[slot, model, asked_model, subagent, *astuple(payer)] = sums
            _add(by_model, (slot, model, asked_model, payer.provider, payer.agent), sums)
            counted = sums[: len(BY_SCOPE.sums)]
            for scope in payer.scopes():
                _add(by_scope, (scope.text, slot), counted)
        return {BY_SCOPE: by_scope, BY_MODEL: by_model, BY_PAYER: by_payer}

    def write(self, tx: Tx) -> None:
        for table, sums in self.by_table().items():
            table.add(tx, sums)


def _add(into: Sums, labels: Row, sums: tuple[int, ...]) -> None:
    if earlier := into.get(labels):
        sums = tuple(map(add, earlier, sums))
        if max(sums) > CEILING:
            sums = tuple(min(each, CEILING) for each in sums)
    into[labels] = sums


def has_calls(tx: Tx, scope: Scope) -> bool:
    if scope.is_pattern:
        names = tx.rows("SELECT model, asked_model FROM totals UNION SELECT model, '' FROM holds")
        return any(scope.matches(*models) for models in names)
    return bool(
        tx.rows("SELECT 1 FROM scope_totals WHERE scope = ? LIMIT 1", (scope.text,))
        or tx.rows(f"SELECT 1 FROM holds WHERE {contains('scopes')} LIMIT 1", (pack([scope]),))
    )


def spent_query(scope: Scope, start: int, end: int) -> Query:
    span = "slot >= ? AND slot < ?"
    if scope.is_pattern:
        query = f"SELECT model, asked_model, {COUNTED} FROM totals WHERE {span} GROUP BY model, asked_model"
        return query, (start, end)
    return f"SELECT {COUNTED} FROM scope_totals WHERE scope = ? AND {span}", (scope.text, start, end)


def spent(tx: Tx, scope: Scope, start: int, end: int) -> int:
    """What a cap on the scope counts. A pattern can match the model asked for or the one that ran."""
    query = spent_query(scope, start, end)
    if scope.is_pattern:
        return min(CEILING, sum(int(cost) for *models, cost in tx.rows(*query) if scope.matches(*models)))
    return scalar(tx, *query)


def held_query(scope: Scope, start: int, end: int) -> Query:
    sums = f"{money_sum('amount')}, COUNT(*), SUM(open_ended) FROM holds WHERE at >= ? AND at < ?"
    if scope.is_pattern:
        return f"SELECT model, scopes, {sums} GROUP BY model, scopes", (start, end)
    return f"SELECT {sums} AND {contains('scopes')}", (start, end, pack([scope]))


def held(tx: Tx, scope: Scope, start: int, end: int) -> list[int]:
    """What the scope's running calls hold, how many they are, and how many of them are open-ended."""
    rows = tx.rows(*held_query(scope, start, end))
    if scope.is_pattern:
        matching = [integers(row[2:]) for row in rows if scope.matches(row[0]) or scope in unpack(row[1])]
        return [sum(column) for column in zip([0, 0, 0], *matching, strict=True)]
    return integers(rows[0])


def covered(tx: Tx, scope: Scope) -> int:
    """The part of a scope's `lifetime` cost that subscriptions paid."""
    return integers(
        tx.rows(f"SELECT {summed('covered')} FROM scope_totals WHERE scope = ?", (scope.text,))[0]
    )[0]


def lifetime(tx: Tx, scope: Scope) -> tuple[int, int]:
    """What a scope's calls have cost in all at list price, and their number. Not for a pattern."""
    query = f"SELECT {summed('cost')}, SUM(requests) FROM scope_totals WHERE scope = ?"
    cost, calls = integers(tx.rows(query, (scope.text,))[0])
    return cost, calls
