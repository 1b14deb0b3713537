"""The kill switch of a ledger that must stay in format 1, as an older Brake is still using it.

These are the rows that the older Brake writes and watches for, so they never follow today's tables.
"""

import msgspec

from brake.core import ids
from brake.ledger.store import Tx

# The kinds of scope that format 1 has, and where a key or a call names one.
_COLUMNS = {"key": "key_id", "agent": "agent", "sess": "session", "prov": "provider"}


def has_kind(target: str) -> bool:
    return target == "org" or target.partition(":")[0] in _COLUMNS


def has_seen(tx: Tx, target: str) -> bool:
    """Whether a key or a call has come under the target."""
    kind, _, name = target.partition(":")
    if kind == "org":
        return True
    places = [("holds", _COLUMNS[kind]), ("payer_totals", _COLUMNS[kind])]
    if kind != "prov":
        places.append(("keys", "id" if kind == "key" else _COLUMNS[kind]))
    return any(
        tx.rows(f"SELECT 1 FROM {table} WHERE {column} = ? LIMIT 1", (name,)) for table, column in places
    )


def killed(tx: Tx) -> list[str]:
    return [target for (target,) in tx.rows("SELECT target FROM kills ORDER BY target")]


def kill(tx: Tx, target: str, reason: str, actor: str) -> None:
    if not tx.rows(
        "INSERT INTO kills (target, reason, at, anonymous) VALUES (?, ?, ?, 0) "
        "ON CONFLICT (target) DO UPDATE SET reason = excluded.reason, anonymous = 0 "
        "WHERE kills.anonymous = 1 RETURNING target",
        (target, reason, tx.now),
    ):
        return
    kind, _, name = target.partition(":")
    agent, session = (name if kind == "agent" else "all"), (name if kind == "sess" else "all")
    tx.run(
        "INSERT INTO stops (id, at, reason, agent, session, target, note, saved, calls) "
        "VALUES (?, ?, 'manual', ?, ?, ?, ?, 0, 1)",
        (ids.new_call_id(), tx.now, agent, session, target, reason),
    )
    alert = ids.new_id("alert")
    text = f"Its calls are refused until the kill is lifted. By: {actor}. Reason: {reason or 'none given'}."
    data = _json({"target": target, "reason": reason})
    tx.run(
        "INSERT INTO alerts (id, once, at, type, title, body, data, owner) "
        "VALUES (?, ?, ?, 'kill', ?, ?, ?, '')",
        (alert, alert, tx.now, f"The kill switch is on for {target}", text, data),
    )
    _changed(tx, actor, "kill", target, {"reason": reason})


def resume(tx: Tx, target: str, actor: str) -> bool:
    """Whether there was a kill or a loop pause to lift."""
    lifted = bool(tx.rows("DELETE FROM kills WHERE target = ? RETURNING target", (target,)))
    kind, _, name = target.partition(":")
    keys = tx.rows("SELECT id FROM keys WHERE session = ?", (name,)) if kind == "sess" else []
    for subject in (target, *(f"key:{key_id}" for (key_id,) in keys)):
        lifted |= bool(tx.rows("SELECT 1 FROM circuits WHERE subject = ? AND ends > ?", (subject, tx.now)))
        for table in ("circuits", "repeats", "streaks"):
            tx.run(f"DELETE FROM {table} WHERE subject = ?", (subject,))
    _changed(tx, actor, "resume", target, None)
    return lifted


def _changed(tx: Tx, actor: str, action: str, target: str, detail: object) -> None:
    tx.run(
        "INSERT INTO audit (id, at, actor, action, target, detail) VALUES (?, ?, ?, ?, ?, ?)",
        (ids.new_call_id(), tx.now, actor, action, target, _json(detail)),
    )
    tx.run("UPDATE meta SET revision = revision + 1")


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
