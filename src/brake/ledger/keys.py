"""Virtual keys. Only a key's digest is stored."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from brake.core import ids
from brake.core.errors import invalid_input
from brake.core.scopes import ALL_TRAFFIC, KEY, SESSION, Payer, Scope, pack, unpack
from brake.core.windows import FOREVER
from brake.ledger import bounds, sql
from brake.ledger.store import Query, Tx, all_rows, among, scalar

DEEPEST_CHILD = 8


class Key(Struct, frozen=True):
    id: str
    digest: str
    prefix: str
    created_at: int
    name: str
    agent: str = ""
    session: str = ""
    parent_id: str = ""
    can_mint: int = 0
    strict: int = 0
    credentials: str = "{}"
    """JSON: the stored credential to use for each provider that has one chosen."""
    owner: str = ""
    """The process that an embedded session dies with."""
    expires_at: int = FOREVER
    revoked: int = 0
    user_name: str = ""
    project: str = ""
    inherited: str = ""
    """For a child session: `bequest()` of its parent session's key."""
    loop_rule: str = "{}"
    """JSON: the fields of the org's loop rule that this session replaces."""
    max_output: int = 0
    """The most output tokens that one call may ask for. 0 is no limit."""
    quota_percent: int = 0
    """How full a subscription's window may get. 0 is no limit."""
    client: str = ""
    """The coding agent that is the session's command. A call that shows no other counts as that agent's."""

    @property
    def scope(self) -> Scope:
        return Scope(KEY, self.id)

    @property
    def session_scope(self) -> Scope:
        return Scope(SESSION, self.session)

    def payer(self, provider: str = "", session: str = "", client: str = "") -> Payer:
        """`session` is the one that the caller names, which counts only for a key that has none itself."""
        names = (self.id, self.parent_id, client or self.client, self.project, self.user_name, self.inherited)
        return Payer(provider, self.agent, self.session or session, *names)

    def bequest(self) -> str:
        """The scopes that a child of this session counts against too, packed."""
        if sum(scope.kind == SESSION for scope in unpack(self.inherited)) >= DEEPEST_CHILD:
            raise invalid_input(f"Sessions can be nested only {DEEPEST_CHILD} deep.")
        return pack(scope for scope in self.payer().scopes() if scope != ALL_TRAFFIC)

    def sessions(self) -> list[Scope]:
        """Its own session and those around it, the outermost last."""
        return [scope for scope in self.payer().scopes() if scope.kind == SESSION]

    def is_within(self, other: "Key") -> bool:
        """Whether it is a child of that key's session, at any depth."""
        return bool(other.session) and other.session_scope in unpack(self.inherited)

    def chosen_credentials(self) -> dict[str, str]:
        return msgspec.json.decode(self.credentials, type=dict[str, str])


COLUMNS = ", ".join(Key.__struct_fields__)
_AMONG = f"SELECT {COLUMNS} FROM keys WHERE id IN ({{}})"
_BY_DIGEST = f"SELECT {COLUMNS} FROM keys WHERE digest = ?"


def id_queries(key_ids: Iterable[str]) -> Iterator[Query]:
    return among(_AMONG, key_ids)


def digest_query(digest: str) -> Query:
    return _BY_DIGEST, (digest,)


def by_ids(tx: Tx, key_ids: Iterable[str]) -> list[Key]:
    return [Key(*row) for row in all_rows(tx, id_queries(key_ids))]


def by_id(tx: Tx, key_id: str) -> Key | None:
    return next(iter(by_ids(tx, [key_id])), None)


def by_token(tx: Tx, token: str) -> Key | None:
    return by_digest(tx, ids.digest(token))


def by_digest(tx: Tx, digest: str) -> Key | None:
    return next((Key(*row) for row in tx.rows(*digest_query(digest))), None)


def by_session(tx: Tx, session: str) -> Key | None:
    return next(iter(_select(tx, "session = ?", (session,))), None) if session else None


def live_sessions(tx: Tx) -> list[Key]:
    return _select(tx, "revoked = 0 AND expires_at > ? AND session <> '' ORDER BY created_at DESC", (tx.now,))


def live_within(tx: Tx, session: Scope) -> int:
    """How many live child sessions it has, at any depth."""
    query = f"SELECT COUNT(*) FROM keys WHERE revoked = 0 AND expires_at > ? AND {sql.contains('inherited')}"
    return scalar(tx, query, (tx.now, pack([session])))


def innermost(key: Key, named: Iterable[Key | None]) -> Key:
    """Follows the keys that a request names, as far as they lead from `key` into its child sessions."""
    for each in named:
        if each and each.is_within(key):
            key = each
    return key


def create(tx: Tx, name: str, **fields: Any) -> tuple[Key, str]:
    """The new key, and its token, which is never seen again."""
    token = ids.new_secret(ids.KEY_PREFIX)
    fields |= {each: bounds.text(fields[each]) for each in ("project", "user_name") if each in fields}
    key = Key(ids.new_id("key"), ids.digest(token), token[:12], tx.now, name, **fields)
    tx.run(sql.insert("keys", Key.__struct_fields__), msgspec.structs.astuple(key))
    return key, token


def revoke(tx: Tx, key_id: str) -> None:
    """With the sessions that it minted, and their child sessions."""
    condition = f"(id = ? OR parent_id = ? OR {sql.contains('inherited')})"
    _revoke(tx, condition, (key_id, key_id, pack([Scope(KEY, key_id)])))


def revoke_owned(tx: Tx, owner: str) -> None:
    _revoke(tx, "owner = ?", (owner,))


def _revoke(tx: Tx, condition: str, parameters: Sequence[Any]) -> None:
    which = f"WHERE revoked = 0 AND {condition}"
    live = f"SELECT session FROM keys {which} AND expires_at > ?"
    tx.run(f"UPDATE runs SET ended_at = ? WHERE session IN ({live})", (tx.now, *parameters, tx.now))
    tx.run(f"UPDATE keys SET revoked = 1 {which}", parameters)


def _select(tx: Tx, condition: str, parameters: Sequence[Any]) -> list[Key]:
    return [Key(*row) for row in tx.rows(f"SELECT {COLUMNS} FROM keys WHERE {condition}", parameters)]
