"""Fixtures for tests of the real binary: $BRAID_BINARY, or build/braid.

    def test_events_survive_a_crash(broker):
        broker.run("hub", "create", "orders")
        broker.run("send", "orders", input="one\\ntwo\\n")
        broker.kill()
        broker.start()
        assert len(broker.run("read", "orders", "--json").json_lines()) == 2

A test also fails if any process that it started crashed or tripped a sanitizer, or if its broker does not stop cleanly.
"""

import contextlib
import itertools
import os
import random

import pytest

from support.broker import Broker
from support.commands import BINARY, Braid

SEED = int(os.environ.get("BRAID_TEST_SEED") or random.SystemRandom().getrandbits(32))
SHOWN_CHARACTERS_MAX = 4000


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"BRAID_TEST_SEED={SEED} BRAID_BINARY={BINARY}")


@pytest.fixture
def rng(request):
    """Random numbers that depend only on the printed seed and the test's name."""
    return random.Random(f"{SEED} {request.node.nodeid}")


@pytest.fixture
def braid(tmp_path):
    """Runs commands in tmp_path, with no broker."""
    assert BINARY.is_file(), f"{BINARY} is missing: run scripts/build, or set BRAID_BINARY"
    runner = Braid(tmp_path)
    yield runner
    for process in runner.processes:  # pytest shows this only for a test that failed.
        print(f"--- {' '.join(process.arguments)}\n{process.stderr[-SHOWN_CHARACTERS_MAX:]}")
    runner.close()


@pytest.fixture
def start_broker(braid, tmp_path):
    """Starts brokers: start_broker("--threads", 1, config="hubs: [{name: a}]", env={"BRAID_LOG_LEVEL": "debug"})."""
    numbers = itertools.count(1)
    with contextlib.ExitStack() as brokers:

        def start(*options, **settings):
            broker = Broker(braid, tmp_path / f"broker-{next(numbers)}", *options, **settings)
            brokers.callback(broker.close)
            return broker.start()

        yield start


@pytest.fixture
def broker(start_broker):
    """A running broker with the default settings and no hubs."""
    return start_broker()
