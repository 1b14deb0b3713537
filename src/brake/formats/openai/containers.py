"""Which of OpenAI's containers this process has charged for. One fee covers a session of 20 minutes.

It only lowers a charge: a container that is not here pays its fee again.
"""

import time

_SESSION_SECONDS = 20 * 60
_REMEMBERED = 10_000
_paid_until: dict[int, float] = {}


def starts_session(container_id: str) -> bool:
    """Whether a call that has just used this container must pay for it. One with no id always does."""
    key, now = hash(container_id), time.time()
    if container_id and _paid_until.get(key, 0) > now:
        return False
    _paid_until[key] = now + _SESSION_SECONDS
    if len(_paid_until) > _REMEMBERED:
        del _paid_until[next(iter(_paid_until))]
    return True
