"""An idempotent producer's records are stored once, however often it has to send them."""

import contextlib
import math

import pytest

from kafka_clients.driver import Client
from kafka_clients.helpers import assert_stored_once_in_order, create, numbered
from kafka_clients.proxy import LossyProxy
from support.waiting import wait_until

CRASHES = 3


@pytest.fixture
def proxy(broker):
    with contextlib.closing(LossyProxy([node.kafka for node in broker.nodes])) as running:
        broker.stop()
        start_behind(running, broker)
        yield running


def start_behind(proxy, broker):
    for node, door in zip(broker.nodes, proxy.doors, strict=True):
        node.env["BRAID_KAFKA_ADVERTISE"] = door.address
    broker.start()
    for node, door in zip(broker.nodes, proxy.doors, strict=True):
        assert node.kafka == door.address
        node.ready["kafka"] = "{}:{}".format(*door.target)  # Which the next start binds.


def test_acknowledgements_lost_in_a_crash_leave_one_copy_of_each_record(broker, proxy, sdk, rng):
    create(broker, 2)
    records = numbered(rng, 1500, size=500)
    proxy.lose_after(rng.randrange(8))
    call = Client(sdk, proxy.doors[0].address).start_produce(records, enable_idempotence="true", batch_size=8192)

    known = 0
    for crash in range(CRASHES):
        wait_until(lambda known=known: len(proxy.lost) > known or call.ended(), "a lost acknowledgement")
        assert not call.ended(), call.result()
        broker.kill()
        wait_until(lambda: not proxy.links, "the connections to end")
        known = len(proxy.lost)
        proxy.lose_after(rng.randrange(8) if crash + 1 < CRASHES else math.inf)
        start_behind(proxy, broker)

    assert_stored_once_in_order(broker, records, call.result().get("places"))
    assert len(proxy.lost) >= CRASHES
    assert set(proxy.lost) <= set(proxy.delivered), "each was sent again, and answered with its first offset"
