import pytest

from support.kafka import Kafka


@pytest.fixture
def kafka(broker):
    """A connection to a broker with the topic `orders`, of two partitions."""
    with Kafka(broker.kafka) as connection:
        assert connection.create("orders", 2)["error"] == 0
        yield connection
