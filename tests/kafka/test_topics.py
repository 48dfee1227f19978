"""Making, describing, configuring and deleting topics."""

import pytest

from support.kafka import Kafka, only_partition
from support.kafka_records import GZIP, Record, batch, records_in
from support.waiting import wait_until

SET, DELETE, APPEND, SUBTRACT = range(4)


def given_configs(kafka, topic):
    (result,) = kafka.call("DescribeConfigs", 3, resources=[{"name": topic}])["results"]
    return {config["name"]: config["value"] for config in result["configs"] if config["source"] == 1}


def edit(kafka, topic, *edits, **options):
    configs = [{"name": name, "operation": operation, "value": value} for name, operation, value in edits]
    resources = [{"name": topic, "configs": configs}]
    return kafka.call("IncrementalAlterConfigs", 0, resources=resources, **options)["results"][0]


def hub(broker, name):
    return broker.run("hub", "show", name, "--json").json()


@pytest.mark.parametrize("version", range(9))
def test_metadata_lists_hubs_as_topics_with_one_replica(broker, kafka, version):
    broker.run("feed", "create", "social")
    kafka.call("CreateTopics", 4, topics=[{"name": "thrice", "replicas": 3}])
    reply = kafka.call("Metadata", version, topics=None if version else [])
    assert [f"{node['host']}:{node['port']}" for node in reply["brokers"]] == [broker.kafka]
    assert {topic["name"]: len(topic["partitions"]) for topic in reply["topics"]} == {"orders": 2, "thrice": 4}
    assert {tuple(part["replicas"]) for topic in reply["topics"] for part in topic["partitions"]} == {(1,)}


def test_clients_are_told_the_advertised_address(start_broker):
    port = start_broker("--kafka-advertise", "kafka.example").kafka.split(":")[1]
    with Kafka(f"127.0.0.1:{port}") as kafka:
        for node in (kafka.call("Metadata", 8)["brokers"][0], kafka.call("FindCoordinator", 2, key="g")):
            assert (node["host"], node["port"]) == ("kafka.example", int(port))


def test_the_cluster_keeps_its_id(broker, start_broker):
    def cluster_id(of):
        with Kafka(of.kafka) as kafka:
            return kafka.call("Metadata", 8)["cluster_id"]

    assert cluster_id(broker) == cluster_id(broker.restart()) != cluster_id(start_broker())


@pytest.mark.parametrize("enabled", [False, True])
def test_a_topic_is_made_on_first_use_only_if_both_sides_allow_it(start_broker, enabled):
    broker = start_broker(*["--kafka-auto-create"] * enabled)
    with Kafka(broker.kafka) as kafka:

        def error(name, auto_create):
            return kafka.call("Metadata", 8, topics=[{"name": name}], auto_create=auto_create)["topics"][0]["error"]

        assert [error("new", False), error("bad name", True), error("new", True)] == [3, 17, 0 if enabled else 3]
    assert ("kafka.auto_create" in broker.log) != enabled and "1 to 249 letters" in broker.log


def test_a_bad_topic_is_refused_with_the_reason(kafka):
    for topic, code, words in [
        ({"name": "a b"}, 17, "1 to 249 letters, digits"),
        ({"name": "ORDERS"}, 36, "'orders' already exists"),
        ({"partitions": 0}, 37, "1 or more"),
        ({"partitions": 5000}, 37, "limits.partitions_max"),
        ({"replicas": 0}, 38, "1 or more"),
        ({"assignments": [{"partition": 1, "brokers": [1]}]}, 39, "from 0"),
        ({"partitions": 1, "assignments": [{"brokers": [1]}]}, 42, "either"),
        ({"configs": [{"name": "retention.mss", "value": "1"}]}, 40, "did you mean 'retention.ms'"),
        ({"configs": [{"name": "retention.ms", "value": "7d"}]}, 40, "whole number"),
        ({"configs": [{"name": "retention.ms", "value": None}]}, 40, "needs a value"),
        ({"configs": [{"name": "cleanup.policy", "value": "keep"}]}, 40, "compact,delete"),
        ({"configs": [{"name": "message.timestamp.type", "value": "LogAppendTime"}]}, 40, "CreateTime"),
    ]:
        (reply,) = kafka.call("CreateTopics", 4, topics=[{"name": "new"} | topic])["topics"]
        assert reply["error"] == code and words in reply["message"], reply
    assert [reply["error"] for reply in kafka.call("CreateTopics", 4, topics=[{"name": "new"}] * 2)["topics"]] == [42]
    assert kafka.call("CreateTopics", 4, topics=[{"name": "new"}], validate_only=True)["topics"][0]["error"] == 0
    assert [topic["name"] for topic in kafka.call("Metadata", 8, topics=None)["topics"]] == ["orders"]


def test_partitions_cannot_be_added(kafka):
    (reply,) = kafka.call("CreatePartitions", 1, topics=[{"name": "orders", "count": 8}])["topics"]
    assert reply["error"] == 37 and "keys would move" in reply["message"]


def test_deleting_a_topic_deletes_the_hub(broker, kafka):
    reply = kafka.call("DeleteTopics", 3, names=["orders", "missing"])
    assert [topic["error"] for topic in reply["topics"]] == [0, 3]
    assert broker.run("hub", "list", "--json").json_lines() == []


