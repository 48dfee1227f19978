"""braid hub and braid group."""

import re

import pytest

from cli.helpers import checkpoints, create, group, numbers, owners, read, send_numbers
from support.waiting import wait_until


def test_creation_prints_the_settings_in_force(broker):
    text = broker.run("hub", "create", "plain").stdout
    assert re.search(r"Retention +7d .*deleted", text)
    assert re.search(r"Partitions +4 ", text)
    assert "10 GB per partition" in broker.run("hub", "create", "sized", "--retention-bytes", "10GB").stdout


def test_a_hub_is_created_updated_and_deleted(broker):
    create(broker, "events", 2, "--retention", "1h", "--partitioner", "murmur2", "--description", "by device")
    send_numbers(broker, range(3), "--partition", 1)
    hub = broker.run("hub", "show", "events", "--json").json()
    assert (hub["name"], hub["retention_ms"], hub["partitioner"]) == ("events", 3_600_000, "murmur2")
    assert [(p["id"], p["first"], p["next"], p["bytes"] > 0) for p in hub["partitions"]] == [
        (0, 0, 0, False),
        (1, 0, 3, True),
    ]

    hub = broker.run("hub", "update", "events", "--retention", "none", "--json").json()
    assert (hub["retention_ms"], hub["description"]) == (None, "by device")
    assert broker.run("hub", "update", "events", "--description=", "--json").json()["description"] == ""

    assert "events" in broker.run("hub", "create", "events", status=1).stderr
    assert broker.run("hub", "list", "--json").json()["events"] == 3
    broker.run("hub", "delete", "events", "--yes")
    assert broker.run("hub", "list", "--json").stdout == ""


def test_a_buffered_hub_says_so_wherever_it_is_shown(broker):
    for line in ["hub create a --durability buffered", "hub show a", "hub list", "hub update a --retention 1d"]:
        assert "buffered" in broker.run(*line.split()).stdout


def test_a_stored_size_that_happens_to_be_round_is_shown_like_any_other(broker):
    def stored(hub, body_bytes):
        create(broker, hub)
        broker.run("send", hub, input="x" * body_bytes + "\n")
        return broker.run("hub", "show", hub, "--json").json()["bytes"]

    overhead = stored("probe", 4000) - 4000
    assert stored("round", 4096 - overhead) == 4096
    for line in ["hub show round", "hub list"]:
        text = broker.run(*line.split()).stdout
        assert "4.1 KB" in text
        assert "KiB" not in text


def test_a_description_cannot_drive_the_terminal(broker):
    create(broker, "events", 1, "--description", "one\n\x1b[2Jtwo")
    for line in ["hub show events", "hub list"]:
        assert r"one\n\x1b[2Jtwo" in broker.run(*line.split()).stdout


@pytest.mark.parametrize("line", ["send nope", "read nope", "consume nope --group g", "hub show nope"])
def test_an_unknown_hub_is_named_with_the_way_to_create_it(broker, line):
    message = broker.run(*line.split(), status=1).stderr
    assert "'nope'" in message
    assert "braid hub create nope" in message


def test_a_group_is_listed_shown_reset_and_deleted(broker):
    create(broker, partitions=2)
    send_numbers(broker, range(10))
    broker.run("consume", "events", "--group", "workers", "--count", 10)
    send_numbers(broker, range(10, 14))
    listed = broker.run("group", "list", "events", "--json").json()
    assert listed == {"name": "workers", "members": 0, "lag": 4, "source": "native"}
    positions = {"partition": 1, "checkpoint": 5, "first": 0, "next": 7, "lag": 2}
    assert group(broker)[1] == positions | {"owner": None, "delivered": None, "source": "native"}
    assert "4 events to read" in broker.run("group", "show", "events", "workers").stdout

    def reset(*options):
        return broker.run("group", "reset", "events", "workers", "--json", "--to", *options).json_lines()

    assert reset("earliest", "--dry-run")[0] == {"partition": 0, "previous": 5, "checkpoint": 0}
    assert checkpoints(broker) == [5, 5]
    reset(2, "--partition", 1)
    assert checkpoints(broker) == [5, 2]
    reset("latest")
    assert checkpoints(broker) == [7, 7]
    reset(min(event["enqueued"] for event in read(broker, "--from", 5)))
    again = broker.run("consume", "events", "--group", "workers", "--count", 4, "--json").json_lines()
    assert sorted(numbers(again)) == [10, 11, 12, 13]

    broker.run("group", "delete", "events", "workers")
    assert "workers" in broker.run("group", "show", "events", "workers", status=1).stderr


def test_a_group_with_members_is_not_reset(broker):
    create(broker)
    broker.spawn("consume", "events", "--group", "workers")
    wait_until(lambda: owners(broker) - {None}, "the member to hold the partition")
    assert "member" in broker.run("group", "reset", "events", "workers", "--to", "latest", status=1).stderr


def test_a_reset_says_when_its_group_is_new(broker):
    create(broker)

    def reset(name, *options):
        return broker.run("group", "reset", "EVENTS", name, "--to", "earliest", *options).stderr

    assert reset("Billing") == "braid: group 'Billing' is new, and was created\n"
    assert reset("billing") == reset("$default") == ""
    assert "was created; did you mean 'Billing'?" in reset("Billings")
    assert "would be created; did you mean 'Billing'?" in reset("Biling", "--dry-run")


def test_compaction_settings_are_kept_shown_and_only_for_streams(broker):
    def shown():
        hub = broker.run("hub", "show", "latest", "--json").json()
        return hub["compact_after_ms"], hub["tombstone_retention_ms"], hub.get("kafka_config")

    created = broker.run("hub", "create", "latest", "--compact-after", "0", "--tombstone-retention", "2h")
    assert "after 0s" in created.stdout
    configs = {"segment.ms": "5"}
    broker.api.call("PATCH", "/hubs/latest", {"kafka_config": configs})
    broker.restart()
    assert shown() == (0, 7_200_000, configs)
    broker.run("hub", "update", "latest", "--compact-after", "none")
    assert shown() == (None, 7_200_000, configs)

    broker.run("hub", "create", "rows", "--table")
    for hub, change, words in [
        ("rows", {"compact_after_ms": 0}, "only a stream"),
        ("rows", {"tombstone_retention_ms": 0}, "only a stream"),
        ("latest", {"compact_after_ms": -1}, "compact_after_ms"),
        ("latest", {"kafka_config": {"a": 1}}, "string"),
        ("latest", {"kafka_config": {"a": "x" * 257}}, "at most 256 bytes"),
    ]:
        assert words in broker.api.call("PATCH", f"/hubs/{hub}", change, status=400)["detail"]
