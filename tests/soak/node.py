"""`brake`, in a process whose clock the soak can move and whose lock it can break.

SIGUSR1 moves this process's wall clock to the next of SKEWS.
"""

import itertools
import os
import signal
import time

from brake.cli import brake

SKEW_SECONDS = (26 * 3600, -90, -3 * 86_400, 40 * 86_400, 0)


def make_clock_movable():
    true_ns, skews, skew = time.time_ns, itertools.cycle(SKEW_SECONDS), 0

    def move(*_):
        nonlocal skew
        skew = next(skews)

    time.time_ns = lambda: true_ns() + skew * 10**9
    time.time = lambda: time.time_ns() / 10**9
    signal.signal(signal.SIGUSR1, move)


def break_lock():
    from brake.ledger.stores import postgres

    postgres._WRITE = tuple(statement for statement in postgres._WRITE if "advisory" not in statement)


if __name__ == "__main__":
    make_clock_movable()
    if os.environ.get("SOAK_BREAK_LOCK"):
        break_lock()
    brake()
