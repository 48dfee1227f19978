"""What a produce stores, and what it refuses."""

import gzip
import json
import struct

import pytest

from support.kafka import ConnectionClosedError, Kafka, only_partition
from support.kafka_records import GZIP, TIME, ZSTD, Record, batch, records_in, split_batches
from support.waiting import wait_until


def values(kafka, topic="orders", offset=0):
    return [record.value for record in records_in(kafka.fetch(topic, offset)["records"])]


@pytest.mark.parametrize("version", range(3, 9))
def test_batches_are_served_as_they_came(kafka, rng, version):
    def some(size_max):
        return rng.choice([None, b"", rng.randbytes(rng.randint(1, size_max))])

    sent, offset = [], 0
    for _ in range(20):
        records = [
            Record(some(6000), some(20), tuple((b"h", some(9)) for _ in range(rng.randrange(3))), rng.randrange(TIME))
            for _ in range(rng.randint(1, 6))
        ]
        content = batch(*records, attributes=rng.choice([0, GZIP]))
        assert kafka.produce("orders", content, version=version, acks=rng.choice([1, -1]))["offset"] == offset
        sent.append(struct.pack(">q", offset) + content[8:])
        offset += len(records)
    assert list(split_batches(kafka.fetch("orders", 0, version=version + 1)["records"])) == sent


def test_a_latest_time_that_was_left_out_is_filled_in(kafka):
    records = [Record(b"a", time=5), Record(b"b", time=9), Record(b"c", time=7)]
    kafka.produce("orders", batch(*records, latest=-1))
    assert kafka.fetch("orders", 0)["records"] == batch(*records)


def test_filling_in_keys_keeps_times_and_null_headers(broker, kafka):
    broker.run("hub", "create", "keyed", "--partitions", 1, "--key-path", "/id")
    headers = ((b"none", None), (b"empty", b""))
    kafka.produce("keyed", batch(*(Record(b'{"id": "k"}', None, headers, time) for time in [500, 100, 900])))
    stored = kafka.fetch("keyed", 0)["records"]
    assert stored == batch(*(Record(b'{"id": "k"}', b"k", headers, time) for time in [500, 100, 900]))


JAVA_SNAPPY = b"\x82SNAPPY\0" + struct.pack(">ii", 1, 1)
GOOD = batch(b"one", b"two")
REFUSED = {
    "a wrong checksum": (GOOD[:-1] + b"\1", 2, "CRC"),
    "a count that is too high": (batch(b"one", count=2), 87, "has 2 records, but has 1"),
    "a count that is too low": (batch(b"one", b"two", count=1), 87, "has 1 records, but has 2"),
    "a wrong last delta": (batch(b"one", last_delta=5), 87, "last sequence delta"),
    "no records": (batch(), 87, "count of 0"),
    "no batch": (None, 87, "one record batch"),
    "half a batch": (GOOD[:-4], 87, "says it is"),
    "two batches": (GOOD + GOOD, 87, "says it is"),
    "an old format": (GOOD[:16] + b"\1" + GOOD[17:], 87, "format 1"),
    "the id of an idempotency key": (batch(b"x", producer=(2**62, 0, 0)), 87, "no producer"),
    "an unknown codec": (batch(b"x", attributes=5), 87, "unknown codec"),
    "a base offset": (struct.pack(">q", 7) + GOOD[8:], 87, "base offset"),
    "snappy blocks that are cut short": (batch(b"x", attributes=2, payload=JAVA_SNAPPY + b"\0\0\1\0"), 87, "snappy"),
    "snappy blocks that add up past the limit": (
        batch(b"x", attributes=2, payload=JAVA_SNAPPY + b"\0\0\0\3\x80\x80\x40" * 9),
        10,
        "inflates",
    ),
    "a control batch": (batch(b"x", attributes=0x20), 87, "attributes"),
    "a transaction's batch": (batch(b"x", attributes=0x10, producer=(1, 0, 0)), 87, "attributes"),
    "bytes that are not gzip": (batch(b"x", attributes=GZIP, payload=b"not gzip"), 87, "not valid gzip"),
    "inflating past the limit": (batch(b"x", attributes=GZIP, payload=gzip.compress(bytes(9 << 20))), 10, "inflates"),
    "too large a record": (batch(bytes(3 << 20), attributes=GZIP), 10, "limits.event_bytes_max"),
    "too long a key": (batch(Record(b"x", bytes(3000))), 10, "limits.key_length_max"),
}


