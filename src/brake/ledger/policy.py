"""Policy: the JSON documents that every process and node reads from the ledger, not from its own files."""

from typing import Any, Literal, TypeVar
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct

from brake.core.charges import AccountDefaults
from brake.ledger import accounts
from brake.ledger.store import Query, Store, Tx

T = TypeVar("T")

CATALOG = "catalog"  # The table from `brake prices update`. It is large, so it is read only by name.
ROUTED = "routed"
_NOTHING_LEARNED = AccountDefaults()
_DOCUMENTS: Query = ("SELECT name, body FROM documents WHERE name <> ?", (CATALOG,))
QUERIES = (_DOCUMENTS, accounts.QUERY)
"""What `Policy` reads."""


OnBreach = Literal["block", "warn", "downgrade"]
Routed = dict[str, dict[str, str]]
"""For a pattern, the models outside it that were asked for, each with the one inside it that answered."""


class Budget(Struct, frozen=True):
    """Caps are nano-dollars, and None is no cap."""

    day: int | None = None
    hour: int | None = None
    session: int | None = None
    on_breach: OnBreach = "block"
    thresholds: tuple[int, ...] = (50, 80, 95)
    ladders: tuple[tuple[str, ...], ...] = ()


class Downgrade(Struct, frozen=True):
    enabled: bool = False
    threshold: int = 80


class LoopRule(Struct, frozen=True, rename="camel"):
    """None switches a rule off."""

    identical: int | None = 20
    window_sec: int | None = 60
    per_minute: int | None = 300
    cooldown_sec: int | None = 600

    def changed(self, own: dict[str, int | None], may_loosen: bool) -> "LoopRule":
        """With a session's `identical` and `perMinute`, which bind even if the org's breaker is off."""
        usual = LoopRule()
        counts = {
            "identical": self.identical if self.cooldown_sec and self.window_sec else None,
            "perMinute": self.per_minute if self.cooldown_sec else None,
        }
        for name, asked in own.items():
            counts[name] = asked if may_loosen else min(filter(None, (asked, counts[name])), default=None)
        window, cooldown = self.window_sec or usual.window_sec, self.cooldown_sec or usual.cooldown_sec
        return LoopRule(counts["identical"], window, counts["perMinute"], cooldown)


class Org(Struct, frozen=True, rename="camel"):
    name: str = "default"
    time_zone: str = "UTC"
    loop: LoopRule = LoopRule()


class Policy:
    def __init__(self, tx: Tx, revision: int) -> None:
        self.revision = revision
        self._bodies: dict[str, str] = dict(tx.rows(*_DOCUMENTS))
        self.budget = self.get("budget", Budget, Budget())
        self.downgrade = self.get("downgrade", Downgrade, Downgrade())
        self.org = self.get("org", Org, Org())
        self.routed: Routed = self.get(ROUTED, Routed, {})
        self.zone = ZoneInfo(self.org.time_zone)
        self._accounts = accounts.load(tx)

    def account_defaults(self, provider: str, account: int) -> AccountDefaults:
        return self._accounts.get((provider, account), _NOTHING_LEARNED)

    def get(self, name: str, kind: type[T], default: T) -> T:
        body = self._bodies.get(name, "null")
        return default if body == "null" else msgspec.json.decode(body, type=kind)

    @property
    def prices(self) -> dict[str, Any]:
        return self.get("prices", dict[str, Any], {})


def catalog(tx: Tx) -> bytes | None:
    rows = tx.rows("SELECT body FROM documents WHERE name = ?", (CATALOG,))
    return rows[0][0].encode() if rows else None


def put(tx: Tx, name: str, value: object, edited_at: int | None = None) -> None:
    tx.run(
        "INSERT INTO documents (name, body, edited_at) VALUES (?, ?, ?) "
        "ON CONFLICT (name) DO UPDATE SET body = excluded.body, edited_at = excluded.edited_at",
        (name, msgspec.json.encode(value).decode(), tx.now if edited_at is None else edited_at),
    )
    changed(tx)


def changed(tx: Tx) -> None:
    """Makes every process read the policy again, and price again the calls that it has not admitted yet."""
    tx.run("UPDATE meta SET revision = revision + 1, policy_version = policy_version + 1")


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


def adopted_sections(tx: Tx, source: str) -> dict[str, str]:
    """The sections of a settings file, as JSON, when the ledger last saw that file."""
    return dict(tx.rows("SELECT section, body FROM sources WHERE path = ?", (source,)))


def note_adopted(tx: Tx, source: str, bodies: dict[str, str]) -> None:
    tx.run("DELETE FROM sources WHERE path = ?", (source,))
    rows = [(source, *item) for item in bodies.items()]
    tx.many("INSERT INTO sources (path, section, body) VALUES (?, ?, ?)", rows)


def edit_times(tx: Tx) -> dict[str, int]:
    return dict(tx.rows("SELECT name, edited_at FROM documents"))
