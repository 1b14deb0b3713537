"""`brake`, in a process whose clock the soak can move, whose lock it can break, and whose rows it can find.

SIGUSR1 moves this process's wall clock to the next of SKEW_SECONDS.
"""

import itertools
import os
import signal
import time

from brake.cli import brake
from brake.proxy import price

CALL_HEADER = "X-Soak-Call"
SKEW_SECONDS = (26 * 3600, -90, -3 * 86_400, 40 * 86_400, 0)


def make_clock_movable():
    true_ns, skews, skew = time.time_ns, itertools.cycle(SKEW_SECONDS), 0

    def move(*_):
        nonlocal skew
        skew = next(skews)

    time.time_ns = lambda: true_ns() + skew * 10**9
    time.time = lambda: time.time_ns() / 10**9
    signal.signal(signal.SIGUSR1, move)


def number_rows():
    """Each call is a conversation of its own, so its number can stand in its row for that one's digest."""
    price.PricedCall.conversation = lambda call: int(call.inbound.request.headers[CALL_HEADER])


def set_lease(seconds):
    from brake.ledger.stores import postgres

    lease = int(seconds * 1000)
    postgres.LEASE, postgres.GRACE = lease, postgres.GRACE * lease // postgres.LEASE


def break_lock():
    from brake.ledger.stores import postgres

    postgres._WRITE = tuple(statement for statement in postgres._WRITE if "advisory" not in statement)


if __name__ == "__main__":
    make_clock_movable()
    number_rows()
    if lease := os.environ.get("SOAK_LEASE_SECONDS"):
        set_lease(float(lease))
    if os.environ.get("SOAK_BREAK_LOCK"):
        break_lock()
    brake()
