"""The caps, keys, kills and circuits in force.

A `Rules` is valid for one revision of the ledger. Whatever changes them calls `changed`, and every
transaction checks the revision first, so what is remembered here is never stale. Transactions that see
the same revision may share one, from any thread.
"""

from collections.abc import Collection, Iterator, Sequence

import msgspec
from msgspec import Struct

from brake.core.errors import BrakeError
from brake.core.scopes import ALL_TRAFFIC, KEY, SESSION, Payer, Scope, Scopes
from brake.core.windows import PERIODS, Period, Window, window
from brake.ledger import keys, messages, owners, stored_caps
from brake.ledger.keys import Key
from brake.ledger.policy import QUERIES as POLICY_QUERIES
from brake.ledger.policy import LoopRule, OnBreach, Policy
from brake.ledger.store import Query, Row, Tx

REVISIONS: Query = ("SELECT revision, policy_version FROM meta", ())

_MOST_REMEMBERED = 50_000
_KILLS_CIRCUITS_AND_PATTERNS = """SELECT 'kill', target, reason, 0 FROM kills
    UNION ALL SELECT 'circuit', subject, reason, ends FROM circuits WHERE ends > ?
    UNION ALL SELECT 'cap', scope, '', 0 FROM caps WHERE pattern = 1"""


