"""The programs behind Kafka's shell scripts, with their default settings."""

import json
import re

import pytest

from kafka_tools.java import JAVA_TIMEOUT
from support.kafka import Kafka
from support.kafka_records import TIME, Record, batch
from support.waiting import wait_until

pytestmark = pytest.mark.slow

TOPICS = "org.apache.kafka.tools.TopicCommand"
CONFIGS = "org.apache.kafka.tools.ConfigCommand"
GROUPS = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"
DELETE_RECORDS = "org.apache.kafka.tools.DeleteRecordsCommand"
GET_OFFSETS = "org.apache.kafka.tools.GetOffsetShell"
CONSOLE_PRODUCER = "org.apache.kafka.tools.ConsoleProducer"
CONSOLE_CONSUMER = "org.apache.kafka.tools.consumer.ConsoleConsumer"
VERIFIABLE_PRODUCER = "org.apache.kafka.tools.VerifiableProducer"
VERIFIABLE_CONSUMER = "org.apache.kafka.tools.VerifiableConsumer"
PRODUCER_PERFORMANCE = "org.apache.kafka.tools.ProducerPerformance"
CONSUMER_PERFORMANCE = "org.apache.kafka.tools.ConsumerPerformance"


@pytest.fixture
def tool(java, broker):
    """Takes the arguments as one line, and gives the output. Some tools print an exception and still exit 0."""

    def run(main_class, line, status=0, **options):
        ended = java.run(main_class, "--bootstrap-server", broker.kafka, *line.split(), status=status, **options)
        assert status != 0 or "Exception" not in ended.stdout + ended.stderr
        return ended.stdout if status == 0 else ended.stdout + ended.stderr

    return run


@pytest.fixture
def orders(broker):
    """Two partitions of ten records, a second apart."""
    with Kafka(broker.kafka) as kafka:
        kafka.create("orders", 2)
        for partition in (0, 1):
            records = [Record(b"%d" % number, time=TIME + 1000 * number) for number in range(10)]
            assert kafka.produce("orders", batch(*records), partition=partition)["error"] == 0


def columns(table, *names):
    heading, *rows = [line.split() for line in table.splitlines() if line.startswith(("GROUP", "billing"))]
    return sorted(tuple(row[heading.index(name)] for name in names) for row in rows)


def checkpoints(broker, group):
    return [line["checkpoint"] for line in broker.run("group", "show", "orders", group, "--json").json_lines()]


def test_topics_are_created_listed_described_and_deleted(tool, broker):
    broker.run("hub", "create", "native")
    created = tool(
        TOPICS, "--create --topic orders --partitions 3 --replication-factor 3 --config retention.ms=3600000"
    )
    assert "Created topic orders" in created
    assert len(broker.run("hub", "show", "orders", "--json").json()["partitions"]) == 3
    assert tool(TOPICS, "--list").split() == ["native", "orders"]

    described = tool(TOPICS, "--describe --topic orders")
    assert re.search(r"PartitionCount: 3\s+ReplicationFactor: 1\s+Configs: retention.ms=3600000", described)
    assert re.findall(r"Partition: (\d)\s+Leader: 1\s+Replicas: 1\s+Isr: 1", described) == ["0", "1", "2"]
    assert "the count never changes" in tool(TOPICS, "--alter --topic orders --partitions 4", status=1)
    assert "letters, digits" in tool(TOPICS, "--create --topic a/b", status=1)

    tool(TOPICS, "--delete --topic orders")
    assert [hub["name"] for hub in broker.run("hub", "list", "--json").json_lines()] == ["native"]


def test_configs_are_changed_and_described(tool, broker):
    broker.run("hub", "create", "orders", "--retention-bytes", "1GB")
    changes = "--add-config retention.ms=7200000,cleanup.policy=[compact,delete] --delete-config retention.bytes"
    tool(CONFIGS, f"--alter --topic orders {changes}")
    described = dict(re.findall(r"(?m)^\s+(\S+?)=(\S*) sensitive", tool(CONFIGS, "--describe --topic orders")))
    assert described == {"retention.ms": "7200000", "cleanup.policy": "compact,delete"}
    assert "retention.ms cannot be" in tool(CONFIGS, "--alter --topic orders --add-config retention.ms=soon", status=1)
    assert "num.partitions=4" in tool(CONFIGS, "--describe --broker 1 --all")


