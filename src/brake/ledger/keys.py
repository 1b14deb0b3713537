"""Virtual keys. Only a key's digest is stored."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from brake.core import ids
from brake.core.scopes import Payer
from brake.core.windows import FOREVER
from brake.ledger.store import Tx, marks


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

    def payer(self, provider: str = "") -> Payer:
        return Payer(provider, self.agent, self.session, self.id, self.parent_id)

    def chosen_credentials(self) -> dict[str, str]:
        return msgspec.json.decode(self.credentials, type=dict[str, str])


COLUMNS = ", ".join(Key.__struct_fields__)


def select(tx: Tx, condition: str, parameters: Sequence[Any] = ()) -> list[Key]:
    return [Key(*row) for row in tx.rows(f"SELECT {COLUMNS} FROM keys WHERE {condition}", parameters)]


def by_id(tx: Tx, key_id: str) -> Key | None:
    return next(iter(select(tx, "id = ?", (key_id,))), None)


def by_token(tx: Tx, token: str) -> Key | None:
    return by_digest(tx, ids.digest(token))


def by_digest(tx: Tx, digest: str) -> Key | None:
    return next(iter(select(tx, "digest = ?", (digest,))), None)


def create(tx: Tx, name: str, **fields: Any) -> tuple[Key, str]:
    """The new key, and its token, which is never seen again."""
    token = ids.new_secret(ids.KEY_PREFIX)
    key = Key(ids.new_id("key"), ids.digest(token), token[:12], tx.now, name, **fields)
    values = msgspec.structs.astuple(key)
    tx.run(f"INSERT INTO keys ({COLUMNS}) VALUES ({marks(len(values))})", values)
    return key, token


def live_sessions(tx: Tx) -> list[Key]:
    return select(tx, "revoked = 0 AND expires_at > ? AND session <> '' ORDER BY created_at DESC", (tx.now,))