def test_a_bad_batch_gets_kafkas_error_and_nothing_is_stored(kafka):
    for case, (records, code, words) in REFUSED.items():
        reply = kafka.produce("orders", records)
        assert (reply["error"], reply["offset"], reply["first"]) == (code, -1, -1), case
        assert words in reply["message"], case
    assert kafka.produce("orders", GOOD, acks=2)["error"] == 21
    assert kafka.produce("orders", GOOD, partition=2)["error"] == 3
    assert kafka.produce("orders", GOOD, partition=-1)["error"] == 3
    assert kafka.produce("missing", GOOD)["error"] == 3
    assert kafka.produce("orders", batch(b"x", attributes=ZSTD), version=6)["error"] == 76
    assert kafka.produce("orders", GOOD)["offset"] == 0


def test_snappy_is_read_raw_or_in_javas_blocks(broker, kafka):
    def literal(content):
        return bytes([len(content), len(content) - 1 << 2]) + content

    def sized(block):
        return struct.pack(">i", len(block)) + block

    plain = GOOD[61:]
    for payload in (literal(plain), JAVA_SNAPPY + sized(literal(plain[:5])) + JAVA_SNAPPY + sized(literal(plain[5:]))):
        assert kafka.produce("orders", batch(b"one", b"two", attributes=2, payload=payload))["error"] == 0
    assert [event["body"] for event in broker.run("read", "orders", "--json").json_lines()] == ["one", "two"] * 2


def test_a_topic_may_have_a_lower_limit_of_its_own(kafka):
    kafka.create("small", configs={"max.message.bytes": "1000"})
    assert [kafka.produce("small", batch(bytes(size)))["error"] for size in (900, 1000)] == [0, 10]


def test_one_partitions_refusal_leaves_the_others_stored(kafka):
    parts = [{"partition": 0, "records": batch(b"x", count=2)}, {"partition": 1, "records": GOOD}]
    (topic,) = kafka.call("Produce", 8, topics=[{"name": "orders", "partitions": parts}])["topics"]
    assert [(part["error"], part["offset"]) for part in topic["partitions"]] == [(87, -1), (0, 0)]


def test_refused_records_are_listed_and_logged(broker, kafka):
    broker.run("hub", "create", "keyed", "--partitions", 1, "--key-path", "/id")
    records = batch(b'{"id": "a"}', b"{}")
    reply = kafka.produce("keyed", records)
    assert (reply["error"], [each["index"] for each in reply["record_errors"]]) == (87, [1])
    assert "/id" in reply["record_errors"][0]["message"]
    wait_until(lambda: "/id" in broker.log, "the cause in the log")


def test_a_table_names_its_partitioner_and_a_full_key_is_refused(broker, kafka):
    broker.run("hub", "create", "rows", "--table", "--partitions", 2, "--partitioner", "murmur2")
    replies = [kafka.produce("rows", batch(Record(b"v", b"k")), partition=partition) for partition in (0, 1)]
    assert sorted(reply["error"] for reply in replies) == [0, 87]
    assert any("murmur2" in (reply["message"] or "") for reply in replies)
    broker.run("hub", "create", "small", "--partitions", 1, "--key-bytes-max", 100)
    reply = kafka.produce("small", batch(Record(bytes(500), b"k")))
    assert reply["error"] in (44, 87) and "'k'" in reply["message"]


def test_keys_have_histories_and_heat(broker, kafka):
    for partition in (0, 1):
        kafka.produce("orders", batch(Record(b"p%d" % partition, b"k"), Record(b"x", b"j")), partition=partition)
    assert [event["body"] for event in broker.run("query", "orders", "--key", "k", "--json").json_lines()] == [
        "p0",
        "p1",
    ]
    assert {line["key"] for line in broker.run("keys", "top", "orders", "--json").json_lines()} == {"j", "k"}


def test_without_acknowledgements_all_is_stored_though_the_client_leaves_at_once(broker, kafka):
    with Kafka(broker.kafka) as hasty:
        for number in range(200):
            hasty.start_produce("orders", batch(b"%d" % number, attributes=GZIP), acks=0)
    wait_until(lambda: kafka.list_offset("orders", -1)["offset"] == 200, "all the records")
    assert values(kafka) == [b"%d" % number for number in range(200)]


