"""A user's share of an agent, `agent:NAME@USER`: their sessions have the agent's day cap to themselves.

Those sessions stay in `agent:NAME`, for its kills and its other caps. Only its day cap leaves them out.
"""

from brake.core.scopes import Scope
from brake.core.windows import Window
from brake.ledger import sql
from brake.ledger.store import Tx, scalar

_SHARES = "SELECT CAST(? AS TEXT) || user_name FROM keys WHERE session = '' AND user_name <> ''"
_CHOSEN = "SELECT scope FROM chosen_day_caps"


def usage(tx: Tx, agent: Scope, span: Window) -> list[int]:
    """What all of an agent's shares have spent and hold, their running calls, and the open-ended ones."""
    prefix = agent.share("").text
    spent = (
        f"SELECT {sql.money_sum('cost - covered')} FROM scope_totals "
        f"WHERE scope IN ({_SHARES}) AND slot >= ? AND slot < ?"
    )
    held = (
        f"SELECT ({spent}), {sql.money_sum('amount')}, COUNT(*), SUM(open_ended) FROM holds "
        f"WHERE at >= ? AND at < ? AND {sql.contains('scopes')}"
    )
    return sql.integers(tx.rows(held, (prefix, *span, *span, f"\n{prefix}"))[0])


def note_choice(tx: Tx, scope: Scope, amount: int | None) -> None:
    """An admin has set or removed this day cap. The shares follow it, unless an admin chose theirs too."""
    tx.run("INSERT INTO chosen_day_caps (scope) VALUES (?) ON CONFLICT (scope) DO NOTHING", (scope.text,))
    following = f"WHERE period = 'day' AND scope IN ({_SHARES}) AND scope NOT IN ({_CHOSEN})"
    prefix = scope.share("").text
    tx.run(f"DELETE FROM topups {following}", (prefix,))
    if amount is None:
        tx.run(f"DELETE FROM caps {following}", (prefix,))
    else:
        tx.run(f"UPDATE caps SET amount = ? {following}", (amount, prefix))


def is_chosen(tx: Tx, scope: Scope) -> bool:
    """Whether an admin has set or removed its day cap, or that of the agent that it is a share of."""
    query = "SELECT COUNT(*) FROM chosen_day_caps WHERE scope IN (?, ?)"
    return bool(scalar(tx, query, (scope.text, scope.whole.text)))