def test_a_running_group_is_listed_and_described_and_cannot_be_deleted(tool, java, broker, orders):
    arguments = f"--bootstrap-server {broker.kafka} --topic orders --group billing --from-beginning"
    consumer = java.spawn(CONSOLE_CONSUMER, *arguments.split())
    wait_until(lambda: len(consumer.stdout.split()) == 20, "the consumer to read", JAVA_TIMEOUT)
    wait_until(lambda: checkpoints(broker, "billing") == [10, 10], "its commit")

    assert "billing" in tool(GROUPS, "--list").split()
    assert columns(tool(GROUPS, "--list --state stable"), "GROUP", "STATE") == [("billing", "Stable")]
    described = columns(tool(GROUPS, "--describe --group billing"), "PARTITION", "LAG", "CLIENT-ID")
    assert described == [("0", "0", "console-consumer"), ("1", "0", "console-consumer")]
    assert columns(tool(GROUPS, "--describe --group billing --members"), "#PARTITIONS") == [("2",)]
    refused = java.spawn(GROUPS, "--bootstrap-server", broker.kafka, "--delete", "--group", "billing")
    refused.wait(JAVA_TIMEOUT)
    assert "GroupNotEmptyException" in refused.stdout + refused.stderr


def test_a_stopped_group_shows_its_lag_and_is_reset_and_deleted(tool, broker, orders):
    reset = "--reset-offsets --group billing --topic orders --execute"
    tool(GROUPS, f"{reset} --to-offset 4")
    assert checkpoints(broker, "billing") == [4, 4]
    broker.restart()
    assert ("billing", "Empty") in columns(tool(GROUPS, "--list --state"), "GROUP", "STATE")
    described = columns(tool(GROUPS, "--describe --group billing"), "CURRENT-OFFSET", "LOG-END-OFFSET", "LAG")
    assert described == [("4", "10", "6")] * 2
    tool(GROUPS, f"{reset} --to-datetime 2023-11-14T22:13:26.500Z")
    assert checkpoints(broker, "billing") == [7, 7]

    tool(GROUPS, "--delete-offsets --group billing --topic orders:0")
    assert columns(tool(GROUPS, "--describe --group billing"), "PARTITION", "LAG") == [("1", "3")]
    assert "successful" in tool(GROUPS, "--delete --group billing")
    assert "billing" not in tool(GROUPS, "--list")


def test_records_are_deleted_and_offsets_found(tool, broker, orders, tmp_path):
    (tmp_path / "cut.json").write_text(json.dumps({"partitions": [{"topic": "orders", "partition": 1, "offset": 3}]}))
    assert re.search(r"orders-1\s+low_watermark: 3", tool(DELETE_RECORDS, "--offset-json-file cut.json"))
    assert len(broker.run("read", "orders", "--json").json_lines()) == 17
    assert tool(GET_OFFSETS, "--topic orders").split() == ["orders:0:10", "orders:1:10"]
    assert tool(GET_OFFSETS, "--topic orders --time earliest").split() == ["orders:0:0", "orders:1:3"]
    assert tool(GET_OFFSETS, f"--topic orders --time {TIME + 1500}").split() == ["orders:0:2", "orders:1:3"]


def test_the_console_consumer_reads_what_the_console_producer_and_braid_send(tool, broker):
    broker.run("hub", "create", "orders", "--partitions", 1)
    typed = "city:Oslo\tada\ttea\ncity:Lima\tbo\tcafé\n"
    parsing = "--reader-property parse.key=true --reader-property parse.headers=true"
    tool(CONSOLE_PRODUCER, f"--topic orders {parsing} --compression-codec snappy", input=typed)
    broker.run("send", "orders", "--key", "cy", "--property", "city=Rome", input="milk\n")
    printing = "--formatter-property print.key=true --formatter-property print.headers=true"
    read = tool(CONSOLE_CONSUMER, f"--topic orders --from-beginning --max-messages 3 {printing}")
    assert read == typed + "city:Rome\tcy\tmilk\n"


def test_the_verifiable_consumer_gets_and_commits_what_the_verifiable_producer_was_promised(tool, broker):
    def events(output, name):
        return [event for event in map(json.loads, re.findall(r"(?m)^\{.*", output)) if event["name"] == name]

    def records(output, name):
        return sorted((event["partition"], event["offset"], event["value"]) for event in events(output, name))

    broker.run("hub", "create", "orders")
    sent = records(
        tool(VERIFIABLE_PRODUCER, "--topic orders --max-messages 1000 --repeating-keys 50"), "producer_send_success"
    )
    assert len(sent) == 1000
    read = tool(VERIFIABLE_CONSUMER, "--topic orders --group-id billing --max-messages 1000 --verbose")
    assert records(read, "record_data") == sent
    assert {event["success"] for event in events(read, "offsets_committed")} == {True}
    assert sum(checkpoints(broker, "billing")) == 1000


def test_the_performance_tests_move_every_record(tool, broker):
    broker.run("hub", "create", "orders")
    sent = tool(PRODUCER_PERFORMANCE, "--topic orders --num-records 20000 --record-size 1000 --throughput -1")
    assert sent.splitlines()[-1].startswith("20000 records sent")
    assert broker.events_written("orders") == 20000
    heading, figures = tool(CONSUMER_PERFORMANCE, "--topic orders --num-records 20000 --timeout 60000").splitlines()
    assert dict(zip(heading.split(", "), figures.split(", "), strict=True))["data.consumed.in.nMsg"] == "20000"
