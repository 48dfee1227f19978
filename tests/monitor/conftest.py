import contextlib

import pytest

from support.wire import Wire


@pytest.fixture
def connect():
    """Opens native connections, and closes them after the test."""
    with contextlib.ExitStack() as wires:
        yield lambda broker: wires.enter_context(contextlib.closing(Wire(broker.address)))
