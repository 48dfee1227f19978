"""What the SDKs are told of hubs and partitions."""

import time

from clients.driver import Client
from clients.helpers import fill, milliseconds, stored


def test_a_hub_gives_its_name_age_and_partitions_in_any_case(sdk, broker):
    before = time.time_ns() // 10**6
    broker.run("hub", "create", "Orders", "--partitions", 300)
    after = time.time_ns() // 10**6
    hub = Client(sdk, broker.ready["connection_string"], "oRDERS").hub()
    assert before <= hub.pop("created") <= after
    assert hub == {"name": "Orders", "partitions": [str(number) for number in range(300)]}


def test_a_partition_gives_its_bounds_even_when_empty(broker, orders):
    fill(broker, 2, "a", "b", "c")
    full, empty = (orders.start("partition", partition=partition) for partition in "21")
    same = {"hub": "orders", "partition": "2", "first": 0, "last": 2, "last_offset": "2", "empty": False}
    assert full.result() == same | {"last_enqueued": milliseconds(stored(broker)[-1]["enqueued"])}
    same = {"hub": "orders", "partition": "1", "first": -1, "last": -1, "last_offset": "-1", "empty": True}
    assert empty.result() == same | {"last_enqueued": 0}
