"""A stream that was compacted and trimmed, as each protocol's readers see it."""

from clients.driver import Client
from clients.helpers import bodies, stored
from support.kafka import Kafka, only_partition
from support.kafka_records import TIME, Record, batch
from support.waiting import wait_until

CONFIG = "storage: {segment_bytes: 64KiB}"
# It fills its segment, which is then closed at once.
LARGE = "x" * 70_000


def test_every_reader_passes_over_the_gaps_and_the_trimmed_start(sdk, start_broker):
    broker = start_broker(config=CONFIG)
    configs = {"cleanup.policy": "compact,delete", "delete.retention.ms": "0"}
    with Kafka(broker.kafka) as kafka:
        assert kafka.create("orders", configs=configs)["error"] == 0
    with Kafka(broker.owner("orders").kafka) as kafka:
        assert kafka.produce("orders", batch(b"no key"))["error"] == 87
        first = [Record(b"old", key.encode(), time=TIME + 5 - number) for number, key in enumerate("tabcd")]
        second = [Record(b"new", b"a"), Record(LARGE.encode(), b"c", time=TIME + 9), Record(None, b"d")]
        for records in (first, second):
            assert kafka.produce("orders", batch(*records))["error"] == 0
        topics = [{"name": "orders", "partitions": [{"partition": 0, "offset": 1}]}]
        assert only_partition(kafka.call("DeleteRecords", 1, topics=topics))["error"] == 0
    wait_until(lambda: [event["sequence"] for event in stored(broker)] == [2, 5, 6], "compaction")
    broker.kill()
    broker.start()

    kept = ["old", "new", LARGE]
    assert bodies(stored(broker)) == kept
    assert bodies(broker.run("consume", "orders", "--group", "g", "--count", 3, "--json").json_lines()) == kept
    assert bodies(broker.api.get("/hubs/orders/events")["events"]) == kept
    assert bodies(Client(sdk, broker.ready["connection_string"], "orders").receive(3)) == kept
    histories = [bodies(broker.run("query", "orders", "--key", key, "--json").json_lines()) for key in "tabd"]
    assert histories == [[], ["new"], ["old"], []]
    with Kafka(broker.owner("orders").kafka) as kafka:
        assert [kafka.list_offset("orders", time)["offset"] for time in (-2, TIME, TIME + 4, TIME + 10)] == [
            1,
            2,
            6,
            -1,
        ]
