"""Waiting on conditions, so that no test depends on how fast the machine is."""

import time

PATIENCE_SECONDS = 30


def wait_until(condition, what="the condition", timeout=PATIENCE_SECONDS):
    """Returns the first true result of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.02)
    return result
