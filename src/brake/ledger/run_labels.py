"""An index of runs, in the order of their start, by what a run can have several of: agents, keys and tags.

So a filtered list reads one page of it, whether its filter matches most runs or none.
"""

from collections.abc import Iterable, Mapping

from brake.core.scopes import AGENT, KEY, Payer, Scope
from brake.ledger import sql
from brake.ledger.keys import Key
from brake.ledger.store import Tx

_AGENT, _KEY = Scope(AGENT).text, Scope(KEY).text
_OF_RUN = "started_at, session FROM runs WHERE session = ?"
_NOTE = f"""INSERT INTO run_labels (label, run_at, run) SELECT label, started_at, session FROM (
    SELECT '{_AGENT}' || agent AS label, {_OF_RUN} UNION ALL SELECT '{_KEY}' || key_id, {_OF_RUN}
    UNION ALL SELECT CAST(? AS TEXT), {_OF_RUN}
) AS labels WHERE label NOT IN ('{_AGENT}', '{_KEY}') ON CONFLICT (label, run_at, run) DO NOTHING"""


def of_agent(name: str) -> str:
    """The name that a run goes by, or a coding agent that was recognised in it."""
    return _AGENT + name


def of_key(key_id: str) -> str:
    """The run's own key, or one that it was minted under, at any depth."""
    return _KEY + key_id


def of_tag(name: str, value: str) -> str:
    """No label holds a line break, so two tags never come out alike."""
    return f"tag:{name}\n{value}"


def start(tx: Tx, key: Key, tags: Mapping[str, str]) -> None:
    labels = {of_agent(name) for name in (key.agent, key.client) if name}
    labels.update(of_key(scope.name) for scope in key.payer().scopes() if scope.kind == KEY)
    labels.update(of_tag(*tag) for tag in tags.items())
    rows = [(label, key.created_at, key.session) for label in sorted(labels)]
    tx.many(sql.insert("run_labels", ("label", "run_at", "run")), rows)


def note_calls(tx: Tx, payers: Iterable[Payer]) -> None:
    """A call may have made its run's row, or shown another coding agent in it."""
    tx.many(_NOTE, [(each.session, each.session, of_agent(each.client), each.session) for each in payers])
