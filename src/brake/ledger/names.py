"""Runs and keys by the names that people know them by, in place of their ids."""

from brake.core.scopes import KEY, SESSION, Scope
from brake.ledger import keys
from brake.ledger.keys import Key
from brake.ledger.queries import runs
from brake.ledger.store import Tx


def key_of(tx: Tx, scope: Scope) -> Key | None:
    return keys.by_id(tx, scope.name) if scope.kind == KEY else keys.by_session(tx, scope.name_if(SESSION))


def of(tx: Tx, scope: Scope) -> str:
    """As in `the run of claude in shop` or `key ci`. Any other scope has only its text."""
    key = key_of(tx, scope)
    if key is None:
        return scope.text
    if not key.session:
        return f"key {key.name}"
    return _run_of(tx, key)


def run_of(tx: Tx, scope: Scope) -> str:
    """Empty unless the scope is a minted session, or its key."""
    key = key_of(tx, scope)
    return _run_of(tx, key) if key and key.session else ""


def _run_of(tx: Tx, key: Key) -> str:
    run = runs.find(tx, key.session)
    what = key.name if key.name != key.session else (run and run.program) or f"agent {key.agent}"
    return f"the run of {what}" + (f" in {key.project}" if key.project else "")