class Cap(Struct, frozen=True, gc=False):
    scope: Scope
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
        overrides = (info.daily_override for info in owners.owners(tx).values())
        self._daily_override = min((amount for amount in overrides if amount is not None), default=None)
        rows = tx.rows(_KILLS_CIRCUITS_AND_PATTERNS, (tx.now,))
        self.kills: dict[Scope, str] = {Scope.of(row[1]): row[2] for row in rows if row[0] == "kill"}
        """The reason for each."""
        self.circuits: dict[Scope, int] = {Scope.of(row[1]): row[3] for row in rows if row[0] == "circuit"}
        """When each pause by the loop breaker ends."""
        self.loop_causes: dict[Scope, str] = {Scope.of(row[1]): row[2] for row in rows if row[0] == "circuit"}
        named = (Scope.of(text) for text in sorted({row[1] for row in rows}))
        self.patterns = tuple(scope for scope in named if scope.is_pattern)
        """Those that are capped or killed."""
        self._keys: dict[str, Key] = {}
        self._caps: dict[Scope, list[Cap]] = {}
        self._loop_rules: dict[str, LoopRule] = {}
        self._windows: dict[Period, Window] = {}

    def window(self, period: Period, at: int) -> Window:
        known = self._windows.get(period)
        if known is None or not known.start <= at < known.end:
            known = self._windows[period] = window(period, at, self.policy.zone)
        return known

    def key(self, tx: Tx, key_id: str) -> Key | None:
        if key_id not in self._keys:
            self.load_keys(tx, [Scope(KEY, key_id)])
        return self._keys.get(key_id)

    def caps(self, tx: Tx, scope: Scope) -> list[Cap]:
        caps = self._caps.get(scope)
        return self._read_caps(tx, [scope])[scope] if caps is None else caps

    def queries(self, scopes: Collection[Scope]) -> Iterator[Query]:
        """Those that `load_keys` and `load_caps` would make now."""
        yield from keys.id_queries(self._unknown_keys(scopes))
        yield from stored_caps.queries(self._unknown_caps(scopes))

    def load_keys(self, tx: Tx, scopes: Collection[Scope]) -> None:
        """Reads together what `key` would read one key at a time."""
        if unknown := self._unknown_keys(scopes):
            tx.expect(keys.id_queries(unknown))
            self._keys.update({key.id: key for key in keys.by_ids(tx, unknown)})

    def load_caps(self, tx: Tx, scopes: Collection[Scope]) -> None:
        """Reads together what `caps` would read one scope at a time."""
        if unknown := self._unknown_caps(scopes):
            self._read_caps(tx, unknown)

    def scopes(self, payer: Payer, model: str) -> Scopes:
        """Every scope of a call that a cap or a kill can be on."""
        if not self.patterns:
            return payer.scopes()
        return self.with_patterns((*self.routed_into(model), *payer.scopes()), model)

    def routed_into(self, model: str) -> Scopes:
        """The patterns that the model is not in, but whose models have answered its calls."""
        if not (routed := self.policy.routed):
            return ()
        return tuple(pattern for pattern in self.patterns if model in routed.get(pattern.text, ()))

    def with_patterns(self, scopes: Scopes, model: str) -> Scopes:
        return (*[pattern for pattern in self.patterns if pattern.matches(model)], *scopes)

    def loop_rule(self, tx: Tx, payer: Payer) -> LoopRule:
        """The org's, as the payer's session and those around it have changed it."""
        rule = self._loop_rules.get(payer.key_id)
        if rule is None:
            rule = self.policy.org.loop
            for key in reversed(self.session_keys(tx, payer)):
                own = msgspec.json.decode(key.loop_rule, type=dict[str, int | None])
                rule = rule.changed(own, may_loosen=not (key.parent_id or key.inherited))
            self._loop_rules[payer.key_id] = rule
        return rule

    def paused_parent(self, tx: Tx, payer: Payer) -> Scope | None:
        """The key that the loop breaker has paused, among those of the sessions around a child session."""
        around = self.keys_around(tx, payer)
        return next((key.scope for key in around if self.circuits.get(key.scope, 0) > tx.now), None)

    def bar(self, tx: Tx, payer: Payer, scopes: Sequence[Scope]) -> BrakeError | None:
        """The dead key or the kill that stops all of a payer's calls."""
        if refusal := self.dead_key(tx, payer):
            return refusal
        if self.kills:
            for scope in reversed(scopes):
                if scope in self.kills:
                    return messages.killed(scope, self.kills[scope])
        return None

    def dead_key(self, tx: Tx, payer: Payer) -> BrakeError | None:
        """A key dies with the key that minted it, and a child session's with those around it."""
        for scope in reversed(payer.scopes()) if payer.key_id else ():
            if scope.kind == KEY:
                key = self.key(tx, scope.name)
                if key is None or key.revoked:
                    return messages.invalid_key("has been revoked")
                if key.expires_at <= tx.now:
                    return messages.expired_session() if key.session else messages.invalid_key("has expired")
        return None

    def session_keys(self, tx: Tx, payer: Payer) -> list[Key]:
        """Its own, and then those around it."""
        found = (self.key(tx, scope.name) for scope in payer.scopes() if scope.kind == KEY)
        return [key for key in found if key and key.session]

    def keys_around(self, tx: Tx, payer: Payer) -> list[Key]:
        """Those of the sessions around a child session."""
        return self.session_keys(tx, payer)[1:] if payer.inherited else []

    def _unknown_keys(self, scopes: Collection[Scope]) -> list[str]:
        return [scope.name for scope in scopes if scope.kind == KEY and scope.name not in self._keys]

    def _unknown_caps(self, scopes: Collection[Scope]) -> list[Scope]:
        return [scope for scope in scopes if scope not in self._caps]

    def _read_caps(self, tx: Tx, scopes: list[Scope]) -> dict[Scope, list[Cap]]:
        found = {scope: self._caps_of(scope, *rows) for scope, *rows in stored_caps.read(tx, scopes)}
        if len(self._caps) >= _MOST_REMEMBERED:
            self._caps.clear()
        self._caps.update(found)
        return found

    def _caps_of(self, scope: Scope, stored: list[Row], topups: list[Row]) -> list[Cap]:
        budget = self.policy.budget
        found: dict[Period, tuple[int | None, str, OnBreach]] = {}
        if scope == ALL_TRAFFIC:
            found["hour"] = (budget.hour, "settings", budget.on_breach)
            found["day"] = (budget.day, "settings", budget.on_breach)
            if self._daily_override is not None:
                found["day"] = (self._daily_override, "environment", "block")
        elif scope.kind == SESSION:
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
    own = (owners.QUERY, (_KILLS_CIRCUITS_AND_PATTERNS, (tx.now,)))
    if known is None:
        tx.expect((REVISIONS, *own, *POLICY_QUERIES))
    revision, policy_revision = tx.rows(*REVISIONS)[0]
    if known is not None and known.revision == revision:
        return known
    same_policy = known is not None and known.policy.revision == policy_revision
    tx.expect(own if same_policy else (*own, *POLICY_QUERIES))
    policy = known.policy if known is not None and same_policy else Policy(tx, policy_revision)
    return Rules(tx, revision, policy)


def changed(tx: Tx) -> None:
    tx.run("UPDATE meta SET revision = revision + 1")