def test_without_acknowledgements_a_refusal_closes_the_connection(broker, kafka):
    kafka.start_produce("orders", GOOD, acks=0)
    assert kafka.list_offset("orders", -1)["offset"] == 2
    kafka.start_produce("missing", GOOD, acks=0)
    with pytest.raises(ConnectionClosedError):
        kafka.receive_frame()
    assert "there is no hub 'missing'" in broker.log


def test_pipelined_requests_take_effect_and_are_answered_in_order(kafka, rng):
    tickets, end = [], 0
    for _ in range(300):
        if rng.random() < 0.8:
            tickets.append((kafka.start_produce("orders", batch(b"x", attributes=rng.choice([0, GZIP]))), end))
            end += 1
        else:
            topics = [{"name": "orders", "partitions": [{"time": -1}]}]
            tickets.append((kafka.send("ListOffsets", 1, topics=topics), end))
    for ticket, offset in tickets:
        assert only_partition(kafka.receive(ticket))["offset"] == offset


def test_an_idempotent_producer_follows_kafkas_rules_across_a_crash(broker, kafka):
    producer = kafka.call("InitProducerId", 1)["id"]

    def send(connection, epoch, sequence, count=2):
        reply = connection.produce("orders", batch(*[b"x"] * count, producer=(producer, epoch, sequence)))
        return reply["error"], reply["offset"]

    assert [send(kafka, 0, 2**31 - 3), send(kafka, 0, 2**31 - 1), send(kafka, 0, 1)] == [(0, 0), (0, 2), (0, 4)]
    broker.kill()
    with Kafka(broker.start().kafka) as again:
        assert again.call("InitProducerId", 1)["id"] > producer
        assert [send(again, 0, 2**31 - 1), send(again, 0, 1)] == [(0, 2), (0, 4)]
        assert [send(again, 0, 4), send(again, 0, 1, count=1), send(again, 1, 3)] == [(45, -1)] * 3
        assert [send(again, 0, 3), send(again, 1, 0), send(again, 0, 5)] == [(0, 6), (0, 8), (47, -1)]
        assert again.list_offset("orders", -1)["offset"] == 10


@pytest.mark.parametrize("code", [2, 10])
def test_a_new_producers_second_batch_cannot_overtake_its_first(kafka, code):
    kafka.create("small", configs={"max.message.bytes": "1000"})
    first, second = (batch(b"%d" % number, producer=(7, 0, number)) for number in range(2))
    refused = first[:-1] + b"\1" if code == 2 else batch(bytes(2000), producer=(7, 0, 0))
    tickets = [kafka.start_produce("small", records) for records in (refused, second, first, second)]
    assert [only_partition(kafka.receive(ticket))["error"] for ticket in tickets] == [code, 45, 0, 0]
    assert values(kafka, "small") == [b"0", b"1"]


def test_a_new_data_directory_gives_no_producer_an_id_that_an_older_one_gave(kafka, start_broker):
    given = [kafka.call("InitProducerId", 1)["id"] for _ in range(3)]
    with Kafka(start_broker().kafka) as later:
        assert later.call("InitProducerId", 1)["id"] > max(given)


def test_a_throttled_producer_is_delayed_and_then_told_and_nothing_overtakes(broker, kafka):
    broker.run("hub", "create", "slow", "--partitions", 1, "--throughput", 400)
    tickets = [kafka.start_produce("slow", batch(bytes([number]) * 20_000)) for number in range(8)]
    assert [only_partition(kafka.receive(ticket))["offset"] for ticket in tickets] == list(range(8))
    assert json.loads(broker.run("hub", "show", "slow", "--json").stdout)["shards"][0]["throttled"] > 0
    large = kafka.start_produce("slow", batch(bytes(1_000_000), attributes=GZIP), timeout=0)
    behind = kafka.start_produce("slow", batch(b"small"))
    reply = kafka.receive(large)
    assert (only_partition(reply)["error"], only_partition(reply)["offset"]) == (7, -1) and reply["throttle"] > 0
    with pytest.raises(ConnectionClosedError):
        kafka.receive(behind)
    assert broker.events_written("slow") == 8


def test_a_transactional_producer_is_refused_with_the_reason(broker, kafka):
    reply = kafka.call("FindCoordinator", 2, key="t", type=1)
    assert (reply["error"], reply["id"]) == (53, -1) and "does not offer transactions" in reply["message"]
    kafka.call("ApiVersions", 3, software="apache-kafka-java", software_version="4")
    assert kafka.call("InitProducerId", 1, transactional_id="t") == {"throttle": 0, "error": 35, "id": -1, "epoch": -1}
