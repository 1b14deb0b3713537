"""The names that scopes are known to have."""

from brake.core import model_names
from brake.core.scopes import AGENT, MODEL, PROJECT, PROVIDER, SESSION, USER
from brake.core.windows import DAY
from brake.ledger.sql import FAMILY
from brake.ledger.store import Tx

_MOST = 2_000
_RECENT = 31 * DAY

_OF_LIVE_KEYS = "FROM keys WHERE revoked = 0 AND expires_at > {now}"
_OF_RECENT_CALLS = "FROM totals WHERE slot > {since}"
_NAMES = {
    SESSION: "SELECT session FROM runs ORDER BY started_at DESC",
    PROJECT: "SELECT DISTINCT project FROM runs WHERE project <> ''",
    USER: f"SELECT DISTINCT user_name {_OF_LIVE_KEYS}",
    AGENT: f"SELECT agent {_OF_LIVE_KEYS} UNION SELECT agent {_OF_RECENT_CALLS}",
    PROVIDER: f"SELECT DISTINCT provider {_OF_RECENT_CALLS}",
    MODEL: f"SELECT DISTINCT model {_OF_RECENT_CALLS}",
}


def known_names(tx: Tx, kind: str) -> list[str]:
    """Some, from runs, live keys and recent calls. Not for keys, which are looked up by id."""
    query = _NAMES[kind].format(now=tx.now, since=tx.now - _RECENT)
    names = [name for (name,) in tx.rows(f"{query} LIMIT ?", (_MOST,)) if name]
    return [model_names.plain(name) for name in names] if kind == MODEL else names


def models_called(tx: Tx, session: str) -> set[str]:
    """Those asked for and those that answered, in the session and the sessions inside it."""
    query = f"SELECT DISTINCT model, asked_model FROM payer_totals WHERE session IN {FAMILY}"
    return {model for row in tx.rows(query, (session,)) for model in row if model}
