"""Runs: a row for each session, saying what ran and how it ended. `queries.runs` adds what it cost.

A minted session's row is made with its key, and `keys` marks its end. A session that a client only names
gets its row with its first call.
"""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import NamedTuple

from brake.core.errors import invalid_input
from brake.core.labels import MOST_TAGS
from brake.core.scopes import Payer
from brake.ledger import bounds, run_labels, sql
from brake.ledger.keys import Key
from brake.ledger.store import Query, Tx, scalar

MOST_HOSTS = 100

_KNOWN_FROM_A_CALL = ("session", "started_at", "key_id", "agent", "project", "user_name")
_START = sql.insert("runs", (*_KNOWN_FROM_A_CALL, "parent", "program"))
_NOTE = f"{sql.insert('runs', _KNOWN_FROM_A_CALL)} ON CONFLICT (session) DO NOTHING"


class Holder(NamedTuple):
    """Whose a session is."""

    key_id: str
    user_name: str
    is_minted: int

    def admits(self, key: Key | None) -> bool:
        """Whether a caller with this key, or with none, may name the session as its own."""
        if key is None:
            return not self.key_id
        return not self.is_minted and (key.id == self.key_id or key.user_name == self.user_name != "")


def holder_query(session: str) -> Query:
    """A first call that is still running has a hold, and no run yet."""
    return (
        "SELECT key_id, user_name, (SELECT COUNT(*) FROM keys WHERE keys.session = runs.session), 0 "
        "FROM runs WHERE session = ? "
        "UNION ALL SELECT key_id, user_name, 0, at FROM holds WHERE session = ? ORDER BY 4 LIMIT 1",
        (session, session),
    )


def holder(tx: Tx, session: str) -> Holder | None:
    rows = tx.rows(*holder_query(session))
    return Holder(*rows[0][:3]) if rows else None


def start(tx: Tx, key: Key, parent: str = "", program: str = "", tags: Mapping[str, str] = {}) -> None:
    """`parent` is the session around this one. `program` is a command's name, never its arguments."""
    if len(tags) > MOST_TAGS:
        raise invalid_input(f"must be at most {MOST_TAGS}", "tags")
    names = (key.id, key.agent, key.project, key.user_name, parent, bounds.text(program))
    tx.run(_START, (key.session, key.created_at, *names))
    bounded = {bounds.text(name): bounds.text(value) for name, value in tags.items()}
    if parent:
        for name, value in tx.rows(
            "SELECT name, value FROM run_tags WHERE session = ? ORDER BY 1", (parent,)
        ):
            bounded.setdefault(name, value)
    kept = dict(islice(bounded.items(), MOST_TAGS))
    tx.many(
        sql.insert("run_tags", ("session", "name", "value")), [(key.session, *tag) for tag in kept.items()]
    )
    run_labels.start(tx, key, kept)


def note_calls(tx: Tx, first_calls: Mapping[Payer, int]) -> None:
    """Gives a row to each of these payers' sessions that has none."""
    rows = [(p.session, at, p.key_id, p.agent, p.project, p.user_name) for p, at in first_calls.items()]
    tx.many(_NOTE, rows)
    run_labels.note_calls(tx, first_calls)


def children(tx: Tx, session: str) -> int:
    return scalar(tx, "SELECT COUNT(*) FROM runs WHERE parent = ? AND parent <> ''", (session,))


def note_waits(tx: Tx, by_session: Mapping[str, int]) -> None:
    rows = [(milliseconds, session) for session, milliseconds in by_session.items()]
    tx.many("UPDATE runs SET waited_ms = waited_ms + ? WHERE session = ?", rows)


def note_exit(tx: Tx, session: str, exit_code: int) -> None:
    tx.run("UPDATE runs SET exit_code = ? WHERE session = ?", (bounds.digest(exit_code), session))


def note_hosts(
    tx: Tx, session: str, reached: Iterable[str], blocked: Iterable[str]
) -> tuple[list[str], list[str]]:
    """Adds to a run's paid hosts, and returns all that it reached and all that it was only kept from.

    A host that was reached stays so, and such hosts are the last to be left out for want of room.
    """
    query = "SELECT host, blocked, at FROM run_hosts WHERE session = ? ORDER BY host"
    known = {host: (was_blocked, at) for host, was_blocked, at in tx.rows(query, (session,))}
    for is_blocked, hosts in enumerate((reached, blocked)):
        for host in (bounds.text(each.lower().rstrip("."), bounds.HOST_BYTES) for each in hosts):
            if host and not (is_blocked and host in known):
                known[host] = (is_blocked, tx.now)
    kept = sorted(known, key=lambda host: known[host][0])[:MOST_HOSTS]
    tx.run("DELETE FROM run_hosts WHERE session = ?", (session,))
    rows = [(session, host, *known[host]) for host in kept]
    tx.many(sql.insert("run_hosts", ("session", "host", "blocked", "at")), rows)
    return sorted(host for host in kept if not known[host][0]), sorted(
        host for host in kept if known[host][0]
    )


def pause(tx: Tx, session: str, waiting_for: str) -> None:
    """Pausing a run that is paused changes only what it waits for."""
    tx.run(
        "UPDATE runs SET paused_for = ?, paused_at = CASE WHEN paused_at = 0 THEN ? ELSE paused_at END "
        "WHERE session = ?",
        (bounds.text(waiting_for, bounds.SENTENCE_BYTES), tx.now, session),
    )


def resume(tx: Tx, session: str) -> None:
    tx.run(
        "UPDATE runs SET paused_ms = paused_ms + ? - paused_at, paused_at = 0, paused_for = '' "
        "WHERE session = ? AND paused_at <> 0",
        (tx.now, session),
    )
