"""Waiting on conditions, so that no test depends on how fast the machine is."""

import time

PATIENCE_SECONDS = 60


def wait_until(condition, what="the condition", timeout=PATIENCE_SECONDS):
    """Returns the first true result of `condition()`."""
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        if waited > timeout:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(min(0.02 + waited / 20, 0.1))  # Looking takes CPU from what is waited for.
    return result
