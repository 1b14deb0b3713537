"""The parts of a run's cost. Every query covers the run and its child sessions, at any depth."""

from typing import Literal, NamedTuple

from brake.core.scopes import SESSION, Scope
from brake.ledger.queries.spend import CALL_COLUMNS, SUM_COLUMNS, Call, Sums
from brake.ledger.sql import FAMILY, integers, money_sum
from brake.ledger.store import Tx

LEAST_CACHED_TOKENS = 1024
"""Providers cache in blocks, so a smaller shortfall is no loss."""

_OF_FAMILY = f"session IN {FAMILY} AND session <> ''"
_CALLS = f"FROM calls WHERE {_OF_FAMILY}"
_TOTALS = f"FROM payer_totals WHERE {_OF_FAMILY}"
_COST = money_sum("cost")
_PROMPT = "input_tokens + cache_read_tokens + cache_write_tokens"


class Conversation(NamedTuple):
    digest: int
    cost: int
    calls: int
    first_at: int
    subagent: str
    """Empty if the main thread took part."""


class CacheLoss(NamedTuple):
    """A call that paid again for tokens that its conversation had in the cache."""

    provider: str
    model: str
    at: int
    lost_tokens: int
    cost: int
    input_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int


def in_all(tx: Tx, session: str) -> Sums:
    return Sums(*integers(tx.rows(f"SELECT {SUM_COLUMNS} {_TOTALS}", (session,))[0]))


def dearest(tx: Tx, session: str, by: Literal["model", "subagent"], most: int) -> dict[str, Sums]:
    """The main thread is the subagent with no name. It is never left out."""
    order = f"CASE WHEN {by} = '' THEN 0 ELSE 1 END, {_COST} DESC, 1"
    query = f"SELECT {by}, {SUM_COLUMNS} {_TOTALS} GROUP BY 1 HAVING SUM(requests) > 0 ORDER BY {order}"
    return {row[0]: Sums(*integers(row[1:])) for row in tx.rows(f"{query} LIMIT ?", (session, most))}


def conversations(tx: Tx, session: str, most: int) -> list[Conversation]:
    """Dearest first. Pruned calls, and calls that were in none, are left out."""
    columns = f"conversation, {_COST}, COUNT(*), MIN(at), MIN(subagent)"
    query = f"SELECT {columns} {_CALLS} AND conversation <> 0 GROUP BY 1 ORDER BY 2 DESC, 4, 1 LIMIT ?"
    return [Conversation(row[0], int(row[1]), *row[2:]) for row in tx.rows(query, (session, most))]


def children(tx: Tx, session: str, most: int) -> list[tuple[str, int, int]]:
    """Each one's id, cost and calls, with those of its own children. Dearest first."""
    query = f"""SELECT session, COALESCE({_COST}, 0), COALESCE(SUM(requests), 0)
        FROM runs LEFT JOIN scope_totals ON scope = '{Scope(SESSION).text}' || session
        WHERE parent = ? AND parent <> '' GROUP BY 1 ORDER BY 2 DESC, MIN(started_at), 1 LIMIT ?"""
    return [(child, int(cost), int(calls)) for child, cost, calls in tx.rows(query, (session, most))]


def own(tx: Tx, session: str) -> Sums:
    """Without its child sessions."""
    query = f"SELECT {SUM_COLUMNS} FROM payer_totals WHERE session = ?"
    return Sums(*integers(tx.rows(query, (session,))[0]))


def dearest_calls(tx: Tx, session: str, most: int) -> list[Call]:
    query = f"SELECT {CALL_COLUMNS} {_CALLS} ORDER BY cost DESC, at, id LIMIT ?"
    return [Call(*row) for row in tx.rows(query, (session, most))]


def call_count(tx: Tx, session: str) -> int:
    """Of the calls that have not been pruned."""
    return int(tx.rows(f"SELECT COUNT(*) {_CALLS}", (session,))[0][0])


def slots(tx: Tx, session: str) -> list[tuple[int, int]]:
    """The cost of each quarter hour that had a call, oldest first."""
    rows = tx.rows(f"SELECT slot, {_COST} {_TOTALS} GROUP BY 1 ORDER BY 1", (session,))
    return [(slot, int(cost)) for slot, cost in rows]


def call_span(tx: Tx, session: str) -> list[int]:
    """When the first call began, and the last."""
    return integers(tx.rows(f"SELECT MIN(at), MAX(at) {_CALLS}", (session,))[0])


def costs_by_step(tx: Tx, session: str, step: int) -> list[tuple[int, int]]:
    query = f"SELECT at / {step:d} * {step:d}, {_COST} {_CALLS} GROUP BY 1 ORDER BY 1"
    return [(at, int(cost)) for at, cost in tx.rows(query, (session,))]


def cache_losses(tx: Tx, session: str) -> list[CacheLoss]:
    """A prompt that has shrunk was compacted or is another one, so it had no cache to lose."""
    before = "OVER (PARTITION BY session, subagent, conversation, provider, model ORDER BY at, id)"
    paid = "cost, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens"
    query = f"""SELECT provider, model, at, cached - cache_read_tokens, {paid} FROM (
        SELECT provider, model, at, {paid}, LAG(cache_read_tokens + cache_write_tokens) {before} AS cached,
            LAG({_PROMPT}) {before} AS prompt, LAG(at + duration) {before} AS cached_at
        {_CALLS} AND conversation <> 0 AND estimated = 0 AND {_PROMPT} > 0
    ) AS turns WHERE cached - cache_read_tokens >= ? AND {_PROMPT} >= prompt AND at >= cached_at"""
    return [CacheLoss(*row) for row in tx.rows(query, (session, LEAST_CACHED_TOKENS))]
