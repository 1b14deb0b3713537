"""Copies a settings file's caps and prices into the ledger, where every process reads them."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from brake.core.errors import BrakeError
from brake.core.session_guard import in_session
from brake.core.text import printable
from brake.ledger import audit, policy, rules
from brake.ledger.policy import Policy
from brake.ledger.store import Store
from brake.policy.settings import file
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
        if not insist and file.edited_at(path) != settings.edited_at:
            return  # The file has changed since it was read, and these values would undo that edit.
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


def edit_section(
    store: Store, path: Path, section: str, change: Callable[[dict[str, Any], Policy], None]
) -> None:
    """Edits the file's JSON, given the policy in force, and copies the section into the ledger.

    One lock covers all three steps, so that of two edits at once the second starts from the first.
    """
    try:
        with file.locked(path):
            with store.read() as tx:
                enforced = rules.current(tx).policy
            adopt(store, path, file.edit(path, lambda document: change(document, enforced)), insist=section)
    except OSError as error:
        raise BrakeError("failed", f"{path} cannot be written: {error.strerror}.") from None
