"""What has held each session up: its refusals, and the cap, kill, pause or quota behind each."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from brake.core.errors import BrakeError
from brake.core.money import MICRO
from brake.core.scopes import PROVIDER, Payer, Scope
from brake.ledger import keys, loops, sql
from brake.ledger.keys import Key
from brake.ledger.rules import Rules
from brake.ledger.store import Query, Tx, all_rows, among

Refusal = tuple[Payer, BrakeError]

_CAUSES_KEPT = 8
_HISTORIES = """SELECT id, keys.last_stop, program, keys.refused, ended_at, paused_at, paused_ms, waited_ms
    FROM keys LEFT JOIN runs ON runs.session = keys.session WHERE id IN ({})"""
_NAMED_HISTORIES = """SELECT session, last_stop, program, refused, ended_at, paused_at, paused_ms, waited_ms
    FROM runs WHERE NOT EXISTS (SELECT 1 FROM keys WHERE keys.session = runs.session) AND session IN ({})"""
_OF_FAMILY = f"session IN {sql.FAMILY} AND session <> '' AND at > ?"
_CALLED_SINCE = f"""SELECT 1 FROM holds WHERE {_OF_FAMILY} AND amount > 0
    UNION ALL SELECT 1 FROM calls WHERE {_OF_FAMILY} AND hold > 0 LIMIT 1"""
_NOTE_ON_RUN = "UPDATE runs SET refused = refused + 1, last_stop = ? WHERE session = ?"
_NOTE_ON_KEY = "UPDATE keys SET refused = refused + 1, last_stop = COALESCE(?, last_stop) WHERE id = ?"


class LastStop(Struct):
    """What a session's summary says of its latest refusal."""

    type: str
    message: str
    advice: str


class Cause(Struct, omit_defaults=True):
    """A cap, a kill, a loop pause or a quota, as it stood when it last refused one of a session's calls."""

    type: str
    at: int
    scope: str
    period: str = ""
    """The cap's period, or the quota's window."""
    resets_at: str | None = None
    cap_micros: int = 0
    needed: int = 0


class _StoredStop(LastStop):
    causes: list[Cause] = []


class History(NamedTuple):
    """What has held a session up."""

    last: LastStop | None
    causes: list[Cause]
    """Newest first."""
    program: str
    refused: int
    ended_at: int
    paused_at: int
    paused_ms: int
    waited_ms: int


def of_keys(tx: Tx, key_ids: Iterable[str]) -> dict[str, History]:
    return _histories(tx, _HISTORIES, key_ids)


def of_named(tx: Tx, sessions: Iterable[str]) -> dict[str, History]:
    """Of those among these sessions that a client only named, and that have made a call."""
    return _histories(tx, _NAMED_HISTORIES, sessions)


def _histories(tx: Tx, query: str, names: Iterable[str]) -> dict[str, History]:
    found = {}
    for name, text, program, *numbers in all_rows(tx, among(query, names)):
        stored = msgspec.json.decode(text, type=_StoredStop) if text else None
        last = stored and LastStop(stored.type, stored.message, stored.advice)
        causes = stored.causes if stored else []
        found[name] = History(last, causes, program or "", *sql.integers(tuple(numbers)))
    return found


def troubled_sessions(tx: Tx) -> list[Key]:
    """The live sessions that are paused or have had a refusal, newest first."""
    paused = "EXISTS (SELECT 1 FROM runs WHERE runs.session = keys.session AND paused_at <> 0)"
    live = "revoked = 0 AND expires_at > ? AND session <> ''"
    query = (
        f"SELECT {keys.COLUMNS} FROM keys WHERE {live} AND (refused > 0 OR {paused}) ORDER BY created_at DESC"
    )
    return [Key(*row) for row in tx.rows(query, (tx.now,))]


def called_since(tx: Tx, session: str, at: int) -> bool:
    """Whether a call that needed money was admitted after that time, in the session or one inside it."""
    return bool(tx.rows(_CALLED_SINCE, (session, at) * 2))


