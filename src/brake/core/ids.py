"""Identifiers and bearer secrets."""

import hashlib
import random
import re
import secrets
import string
import time
from functools import lru_cache

KEY_PREFIX = "sb_live_"
TOKEN_PREFIX = "sbt_"
BRAKE_SECRET = re.compile(rf"{KEY_PREFIX}[A-Za-z0-9]*|\b{TOKEN_PREFIX}[A-Za-z0-9]{{22}}")
"""A virtual key or an admin token. Neither may reach a provider."""
NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")


def new_id(kind: str) -> str:
    # No digits: opencode retries any refusal whose text holds a number such as 429 or 500.
    return f"{kind}_{_draw(string.ascii_lowercase, 16)}"


def new_secret(prefix: str) -> str:
    return prefix + _draw(string.ascii_letters + string.digits, 22)


def new_call_id() -> str:
    """Ordered by time, so that new rows go at the end of the ledger's index."""
    return f"{time.time_ns() // 1000:013x}{random.getrandbits(48):012x}"


@lru_cache(maxsize=1024)
def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _draw(alphabet: str, length: int) -> str:
    return "".join(secrets.choice(alphabet) for _ in range(length))
