"""Policy: the JSON documents that every process and node reads from the ledger, not from its own files."""

import os
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct

from brake.inside import in_session
from brake.ledger import audit
from brake.ledger.store import Store, Tx
from brake.settings.model import Budget, Downgrade, Settings
from brake.text import printable

T = TypeVar("T")

CATALOG = "catalog"  # The table from `brake prices update`. It is large, so it is read only by name.


class LoopRule(Struct, frozen=True, rename="camel"):
    """None switches a rule off."""

    identical: int | None = 20
    window_sec: int | None = 60
    per_minute: int | None = 300
    cooldown_sec: int | None = 600


class Org(Struct, frozen=True, rename="camel"):
    name: str = "default"
    time_zone: str = "UTC"
    loop: LoopRule = LoopRule()


class Policy:
    def __init__(self, tx: Tx, revision: int) -> None:
        self.revision = revision
        self._bodies: dict[str, str] = dict(
            tx.rows("SELECT name, body FROM documents WHERE name <> ?", (CATALOG,))
        )
        self.budget = self.get("budget", Budget, Budget())
        self.downgrade = self.get("downgrade", Downgrade, Downgrade())
        self.org = self.get("org", Org, Org())
        self.zone = ZoneInfo(self.org.time_zone)

    def get(self, name: str, kind: type[T], default: T) -> T:
        body = self._bodies.get(name, "null")
        return default if body == "null" else msgspec.json.decode(body, type=kind)

    @property
    def prices(self) -> dict[str, Any]:
        return self.get("prices", dict[str, Any], {})


def catalog(tx: Tx) -> bytes | None:
    rows = tx.rows("SELECT body FROM documents WHERE name = ?", (CATALOG,))
    return rows[0][0].encode() if rows else None


def put(tx: Tx, name: str, value: object) -> None:
    tx.run(
        "INSERT INTO documents VALUES (?, ?, ?) "
        "ON CONFLICT (name) DO UPDATE SET body = excluded.body, edited_at = excluded.edited_at",
        (name, msgspec.json.encode(value).decode(), tx.now),
    )
    tx.run("UPDATE meta SET revision = revision + 1, policy_revision = policy_revision + 1")


def ensure_org(store: Store) -> None:
    """A new ledger starts in this machine's time zone, or in UTC if other machines share it."""
    query = "SELECT 1 FROM documents WHERE name = 'org'"
    with store.read() as tx:
        if tx.rows(query):
            return
    org = Org(time_zone=_machine_zone()) if store.local else Org()
    with store.write() as tx:
        if not tx.rows(query):
            put(tx, "org", org)


def _machine_zone() -> str:
    import tzlocal

    try:
        return ZoneInfo(tzlocal.get_localzone_name() or "UTC").key
    except (KeyError, ValueError):
        return "UTC"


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
        if _last_seen(tx, source) == bodies and not insist:
            return
    if in_session():  # Its agent chooses which file this is.
        return
    with store.write() as tx:
        seen = _last_seen(tx, source)
        edited: dict[str, int] = dict(tx.rows("SELECT name, edited_at FROM documents"))
        for name, value in sections.items():
            if name in seen:
                wins = seen[name] != bodies[name]
            else:
                wins = value is not None and (settings.edited_at or 0) >= edited.get(name, 0)
            if wins or name == insist:
                put(tx, name, value)
                audit.record(tx, "settings", f"{name}.adopt", printable(source))
                tx.run("UPDATE documents SET edited_at = ? WHERE name = ?", (settings.edited_at, name))
        tx.run("DELETE FROM sources WHERE path = ?", (source,))
        tx.many("INSERT INTO sources VALUES (?, ?, ?)", [(source, *item) for item in bodies.items()])


def _last_seen(tx: Tx, source: str) -> dict[str, str]:
    return dict(tx.rows("SELECT section, body FROM sources WHERE path = ?", (source,)))
