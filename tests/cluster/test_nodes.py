"""Three nodes, as they join, die and leave."""

import contextlib
import itertools
import shutil
import subprocess
import threading

import pytest

from cluster.helpers import PARTITIONS, entries, metric, read, send, wait_for_shares
from support.kafka import Kafka
from support.waiting import wait_until
from support.wire import PRODUCE, Wire, WireError, batch, produce_body, produced

OLDEST_UNANSWERED = 1
NOT_LEADER, OUT_OF_ORDER = 6, 45


def test_what_one_node_takes_every_node_gives(nodes):
    sent = [body for number, node in enumerate(nodes) for body in send(node, number)]
    assert [read(node) for node in nodes] == [sent] * 3


def test_a_killed_node_loses_nothing(nodes):
    sent = send(nodes[0], "a")
    nodes[0].kill()
    wait_for_shares(nodes[1], {2: 3, 3: 3})
    sent += send(nodes[1], "b")
    assert read(nodes[2]) == sent


def test_a_node_that_was_paused_past_its_lease_comes_back(nodes):
    sent = send(nodes[0], "a")
    nodes[0].pause()
    wait_for_shares(nodes[1], {2: 3, 3: 3})
    sent += send(nodes[1], "b")
    nodes[0].resume()
    wait_for_shares(nodes[1], {1: 2, 2: 2, 3: 2})
    sent += send(nodes[0], "c")
    assert [read(node) for node in nodes] == [sent] * 3


def test_a_node_that_wakes_acknowledges_nothing_under_its_old_lease(nodes):
    hub = nodes[0].api.get("/hubs/orders")
    partition = next(each["id"] for each in hub["partitions"] if each["node"] == 1)
    nodes[0].run("send", "orders", "--partition", partition, input="first")
    with contextlib.closing(Wire(nodes[0].address)) as wire:
        nodes[0].pause()
        waiting = wire.send(PRODUCE, produce_body(hub["id"], (partition, batch(b"late"))))
        wait_for_shares(nodes[1], {2: 3, 3: 3})
        nodes[1].run("send", "orders", "--partition", partition, input="second")
        nodes[0].resume()
        try:
            [outcome] = produced(wire.reply(waiting))
        except WireError as refusal:
            outcome = refusal.error
    assert outcome["name"] == "not_owner"
    assert read(nodes[2]) == ["first", "second"]


@pytest.mark.parametrize("entry", [0, 1])
def test_the_sdk_leaves_a_silent_node_without_waiting_out_its_timeouts(nodes, entry):
    sender = nodes[entry].spawn("send", "orders", stdin=subprocess.PIPE, text=True, bufsize=1)
    reader = nodes[entry].spawn("consume", "orders", "--group", "billing", "--json")
    sent = []

    def send_some(label):
        sent.extend(f"{label}-{number}" for number in range(60))
        sender.popen.stdin.writelines(f"{body}\n" for body in sent[-60:])
        wait_until(lambda: {event["body"] for event in reader.json_lines()} == set(sent), "them to be read")

    send_some("a")
    nodes[0].pause()
    send_some("b")
    sender.popen.stdin.close()
    assert sender.wait() == 0 and read(nodes[2]) == sorted(sent)
    messages = sender.stderr + reader.stderr
    assert "was silent for" not in messages and "no answer within" not in messages
    assert entry != 0 or "the cluster has gone on without it" in messages
    reader.kill()


def test_a_forwarded_send_whose_owner_dies_is_not_called_unstored(nodes):
    partition = next(each["id"] for each in nodes[0].api.get("/hubs/orders")["partitions"] if each["node"] == 2)
    event = {"partition": partition, "body": "a"}
    nodes[0].api.post("/hubs/orders/events", event)
    nodes[1].pause()
    refusal = nodes[0].api.post("/hubs/orders/events", event, status=409)
    assert [(fate["stored"], fate["code"]) for fate in refusal["events"]] == [(None, "storage_failed")]


def test_a_repeat_whose_owner_is_slow_to_answer_is_neither_charged_nor_throttled(variables, start_node):
    variables["BRAID_CLUSTER_LEASE"] = "20s"
    entry, owner = start_node(1), start_node(2)
    entry.run("hub", "create", "orders", "--partitions", 2)
    wait_for_shares(entry, {1: 1, 2: 1})
    partition = next(each["id"] for each in entry.api.get("/hubs/orders")["partitions"] if each["node"] == 2)

    def post():
        event = {"partition": partition, "body": body}
        return entry.api.post("/hubs/orders/events", event, headers={"Idempotency-Key": "one"})

    body = "a" * 100_000
    first = post()
    assert first["charge"] > 0
    owner.run("hub", "update", "orders", "--throughput", 1)
    owner.pause()
    threading.Timer(1.5, owner.resume).start()  # Past the half second in which a node asks what is stored.
    assert post() == first | {"charge": 0}
    assert read(entry) == [body]


