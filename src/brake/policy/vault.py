"""Secrets at rest: provider credentials, and the encryption that other stored secrets share.

The key is BRAKE_MASTER_KEY, or else a file beside the settings, so a copy of the ledger gives nothing away.
"""

import base64
import hashlib
import hmac
import os
import secrets
from typing import TYPE_CHECKING

from msgspec import Struct

from brake.core import paths
from brake.core.errors import BrakeError
from brake.ledger.policy import Policy

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

CREDENTIALS = "credentials"
_SHORTEST_MASTER_KEY = 16


class Credential(Struct, frozen=True):
    id: str
    provider: str
    name: str
    sealed: str
    hint: str
    created_at: int


def credentials(policy: Policy) -> list[Credential]:
    """Oldest first."""
    return policy.get(CREDENTIALS, list[Credential], [])


def seal(secret: str) -> str:
    """Call it inside a write transaction, which lets only one process make the key file."""
    return _cipher(may_create=True).encrypt(secret.encode()).decode()


def unseal(sealed: str) -> str:
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(may_create=False).decrypt(sealed).decode()
    except InvalidToken:
        raise BrakeError(
            "conflict",
            "brake: a stored secret was encrypted with another master key.",
            advice="Set BRAKE_MASTER_KEY to that key, or remove the secret and add it again.",
        ) from None


def sign(text: str) -> str:
    """A keyed digest. Unless `has_key`, call it inside a write transaction, as with `seal`."""
    return hmac.digest(_master_key(may_create=True).encode(), text.encode(errors="replace"), "sha256").hex()


def has_key() -> bool:
    return bool(os.environ.get("BRAKE_MASTER_KEY", "").strip()) or paths.master_key_file().exists()


def _cipher(may_create: bool) -> "Fernet":
    from cryptography.fernet import Fernet

    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(_master_key(may_create).encode()).digest()))


def _master_key(may_create: bool) -> str:
    key = os.environ.get("BRAKE_MASTER_KEY", "").strip()
    if not key and not os.environ.get("BRAKE_DATABASE_URL"):
        path = paths.master_key_file()
        if may_create and not path.exists():
            paths.write_private(path, secrets.token_urlsafe(32))
        key = path.read_text().strip() if path.exists() else ""
    if len(key) < _SHORTEST_MASTER_KEY:
        raise BrakeError(
            "conflict",
            f"brake: stored secrets need BRAKE_MASTER_KEY, of {_SHORTEST_MASTER_KEY} or more characters.",
            advice="Give every node the same one. `openssl rand -base64 32` makes a good one.",
        )
    return key
