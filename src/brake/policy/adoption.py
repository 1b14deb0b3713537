"""Copies a settings file's caps and prices into the ledger, where every process reads them."""

import os
from pathlib import Path

import msgspec

from brake.core.session_guard import in_session
from brake.core.text import printable
from brake.ledger import audit, policy
from brake.ledger.store import Store
from brake.policy.settings.model import Settings


def adopt(store: Store, path: Path, settings: Settings, insist: str = "") -> None:
    """Copies what has changed in a settings file since the ledger last saw it.

    So the latest edit in any file wins. A file that is seen for the first time lifts nothing by lacking a
    section, and doesn't undo an edit that is newer than itself. `insist` names a section that a command has
    just written, which counts as edited even if it reads the same.
    """
    source = str(path) if store.local else f"{os.uname().nodename}:{path}"
    sections = {"budget": settings.budget, "downgrade": settings.downgrade, "prices": settings.prices}
    if settings.edited_at is None:
        sections = {}
    bodies = {name: msgspec.json.encode(value).decode() for name, value in sections.items()}
    with store.read() as tx:
        if policy.adopted_sections(tx, source) == bodies and not insist:
            return
    if in_session():  # The session's agent could have chosen which file this is.
        return
    with store.write() as tx:
        seen, edited = policy.adopted_sections(tx, source), policy.edit_times(tx)
        for name, value in sections.items():
            if name in seen:
                wins = seen[name] != bodies[name]
            else:
                wins = value is not None and (settings.edited_at or 0) >= edited.get(name, 0)
            if wins or name == insist:
                policy.put(tx, name, value, settings.edited_at)
                audit.record(tx, "settings", f"{name}.adopt", printable(source))
        policy.note_adopted(tx, source, bodies)
