"""Times as operations take and give them. The ledger has milliseconds, and FOREVER for no end."""

from datetime import datetime

from brake.core.errors import invalid_input
from brake.core.windows import DAY, FOREVER, instant, iso

_LONGEST_LIFE = 36_600 * DAY


def optional_time(at: int) -> str | None:
    return None if at == FOREVER else iso(at)


def instant_of(timestamp: str) -> int:
    """The inverse of `iso`."""
    return instant(datetime.fromisoformat(timestamp))


def expiry(asked: datetime | None, now: int) -> int:
    """When a new key or token ends."""
    if asked is None:
        return FOREVER
    if not now < instant(asked) < now + _LONGEST_LIFE:
        raise invalid_input("must be in the future, by less than 100 years", "expiresAt")
    return instant(asked)
