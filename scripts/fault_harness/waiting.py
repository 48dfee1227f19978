import time
from collections.abc import Callable

from fault_harness.errors import HarnessError


def wait_for(condition: Callable[[], object], what: str, seconds_max: float) -> None:
    deadline = time.monotonic() + seconds_max
    while not condition():
        if time.monotonic() > deadline:
            raise HarnessError(f"waited {seconds_max:g} s for {what}")
        time.sleep(0.05)
