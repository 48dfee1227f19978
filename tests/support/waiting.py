"""Waiting on conditions, never for a fixed time."""

import time

# Generous, because it is only ever reached by a test that is failing, and sanitizer builds are slow.
TIMEOUT = 60.0


def wait_until(condition, what, timeout=TIMEOUT):
    """Returns the first true value of `condition()`. Fails, naming `what`, if there is none in time."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what}; last saw {value!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return value
