"""Fixtures for tests of the real binary: $BRAID_BINARY, or build/braid.

    def test_events_survive_a_crash(broker):
        broker.run("hub", "create", "orders")
        broker.run("send", "orders", input="one\\ntwo\\n")
        broker.kill()
        broker.start()
        assert len(broker.run("read", "orders", "--json").json_lines()) == 2

A test also fails if any process that it started crashed or tripped a sanitizer, or if its broker does not stop cleanly.

With `--nodes 3`, each broker is a cluster on a real etcd and MinIO, and tests marked `standalone` are left out.
"""

import contextlib
import functools
import itertools
import os
import random
import signal

import pytest

from common.environment import past_any_proxy
from local_cluster.stores import running_stores
from support.broker import Broker
from support.cluster import Cluster
from support.commands import BINARY, Braid

SEED = int(os.environ.get("BRAID_TEST_SEED") or random.SystemRandom().getrandbits(32))
SHOWN_CHARACTERS_MAX = 4000


def pytest_addoption(parser):
    parser.addoption("--nodes", type=int, default=0, help="make each broker a cluster of this many nodes")


def pytest_configure():
    os.environ.update(past_any_proxy())  # For the clients that run in this process.
    # A script's background job starts with Ctrl-C ignored, which the programs that tests interrupt would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(config, items):
    if config.getoption("nodes"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("standalone")])
        items[:] = [item for item in items if not item.get_closest_marker("standalone")]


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


@pytest.fixture(scope="session")
def stores(tmp_path_factory):
    """etcd and MinIO, shared by clusters that each have a prefix."""
    with running_stores(tmp_path_factory.mktemp("stores")) as running:
        yield running


@pytest.fixture
def own_stores(tmp_path):
    """For a test that stops them, or measures all that they hold."""
    with running_stores(tmp_path) as stores:
        yield stores


@pytest.fixture
def start_broker(request, braid, tmp_path):
    """Starts brokers: start_broker("--threads", 1, config="hubs: [{name: a}]", env={"BRAID_LOG_LEVEL": "debug"})."""
    numbers, nodes = itertools.count(1), request.config.getoption("nodes")
    make = functools.partial(Cluster, request.getfixturevalue("stores"), nodes) if nodes else Broker
    with contextlib.ExitStack() as brokers:

        def start(*options, **settings):
            broker = make(braid, tmp_path / f"broker-{next(numbers)}", *options, **settings)
            brokers.callback(broker.close)
            return broker.start()

        yield start


@pytest.fixture
def broker(start_broker):
    """A running broker with the default settings and no hubs."""
    return start_broker()
