import contextlib

import pytest

from support.wire import Wire


@pytest.fixture
def connect():
    with contextlib.ExitStack() as wires:
        yield lambda broker, **options: wires.enter_context(contextlib.closing(Wire(broker.address, **options)))


@pytest.fixture
def wire(broker, connect):
    return connect(broker)


@pytest.fixture
def hub(wire):
    """The id of 'orders', which has two partitions."""
    return wire.call("hub.create", name="orders", partition_count=2)["id"]