def note_ending(tx: Tx, key: Key, error: BrakeError) -> None:
    """For what ended a session's command without refusing any call."""
    last = _stored(key.payer(), error, [], tx.now)
    tx.run("UPDATE keys SET last_stop = ? WHERE id = ?", (last, key.id))


def _noted_on(tx: Tx, rules: Rules, refusals: Sequence[Refusal]) -> tuple[set[str], set[str]]:
    """The sessions that may be only named, and the keys, whose histories these refusals can change."""
    payers = {payer for payer, _ in refusals}
    around = {key.id for payer in payers for key in rules.keys_around(tx, payer)}
    sessions = {payer.session for payer in payers if not payer.parent_id}
    return sessions, {payer.key_id for payer in payers} | around


def queries(tx: Tx, rules: Rules, refusals: Sequence[Refusal]) -> list[Query]:
    """What `note` reads."""
    sessions, key_ids = _noted_on(tx, rules, refusals)
    return [*among(_NAMED_HISTORIES, sessions), *among(_HISTORIES, key_ids)]


def note(tx: Tx, rules: Rules, refusals: Sequence[Refusal]) -> None:
    """A session that a client only named has no key, so it keeps its refusals in its run.

    A child session's refusal counts in each session around it, but stops only those that it binds too.
    """
    sessions, key_ids = _noted_on(tx, rules, refusals)
    of_run = {session: history.causes for session, history in of_named(tx, sessions).items()}
    of_key = {key_id: history.causes for key_id, history in of_keys(tx, key_ids).items()}
    for payer, error in refusals:
        if not payer.parent_id and payer.session in of_run:
            tx.run(_NOTE_ON_RUN, (_stored(payer, error, of_run[payer.session], tx.now), payer.session))
        elif payer.key_id in of_key:
            tx.run(_NOTE_ON_KEY, (_stored(payer, error, of_key[payer.key_id], tx.now), payer.key_id))
            for key in rules.keys_around(tx, payer):
                last = _stored(payer, error, of_key[key.id], tx.now) if _binds(payer, error, key) else None
                tx.run(_NOTE_ON_KEY, (last, key.id))


def _binds(payer: Payer, error: BrakeError, parent: Key) -> bool:
    """Whether what refused a child session's call would have refused the same call of the parent's."""
    scope = Scope.of(error.fields.get("scope") or error.fields.get("target") or "")
    if scope.is_pattern or scope in parent.payer(payer.provider, client=payer.client).scopes():
        return True
    return bool(error.kind == "quota_reached" and 0 < parent.quota_percent <= error.fields["usedPercent"])


def _stored(payer: Payer, error: BrakeError, causes: list[Cause], at: int) -> str:
    """Puts the refusal's cause first in `causes`, and returns what `last_stop` then holds."""
    if new := _cause_of(payer, error, at):
        others = [
            old for old in causes if (old.type, old.scope, old.period) != (new.type, new.scope, new.period)
        ]
        causes[:] = [new, *others][:_CAUSES_KEPT]
    return msgspec.json.encode(_StoredStop(error.kind, error.message, error.advice, causes)).decode()


def _cause_of(payer: Payer, error: BrakeError, at: int) -> Cause | None:
    kind, fields = error.kind, error.fields
    if kind == "budget_exceeded" and "scope" in fields:
        cap = (fields["scope"], fields["period"], fields["resetsAt"], fields["cap"])
        return Cause(kind, at, *cap, fields["needed"] * MICRO)
    if kind == "quota_reached":
        return Cause(kind, at, Scope(PROVIDER, payer.provider).text, fields["window"], fields["resetsAt"])
    if kind == "killed" and "target" in fields:
        return Cause(kind, at, fields["target"])
    paused = loops.subject(payer)
    return Cause(kind, at, paused.text) if paused and kind == "loop_detected" else None
