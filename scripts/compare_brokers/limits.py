"""What the machine can do with no broker in the way, in bytes a second."""

import mmap
import os
import time

from load_test import experiments
from load_test.processes import Setup

BLOCK_BYTES = 2**20


def touch_free_memory(volume: int) -> None:
    """A virtual machine may give its free pages back to its host, and their first use then costs several times the
    write that needs them. Without this, a broker's figure would mostly show how lately the one before freed its own."""
    with mmap.mmap(-1, volume, flags=mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        for position in range(0, volume, mmap.PAGESIZE):
            memory[position] = 1


def measure_limits(setup: Setup, volume: int) -> dict[str, float]:
    found = {name: values[0] for name, values in experiments.loopback(setup).items()}
    touch_free_memory(volume)
    found |= {name: values[0] for name, values in experiments.append(setup).items()}
    touch_free_memory(volume)
    path, block, blocks = setup.directory / "limit", bytearray(os.urandom(BLOCK_BYTES)), -(-volume // BLOCK_BYTES)
    with path.open("w+b", buffering=0) as file:
        started = time.monotonic()
        for _ in range(blocks):
            file.write(block)
        found["write"] = blocks * BLOCK_BYTES / (time.monotonic() - started)
        os.fdatasync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        touch_free_memory(volume)
        file.seek(0)
        started = time.monotonic()
        while file.readinto(block):
            pass
        found["cold_read"] = blocks * BLOCK_BYTES / (time.monotonic() - started)
    path.unlink()
    return found
