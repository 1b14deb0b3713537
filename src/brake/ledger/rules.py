"""The caps, keys, kills and circuits in force.

A `Rules` is valid for one revision of the ledger. Whatever changes them calls `changed`, and every
transaction checks the revision first, so what is remembered here is never stale.
"""

from collections.abc import Sequence

from msgspec import Struct

from brake.core.errors import BrakeError
from brake.core.scopes import ORG, Payer
from brake.core.windows import PERIODS, Period, Window, window
from brake.ledger import keys, messages
from brake.ledger.keys import Key
from brake.ledger.owners import owners
from brake.ledger.policy import OnBreach, Policy
from brake.ledger.store import Row, Tx, marks

_MOST_REMEMBERED = 50_000


class Cap(Struct, frozen=True, gc=False):
    scope: str
    period: Period
    amount: int
    source: str
    """`settings`, `environment` or `ledger`."""
    on_breach: OnBreach = "block"
    topups: tuple[tuple[int, int], ...] = ()
    """When and by how much. A top-up lapses if the cap is set to another amount."""

    def limit(self, start: int, end: int) -> int:
        if not self.topups:
            return self.amount
        return self.amount + sum(amount for at, amount in self.topups if start <= at < end)


class Rules:
    def __init__(self, tx: Tx, revision: int, policy: Policy) -> None:
        self.revision = revision
        self.policy = policy
        overrides = (info.daily_override for info in owners(tx).values())
        self._daily_override = min((amount for amount in overrides if amount is not None), default=None)
        self.kills: dict[str, str] = dict(tx.rows("SELECT target, reason FROM kills"))
        self.circuits: dict[str, int] = dict(
            tx.rows("SELECT subject, ends FROM circuits WHERE ends > ?", (tx.now,))
        )
        self.keys_by_digest: dict[str, Key] = {}
        self._keys: dict[str, Key] = {}
        self._caps: dict[str, list[Cap]] = {}
        self._windows: dict[Period, Window] = {}

    def window(self, period: Period, at: int) -> Window:
        known = self._windows.get(period)
        if known is None or not known.start <= at < known.end:
            known = self._windows[period] = window(period, at, self.policy.zone)
        return known

    def key(self, tx: Tx, key_id: str) -> Key | None:
        return self._keys.get(key_id) or self._load_key(tx, "id", key_id)

    def key_for(self, tx: Tx, digest: str) -> Key | None:
        return self.keys_by_digest.get(digest) or self._load_key(tx, "digest", digest)

    def caps(self, tx: Tx, scope: str) -> list[Cap]:
        caps = self._caps.get(scope)
        if caps is None:
            self.load_caps(tx, [scope])
            caps = self._caps[scope]
        return caps

    def load_caps(self, tx: Tx, scopes: Sequence[str]) -> None:
        """Reads together what `caps` would read one scope at a time."""
        if len(self._caps) >= _MOST_REMEMBERED:
            self._caps.clear()
        if not (unknown := [scope for scope in scopes if scope not in self._caps]):
            return
        found: dict[str, tuple[list[Row], list[Row]]] = {scope: ([], []) for scope in unknown}
        among = f"WHERE scope IN ({marks(len(unknown))})"
        for scope, period, amount in tx.rows(f"SELECT scope, period, amount FROM caps {among}", unknown):
            found[scope][0].append((period, amount))
        for row in tx.rows(f"SELECT scope, period, base, at, amount FROM topups {among}", unknown):
            found[row[0]][1].append(row[1:])
        for scope, (stored, topups) in found.items():
            self._caps[scope] = self._caps_of(scope, stored, topups)

    def bar(self, tx: Tx, payer: Payer, scopes: list[str]) -> BrakeError | None:
        """The dead key or the kill that stops all of a payer's calls."""
        if refusal := self.dead_key(tx, payer):
            return refusal
        if self.kills:
            for scope in reversed(scopes):
                if scope in self.kills:
                    return messages.killed(scope, self.kills[scope])
        return None

    def dead_key(self, tx: Tx, payer: Payer) -> BrakeError | None:
        for key_id in (payer.key_id, payer.parent_id):
            if key_id:
                key = self.key(tx, key_id)
                if key is None or key.revoked:
                    return messages.invalid_key("has been revoked")
                if key.expires_at <= tx.now:
                    return messages.invalid_key("has expired")
        return None

    def _load_key(self, tx: Tx, column: str, value: str) -> Key | None:
        for key in keys.select(tx, f"{column} = ?", (value,)):
            self._keys[key.id] = self.keys_by_digest[key.digest] = key
            return key
        return None

    def _caps_of(self, scope: str, stored: list[Row], topups: list[Row]) -> list[Cap]:
        budget = self.policy.budget
        found: dict[Period, tuple[int | None, str, OnBreach]] = {}
        if scope == ORG:
            found["hour"] = (budget.hour, "settings", budget.on_breach)
            found["day"] = (budget.day, "settings", budget.on_breach)
            if self._daily_override is not None:
                found["day"] = (self._daily_override, "environment", "block")
        elif scope.startswith("sess:"):
            found["total"] = (budget.session, "settings", "block")
        for period, amount in stored:
            found[period] = (amount, "ledger", "block")
        caps = []
        for period in PERIODS:
            amount, source, on_breach = found.get(period, (None, "", "block"))
            if amount is not None:
                own = tuple((row[2], row[3]) for row in topups if row[:2] == (period, amount))
                caps.append(Cap(scope, period, amount, source, on_breach, own))
        return caps


def current(tx: Tx, known: Rules | None = None) -> Rules:
    """The rules as this transaction sees them: `known` itself, if nothing has changed."""
    revision, policy_revision = tx.rows("SELECT revision, policy_version FROM meta")[0]
    if known is not None and known.revision == revision:
        return known
    same_policy = known is not None and known.policy.revision == policy_revision
    policy = known.policy if known is not None and same_policy else Policy(tx, policy_revision)
    return Rules(tx, revision, policy)


def changed(tx: Tx) -> None:
    tx.run("UPDATE meta SET revision = revision + 1")
