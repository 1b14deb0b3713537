"""The loop breaker. Only calls that are admitted, and that the provider doesn't reject, are counted."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

import msgspec
from msgspec import Struct

from brake.core.scopes import KEY, SESSION, Payer, Scope
from brake.core.text import command
from brake.core.windows import MINUTE, SECOND
from brake.ledger import bounds
from brake.ledger import rules as rules_module
from brake.ledger.keys import Key
from brake.ledger.policy import LoopRule
from brake.ledger.store import Query, Tx, all_rows, marks

STUCK_WINDOWS = 5
_MOST_STEPS = 1_000_000
_ANY_REQUEST = 0  # The digest under which a session's calls of any kind are counted.
_PER_MINUTE = "calls in a minute"


class Streak(Struct, frozen=True, gc=False):
    """A conversation that ends in a repeating cycle of tool calls and results."""

    digest: int
    """Of the conversation and the cycle."""
    steps: int
    """How many tool calls the repetition covers."""
    cycle: int

    def bounded(self) -> "Streak":
        steps, cycle = (bounds.number(each, _MOST_STEPS) for each in (self.steps, self.cycle))
        return Streak(bounds.digest(self.digest), steps, cycle)


def subject(payer: Payer) -> Scope | None:
    """What a loop pauses. A caller with neither a key nor a session id cannot be told from others."""
    if payer.key_id:
        return Scope(KEY, payer.key_id)
    return Scope(SESSION, payer.session) if payer.session else None


def remedy(cause: str, rule: LoopRule, sessions: Sequence[Key]) -> str:
    """Where the rule that gave this cause is set. `sessions` are the caller's keys, the outermost last."""
    name, flag, limit = ("identical", "--identical", rule.identical)
    if cause.endswith(_PER_MINUTE):
        name, flag, limit = ("perMinute", "--per-minute", rule.per_minute)
    setters = [key for key in sessions if limit and msgspec.json.decode(key.loop_rule).get(name) == limit]
    if setters := setters or [key for key in sessions if not key.parent_id]:
        which = "the session" if setters[-1] is sessions[0] else "its parent session"
        return f"the user can start {which} with a higher {flag}, or {flag} none"
    return f"an admin can raise the limit with `{command('org', 'set', flag, 'N')}`"


@lru_cache(maxsize=4096)
def _subject_text(payer: Payer) -> str:
    scope = subject(payer)
    return scope.text if scope else ""


def queries(calls: Collection[tuple[Payer, int]]) -> Iterator[Query]:
    """What `Repeats` reads, for these payers and fingerprints."""
    if subjects := {_subject_text(payer) for payer, _ in calls} - {""}:
        digests = {_ANY_REQUEST, *[digest for _, digest in calls]}
        which = f"subject IN ({marks(len(subjects))}) AND digest IN ({marks(len(digests))})"
        yield f"SELECT subject, digest, ends, seen FROM repeats WHERE {which}", (*subjects, *digests)


class Repeats:
    """The counts that a batch of calls needs, in fixed windows that start at a request's first sighting."""

    def __init__(self, tx: Tx, calls: Collection[tuple[Payer, int]]) -> None:
        self._tx = tx
        self._counts: dict[tuple[str, int], tuple[int, int]] = {}
        self._changed: set[tuple[str, int]] = set()
        for name, digest, ends, seen in all_rows(tx, queries(calls)):
            if ends > tx.now:
                self._counts[name, digest] = (ends, seen)

    def count(self, rule: LoopRule, payer: Payer, fingerprint: int, streak: Streak | None) -> str | None:
        """Counts a call, or says what the caller did to trip the breaker."""
        name = _subject_text(payer)
        if not name or rule.cooldown_sec is None:
            return None
        if rule.identical is not None and rule.window_sec is not None:
            span = rule.window_sec * SECOND
            if streak is not None and self._stuck(name, streak, rule.identical, STUCK_WINDOWS * span):
                return f"repeated the same tool calls, with the same results, {rule.identical} times"
            if self._add(name, fingerprint, span) > rule.identical:
                return f"sent the same request more than {rule.identical} times in {rule.window_sec} seconds"
        if (
            payer.session
            and rule.per_minute is not None
            and self._add(name, _ANY_REQUEST, MINUTE) > rule.per_minute
        ):
            return f"sent more than {rule.per_minute} {_PER_MINUTE}"
        return None

    def trip(self, paused: Scope, ends: int, cause: str) -> None:
        self._changed = {key for key in self._changed if key[0] != paused.text}
        reset(self._tx, paused)
        self._tx.run(
            "INSERT INTO circuits (subject, ends, reason) VALUES (?, ?, ?)", (paused.text, ends, cause)
        )

    def write(self) -> None:
        if self._changed:
            self._tx.many(
                "INSERT INTO repeats (subject, digest, ends, seen) VALUES (?, ?, ?, ?) "
                "ON CONFLICT (subject, digest) DO UPDATE SET ends = excluded.ends, seen = excluded.seen",
                [(*key, *self._counts[key]) for key in self._changed],
            )

    def _add(self, name: str, digest: int, span: int) -> int:
        key = (name, digest)
        ends, seen = self._counts.get(key, (self._tx.now + span, 0))
        self._counts[key] = (ends, seen + 1)
        self._changed.add(key)
        return seen + 1

    def _stuck(self, name: str, streak: Streak, identical: int, span: int) -> bool:
        """Whether the last `identical` steps all happened within `span`, and since the last reset."""
        tx = self._tx
        tx.run(
            "INSERT INTO streaks (subject, digest, steps, at) VALUES (?, ?, ?, ?) "
            "ON CONFLICT (subject, digest, steps) DO UPDATE SET at = excluded.at",
            (name, streak.digest, streak.steps, tx.now),
        )
        if streak.steps < identical:
            return False
        # A cycle shows only on its second round. The steps before that are taken to have kept the same pace.
        first = max(streak.steps - identical + 1, 2 * streak.cycle)
        allowed = span * (streak.steps - first) // max(identical - 1, 1)
        query = "SELECT 1 FROM streaks WHERE subject = ? AND digest = ? AND steps <= ? AND at >= ? LIMIT 1"
        return bool(tx.rows(query, (name, streak.digest, first, tx.now - allowed)))


def uncount(tx: Tx, calls: list[tuple[Payer, int]]) -> None:
    """Takes back calls that the provider rejected, so that retrying its errors is no loop."""
    tx.many(
        "UPDATE repeats SET seen = seen - 1 WHERE subject = ? AND digest IN (?, ?) AND seen > 0",
        [(_subject_text(payer), bounds.digest(fingerprint), _ANY_REQUEST) for payer, fingerprint in calls],
    )


def reset(tx: Tx, paused: Scope) -> None:
    for table in ("circuits", "repeats", "streaks"):
        tx.run(f"DELETE FROM {table} WHERE subject = ?", (paused.text,))
    rules_module.changed(tx)
