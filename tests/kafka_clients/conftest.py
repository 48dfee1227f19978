"""A test that takes `sdk` or `client` runs once for each Kafka client (see driver.py)."""

import pytest

from clients.conftest import certificate, idle_drivers, start_driver, take_driver
from kafka_clients.driver import Client
from kafka_clients.helpers import NO_JOIN_DELAY, clients

__all__ = ["certificate", "idle_drivers", "start_driver", "take_driver"]


@pytest.fixture(params=clients())
def sdk(request, take_driver):
    return take_driver(request.param)


@pytest.fixture
def broker(start_broker):
    return start_broker(env=NO_JOIN_DELAY)


@pytest.fixture
def client(sdk, broker):
    return Client(sdk, broker.kafka)
