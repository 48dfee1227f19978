import contextlib
import resource
import shutil

import pytest

from scale.memory import SMALL, flags

DESCRIPTORS = 14_000  # What a broker needs for 10,000 connections, and so more than their clients do.


@pytest.fixture
def start_small(start_broker):
    """A broker with the memory settings of SMALL, which waits for clients as long as a loaded machine may need."""
    brokers = []

    def start(*options, stall_timeout="10m", **more):
        limits = {
            "limits.event_bytes_max": "4MiB",
            "limits.batch_bytes_max": SMALL["limits.frame_bytes_max"] - 256,
            "limits.stall_timeout": stall_timeout,
        }
        brokers.append(start_broker(*flags(SMALL | limits), *options, **more))
        return brokers[-1]

    yield start
    for broker in brokers:  # Gigabytes are not kept, even for a test that failed.
        broker.close()
        shutil.rmtree(broker.data)


@pytest.fixture
def keep(start_small):
    """keep(connection) closes it before the broker stops. There may be 10,000 of them."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    assert hard >= DESCRIPTORS, f"these tests need a hard limit of {DESCRIPTORS} open files"
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, DESCRIPTORS), hard))
    with contextlib.ExitStack() as connections:
        yield lambda connection: connections.enter_context(contextlib.closing(connection))
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