@pytest.mark.parametrize("folded", [False, True])
def test_a_retry_across_a_failover_is_stored_once(variables, start_node, folded):
    variables["BRAID_CLUSTER_FOLD_INTERVAL"] = "1s" if folded else "10m"
    first = start_node(1)
    hub = first.api.post("/hubs", {"name": "orders", "partition_count": 1}, status=201)["id"]
    first.run("send", "orders", input="a")
    retried = (0, batch(b"b", producer=(7, 0, 0)), OLDEST_UNANSWERED)
    with contextlib.closing(Wire(first.address)) as wire:
        assert wire.produce(hub, retried) == [1]
    if folded:
        wait_until(lambda: {value[1] for value in entries(variables, "commit/").values()} == {1}, "only folded records")
    first.kill()
    second = start_node(2)
    wait_for_shares(second, {2: 1})
    assert read(second) == ["a", "b"]
    with contextlib.closing(Wire(second.address)) as wire:
        assert wire.produce(hub, retried, (0, batch(b"c", producer=(7, 0, 1)))) == [1, 2]
    assert read(second) == ["a", "b", "c"]


def test_a_kafka_producers_second_batch_cannot_overtake_a_first_that_came_too_early(nodes):
    partition = next(each["id"] for each in nodes[0].api.get("/hubs/orders")["partitions"] if each["node"] == 2)
    first, second = (batch(body, producer=(7, 0, number)) for number, body in enumerate([b"a", b"b"]))
    with Kafka(nodes[0].kafka) as kafka:
        assert kafka.produce("orders", first, partition=partition)["error"] == NOT_LEADER
        for node in nodes[1:]:
            node.stop()
        wait_until(lambda: kafka.list_offset("orders", -1, partition)["error"] == 0, "the partition to come")
        errors = [kafka.produce("orders", each, partition=partition)["error"] for each in (second, first, second)]
    assert errors == [OUT_OF_ORDER, 0, 0]


def test_a_node_that_joins_takes_its_share_and_copies_no_events(variables, start_node, rng):
    variables["BRAID_CLUSTER_FOLD_INTERVAL"] = "10m"
    first = start_node(1)
    first.run("hub", "create", "orders", "--partitions", PARTITIONS, "--no-index")
    first.run("send", "orders", input="".join(f"{rng.randbytes(500).hex()}\n" for _ in range(4000)))
    second = start_node(2)
    wait_for_shares(second, {1: 3, 2: 3})
    send(second, "a")
    moved = sum(metric(second, f"braid_bucket_{way}_bytes_total") for way in ("upload", "download"))
    assert moved < metric(first, "braid_bucket_upload_bytes_total") / 100
    assert len(read(second)) == 4000 + PARTITIONS


def test_a_drained_node_gives_everything_away(nodes):
    sent = send(nodes[0], "a")
    nodes[0].run("cluster", "drain", 2)
    wait_for_shares(nodes[0], {1: 3, 2: 0, 3: 3})
    assert read(nodes[1].restart()) == sent
    assert [node["state"] for node in nodes[1].api.get("/cluster")["nodes"]] == ["serving", "drained", "serving"]
    nodes[1].pause()
    wait_for_shares(nodes[0], {1: 3, 3: 3})
    nodes[2].api.post("/cluster/drain", {"node": 2, "undo": True})
    nodes[1].resume()
    wait_for_shares(nodes[0], {1: 2, 2: 2, 3: 2})


def test_a_drained_node_serves_when_it_is_the_last(nodes):
    sent = send(nodes[0], "a")
    nodes[0].run("cluster", "drain", 1)
    for node in nodes[1:]:
        node.stop()
    assert read(nodes[0]) == sent
    nodes[1].start()
    wait_for_shares(nodes[0], {1: 0, 2: PARTITIONS})


def test_a_new_node_with_an_empty_disk_has_all_that_the_dead_had(nodes, start_node):
    sent = send(nodes[0], "a")
    for node in nodes:
        node.kill()
    fresh = start_node(4)
    wait_for_shares(fresh, {4: PARTITIONS})
    assert read(fresh) == sent


def test_a_new_hub_is_always_shared_out(nodes):
    for count in range(2, 12):
        nodes[count % 3].run("hub", "create", f"hub-{count}", "--partitions", PARTITIONS)
        wait_for_shares(nodes[0], dict.fromkeys((1, 2, 3), 2 * count))


def test_events_rows_and_checkpoints_outlive_every_disk(nodes, start_node):
    keys = [f"key-{number}" for number in range(12)]
    nodes[1].run("hub", "create", "users", "--table")
    for key in keys:
        nodes[0].run("send", "orders", "--key", key, input=f"{key} first\n{key} second\n")
        nodes[2].run("send", "users", "--key", key, input=f"old\n{key}\n")
    nodes[2].api.delete("/hubs/users/rows", key=keys[0])
    nodes[1].run("consume", "orders", "--group", "billing", "--count", 2 * len(keys))
    for node in nodes:
        node.kill()
        shutil.rmtree(node.data)
    fresh = [start_node(number) for number in (1, 2, 3)]
    for key, node in zip(keys, itertools.cycle(fresh), strict=False):
        history = node.run("query", "orders", "--key", key, "--json").json_lines()
        assert [event["body"] for event in history] == [f"{key} first", f"{key} second"]
        rows = node.api.get("/hubs/users/query", key=key)["events"]
        assert [row["body"] for row in rows] == ([] if key == keys[0] else [key])
    fresh[0].run("send", "orders", input="unread")
    [event] = fresh[2].run("consume", "orders", "--group", "billing", "--count", 1, "--json").json_lines()
    assert event["body"] == "unread"
