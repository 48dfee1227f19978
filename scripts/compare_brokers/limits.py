"""What the machine can do with no broker in the way, in bytes a second."""

import os
import time

from load_test import experiments
from load_test.processes import Setup

BLOCK_BYTES = 2**20


def measure_limits(setup: Setup, volume: int) -> dict[str, float]:
    found = {name: values[0] for name, values in (experiments.loopback(setup) | experiments.append(setup)).items()}
    path, block, blocks = setup.directory / "limit", bytearray(os.urandom(BLOCK_BYTES)), -(-volume // BLOCK_BYTES)
    with path.open("w+b", buffering=0) as file:
        started = time.monotonic()
        for _ in range(blocks):
            file.write(block)
        found["write"] = blocks * BLOCK_BYTES / (time.monotonic() - started)
        os.fdatasync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        file.seek(0)
        started = time.monotonic()
        while file.readinto(block):
            pass
        found["cold_read"] = blocks * BLOCK_BYTES / (time.monotonic() - started)
    path.unlink()
    return found