def test_configs_are_the_hubs_settings_and_survive_a_restart(broker, kafka):
    configs = {"retention.ms": "60000", "retention.bytes": "5000", "segment.bytes": "52428800"}
    kafka.create("kept", configs=configs)
    shown = hub(broker, "kept")
    assert (shown["retention_ms"], shown["retention_bytes"], shown["partitioner"]) == (60000, 5000, "murmur2")
    with Kafka(broker.restart().kafka) as again:
        assert given_configs(again, "kept") == configs
        broker.run("hub", "update", "kept", "--retention", "none")
        assert given_configs(again, "kept") == configs | {"retention.ms": "-1"}
        resources = [{"name": "kept", "configs": [{"name": "retention.ms", "value": "0"}]}]
        assert again.call("AlterConfigs", 1, resources=resources)["results"][0]["error"] == 0
        assert given_configs(again, "kept") == {"retention.ms": "0"}
    assert (hub(broker, "kept")["retention_ms"], hub(broker, "kept")["retention_bytes"]) == (1000, None)


def test_a_compacted_topic_expires_only_if_its_policy_also_says_delete(broker, kafka):
    kafka.create("kept", configs={"cleanup.policy": "compact", "retention.ms": "60000"})
    assert hub(broker, "kept")["retention_ms"] is None
    assert edit(kafka, "kept", ("cleanup.policy", APPEND, "delete"), validate_only=True)["error"] == 0
    assert hub(broker, "kept")["retention_ms"] is None
    edit(kafka, "kept", ("cleanup.policy", APPEND, "delete"))
    assert given_configs(kafka, "kept") == {"cleanup.policy": "compact,delete", "retention.ms": "60000"}
    assert hub(broker, "kept")["retention_ms"] == 60000
    assert edit(kafka, "kept", ("retention.ms", APPEND, "1"))["error"] == 40
    edit(kafka, "kept", ("cleanup.policy", SUBTRACT, "compact"), ("retention.ms", DELETE, None))
    assert given_configs(kafka, "kept") == {"cleanup.policy": "delete"}


def test_a_table_shows_as_compacted_and_is_not_changed_from_here(broker, kafka):
    broker.run("hub", "create", "rows", "--table")
    assert given_configs(kafka, "rows")["cleanup.policy"] == "compact"
    assert "braid hub update rows" in edit(kafka, "rows", ("retention.ms", SET, "1"))["message"]


def delete_records(kafka, topic, offset):
    reply = only_partition(kafka.call("DeleteRecords", 1, topics=[{"name": topic, "partitions": [{"offset": offset}]}]))
    return reply["error"], reply["first"]


def test_deleted_records_stay_deleted(broker, kafka):
    kafka.produce("orders", batch(b"a", b"b", b"c"))
    assert [delete_records(kafka, "orders", offset) for offset in (2, 1, 4, -2)] == [(0, 2), (0, 2), (1, -1), (1, -1)]
    kafka.create("kept", configs={"cleanup.policy": "compact"})
    assert delete_records(kafka, "kept", 0) == (44, -1)
    broker.kill()
    with Kafka(broker.start().kafka) as again:
        assert (again.list_offset("orders", -2)["offset"], again.fetch("orders", 1)["error"]) == (2, 1)
        assert [event["body"] for event in broker.run("read", "orders", "--json").json_lines()] == ["c"]
        assert delete_records(again, "orders", -1) == (0, 3)


def test_a_time_finds_the_first_record_that_is_as_late(kafka, rng):
    times = []
    for _ in range(30):
        some = [len(times) * 10 + rng.randrange(200) for _ in range(rng.randint(1, 5))]
        kafka.produce("orders", batch(*(Record(b"x", time=time) for time in some), attributes=rng.choice([0, GZIP])))
        times += some
    for wanted in [0, max(times), max(times) + 1, *rng.sample(range(max(times)), 40)]:
        found = kafka.list_offset("orders", wanted)
        expected = next(((offset, time) for offset, time in enumerate(times) if time >= wanted), (-1, -1))
        assert (found["offset"], found["time"]) == expected


def test_every_fetch_in_a_compacted_topic_gives_a_record_that_was_asked_for(start_broker):
    broker = start_broker("--storage-segment-bytes", "64KiB")
    with Kafka(broker.kafka) as kafka:
        kafka.create("kept", configs={"cleanup.policy": "compact"})
        assert kafka.produce("kept", batch(b"no key"))["error"] == 87
        for number in range(40):
            lasting = [Record(b"", b"only-%d" % number)] if number % 10 == 0 else []
            kafka.produce("kept", batch(*lasting, Record(bytes(10_000), b"a"), Record(b"%d" % number, b"b")))
        end = kafka.list_offset("kept", -1)["offset"]
        wait_until(lambda: hub(broker, "kept")["partitions"][0]["compacted"] > end / 2, "compaction")
        assert len(records_in(kafka.fetch("kept", 0)["records"])) < end
        for offset in range(end):
            assert records_in(kafka.fetch("kept", offset, partition_bytes=1)["records"])[-1].offset >= offset
