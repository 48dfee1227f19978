"""Kafka's groups, by raw requests, and as braid's own tools see them."""

import contextlib
import struct

import pytest

from support.kafka import Kafka, only_partition
from support.waiting import wait_until
from support.wire import Wire, WireError

UNKNOWN_TOPIC, METADATA_TOO_LARGE, ILLEGAL_GENERATION, INCONSISTENT, INVALID_GROUP = 3, 12, 22, 23, 24
UNKNOWN_MEMBER, INVALID_SESSION, REBALANCING, TOPIC_FORBIDDEN, GROUP_FORBIDDEN = 25, 26, 27, 29, 30
NOT_EMPTY, NOT_FOUND, ID_REQUIRED, FULL, FENCED, SUBSCRIBED = 68, 69, 79, 81, 82, 86

CONFIG = "kafka: {join_delay: 0s}\nhubs: [{name: orders, partitions: 2}, {name: other, partitions: 1}]\n"
SECRET = "a-secret-of-some-length"


@pytest.fixture
def broker(start_broker):
    return start_broker(config=CONFIG)


@pytest.fixture
def connect():
    with contextlib.ExitStack() as connections:

        def open_connection(broker, key=None):
            kafka = connections.enter_context(Kafka(broker.kafka))
            if key:
                password = f"Endpoint=sb://localhost/;SharedAccessKeyName={key};SharedAccessKey={SECRET}"
                assert kafka.log_in("$ConnectionString", password)["error"] == 0
            return kafka

        yield open_connection


def text(name):
    return struct.pack(">h", len(name)) + name.encode()


def subscription(*topics):
    return struct.pack(">hi", 0, len(topics)) + b"".join(map(text, topics)) + struct.pack(">i", -1)


def assignment(topic, *partitions):
    return (
        struct.pack(">hi", 0, 1)
        + text(topic)
        + struct.pack(f">{len(partitions) + 2}i", len(partitions), *partitions, -1)
    )


def start_join(kafka, group="g", topics=("orders",), version=3, **fields):
    usual = {"protocol_type": "consumer", "protocols": [{"name": "range", "metadata": subscription(*topics)}]}
    return kafka.send("JoinGroup", version, group=group, **usual | fields)


def join(kafka, *arguments, **fields):
    return kafka.receive(start_join(kafka, *arguments, **fields))


def claim_of(joined, group="g"):
    assert joined["error"] == 0
    return {"group": group, "generation": joined["generation"], "member": joined["member"]}


def run_alone(kafka, group="g", topic="orders", **fields):
    claim = claim_of(join(kafka, group, [topic], **fields), group)
    shares = [{"member": claim["member"], "assignment": assignment(topic, 0)}]
    assert kafka.call("SyncGroup", 3, **claim, assignments=shares)["error"] == 0
    return claim


def heartbeat(kafka, claim, **fields):
    return kafka.call("Heartbeat", 3, **claim | fields)["error"]


def leave(kafka, claim):
    return kafka.call("LeaveGroup", 1, group=claim["group"], member=claim["member"])["error"]


def commit(kafka, offset, topic="orders", partition=0, metadata="", version=7, **claim):
    topics = [{"name": topic, "partitions": [{"partition": partition, "offset": offset, "metadata": metadata}]}]
    return only_partition(kafka.call("OffsetCommit", version, topics=topics, **{"group": "g"} | claim))["error"]


def fetch(kafka, group="g", topic="orders", version=5):
    found = only_partition(kafka.call("OffsetFetch", version, group=group, topics=[{"name": topic, "partitions": [0]}]))
    return found["offset"], found["error"]


def all_offsets(kafka, group="g"):
    topics = kafka.call("OffsetFetch", 5, group=group)["topics"]
    return {(topic["name"], part["partition"]): part["offset"] for topic in topics for part in topic["partitions"]}


def listed(kafka, **fields):
    groups = kafka.call("ListGroups", 4, **fields)["groups"]
    return {group["group"]: (group["state"], group["protocol_type"]) for group in groups}


def describe(kafka, group="g", version=4):
    return kafka.call("DescribeGroups", version, groups=[group])["groups"][0]


def delete(kafka, group="g"):
    return kafka.call("DeleteGroups", 1, groups=[group])["groups"][0]["error"]


def delete_offset(kafka, topic="orders", group="g"):
    reply = kafka.call("OffsetDelete", 0, group=group, topics=[{"name": topic, "partitions": [0]}])
    return reply["error"] or only_partition(reply)["error"]


def show(broker, *fields):
    lines = broker.run("group", "show", "orders", "g", "--json").json_lines()
    return [tuple(line[field] for field in fields) for line in lines]


def test_a_second_member_starts_a_rebalance_and_both_are_shown_with_their_partitions(broker, connect):
    broker.run("send", "orders", "--partition", 0, input="a\nb\nc\n")
    one, two = connect(broker), connect(broker)
    first = run_alone(one)
    invited = join(two, version=5)
    assert (invited["error"], invited["generation"]) == (ID_REQUIRED, -1)
    joining = start_join(two, version=5, member=invited["member"])
    wait_until(lambda: heartbeat(one, first) == REBALANCING, "the rebalance")
    assert commit(one, 1, **first) == 0
    assert listed(one, states=["preparingrebalance"]) == {"g": ("PreparingRebalance", "consumer")}
    assert listed(one, states=["Stable"]) == {}

    led = join(one, member=first["member"])
    leader, follower = claim_of(led), claim_of(two.receive(joining))
    assert {member["member"] for member in led["members"]} == {leader["member"], follower["member"]}
    assert commit(one, 2, **first) == ILLEGAL_GENERATION
    assert commit(one, 2, **leader) == REBALANCING
    syncing, behind = two.send("SyncGroup", 3, **follower), two.send("Heartbeat", 3, **follower)
    owners = [leader["member"], follower["member"]]
    shares = [{"member": member, "assignment": assignment("orders", i, 99)} for i, member in enumerate(owners)]
    one.call("SyncGroup", 3, **leader, assignments=shares)
    assert two.receive(syncing)["assignment"] == shares[1]["assignment"]
    assert two.receive(behind)["error"] == 0

    assert show(broker, "owner", "lag", "source") == [(owners[0], 2, "kafka"), (owners[1], 0, "kafka")]
    (summary,) = broker.run("group", "list", "orders", "--json").json_lines()
    assert (summary["members"], summary["lag"]) == (2, 2)
    group = describe(one)
    assert (group["state"], group["protocol"]) == ("Stable", "range")
    assert {(member["client"], member["host"]) for member in group["members"]} == {("test", "/127.0.0.1")}


def test_every_version_is_served(broker, connect):
    kafka = connect(broker)
    for step in range(6):
        member = join(kafka, version=step)["member"]
        claim = claim_of(join(kafka, version=step, member=member))
        assert kafka.call("SyncGroup", min(step, 3), **claim)["error"] == 0
        assert kafka.call("Heartbeat", min(step, 3), **claim)["error"] == 0
        assert commit(kafka, step, version=step + 2, **claim) == 0
        assert fetch(kafka, version=max(step, 1)) == (step, 0)
        assert describe(kafka, version=min(step, 4))["members"][0]["member"] == member
        assert kafka.call("ListGroups", min(step, 4))["groups"][0]["group"] == "g"
        assert (
            kafka.call("LeaveGroup", min(step, 3), group="g", member=member, members=[{"member": member}])["error"] == 0
        )
        assert describe(kafka)["state"] == "Empty"


def test_a_static_member_returns_without_a_rebalance_and_fences_its_old_self(broker, connect):
    kafka = connect(broker)
    old = run_alone(kafka, version=5, instance="a")
    joined = join(kafka, version=5, instance="a")
    assert (joined["generation"], joined["leader"], joined["members"]) == (1, old["member"], [])
    assert kafka.call("SyncGroup", 3, **claim_of(joined), instance="a")["assignment"] == assignment("orders", 0)
    assert heartbeat(kafka, old, instance="a") == commit(kafka, 1, **old, instance="a") == FENCED
    left = kafka.call("LeaveGroup", 3, group="g", members=[{"instance": "a"}, {"instance": "b"}])
    assert [member["error"] for member in left["members"]] == [0, UNKNOWN_MEMBER]


def test_bad_requests_get_kafkas_errors_and_leave_no_group(broker, connect):
    kafka = connect(broker)
    assert join(kafka, "")["error"] == join(kafka, "a\tb")["error"] == INVALID_GROUP
    assert join(kafka, session_timeout=5999)["error"] == INVALID_SESSION
    assert join(kafka, protocols=[])["error"] == INCONSISTENT
    assert join(kafka, member="stranger")["error"] == UNKNOWN_MEMBER
    assert commit(kafka, 1, generation=1, member="stranger") == ILLEGAL_GENERATION
    assert commit(kafka, 1, topic="missing") == commit(kafka, 1, partition=2) == UNKNOWN_TOPIC
    assert commit(kafka, 1, metadata="x" * 4097) == METADATA_TOO_LARGE
    assert fetch(kafka) == fetch(kafka, topic="missing") == (-1, 0)
    assert delete(kafka) == delete_offset(kafka) == NOT_FOUND
    assert (describe(kafka)["state"], listed(kafka)) == ("Dead", {})
    run_alone(kafka)
    assert join(kafka, protocol_type="connect")["error"] == INCONSISTENT
    assert commit(kafka, 1) == UNKNOWN_MEMBER


def test_a_groups_metadata_is_bounded(broker, connect):
    protocols = [{"name": "range", "metadata": bytes(7 * 2**20)}]
    kafka = connect(broker)
    run_alone(kafka)
    for count in range(2, 5):
        start_join(connect(broker), protocols=protocols)
        wait_until(lambda count=count: len(describe(kafka)["members"]) == count, "the member")
    assert join(kafka, protocols=protocols)["error"] == FULL
    assert "limit of 24 MiB" in broker.log


def test_offsets_survive_a_crash_and_members_do_not(broker, connect):
    broker.run("send", "orders", "--partition", 0, input="a\nb\nc\n")
    kafka = connect(broker)
    claim = run_alone(kafka)
    topics = [
        {"name": "orders", "partitions": [{"offset": 2, "metadata": "é" * 2048}, {"partition": 1, "offset": 50}]},
        {"name": "other", "partitions": [{"offset": 0}]},
    ]
    kafka.call("OffsetCommit", 7, **claim, topics=topics)
    broker.kill()
    kafka = connect(broker.start())
    assert all_offsets(kafka) == {("orders", 0): 2, ("orders", 1): 50, ("other", 0): 0}
    assert kafka.call("OffsetFetch", 5, group="g")["topics"][0]["partitions"][0]["metadata"] == "é" * 2048
    assert show(broker, "checkpoint", "lag", "source") == [(2, 1, "kafka"), (50, 0, "kafka")]
    assert "lost its tail" not in broker.log
    assert listed(kafka) == {"g": ("Empty", "consumer")}
    assert heartbeat(kafka, claim) == commit(kafka, 3, **claim) == UNKNOWN_MEMBER
    broker.run("hub", "delete", "other", "--yes")
    broker.run("hub", "create", "other")
    assert set(all_offsets(kafka)) == {("orders", 0), ("orders", 1)}


def test_a_group_is_reset_and_deleted_only_while_it_is_stopped(broker, connect):
    broker.run("send", "orders", "--partition", 0, input="a\nb\n")
    kafka = connect(broker)
    claim = run_alone(kafka)
    assert commit(kafka, 1, **claim) == commit(kafka, 0, topic="other", **claim) == 0
    with contextlib.closing(Wire(broker.address)) as wire:
        for call, arguments in (("group.reset", {"to": "latest"}), ("group.delete", {}), ("group.join", {})):
            with pytest.raises(WireError, match="has a (Kafka )?member running"):
                wire.call(call, hub="orders", group="g", **arguments)
    assert "has a Kafka member running" in broker.run("consume", "orders", "--group", "g", status=1).stderr
    assert (delete(kafka), delete_offset(kafka), delete_offset(kafka, "other")) == (NOT_EMPTY, SUBSCRIBED, 0)
    assert leave(kafka, claim) == 0
    broker.run("group", "reset", "orders", "g", "--to", "latest")
    assert all_offsets(connect(broker.restart())) == {("orders", 0): 2, ("orders", 1): 0}
    kafka = connect(broker)
    assert commit(kafka, 0, topic="other") == commit(kafka, 0, group="h") == delete(kafka) == 0
    broker.run("group", "delete", "orders", "h")
    assert listed(kafka) == listed(connect(broker.restart())) == {}


def test_native_and_kafka_members_take_turns_on_the_same_checkpoints(broker, connect):
    broker.run("send", "orders", "--partition", 0, input="a\nb\nc\n")
    kafka = connect(broker)
    assert commit(kafka, 1, metadata=b"\xff") == commit(kafka, -2, partition=1) == 0
    assert show(broker, "checkpoint") == [(1,), (None,)]
    read = broker.run("consume", "orders", "--group", "g", "--count", 2, "--json").json_lines()
    assert [event["body"] for event in read] == ["b", "c"]
    assert fetch(kafka) == (3, 0)
    assert show(broker.restart(), "source")[0] == ("native",)
    kafka = connect(broker)
    with contextlib.closing(Wire(broker.address)) as wire:
        wire.call("group.join", hub="orders", group="g")
        assert (join(kafka)["error"], commit(kafka, 0), delete(kafka)) == (INCONSISTENT, UNKNOWN_MEMBER, NOT_EMPTY)
        assert "has a native member running" in broker.log
        assert listed(kafka) == {"g": ("Stable", "")}
        run_alone(kafka, topic="other")


def test_a_group_that_makes_no_progress_shows_in_the_metrics_and_warnings(start_broker, connect):
    broker = start_broker(config=CONFIG + "monitor: {warn_after: 1s}")
    broker.run("send", "orders", "--partition", 0, input="a\nb\nc\n")
    kafka = connect(broker)
    assert commit(kafka, 1, **run_alone(kafka)) == 0
    wait_until(lambda: "stalled" in broker.request("GET", "/api/v1/node").body, "the warning")
    assert 'braid_group_lag_events{hub="orders",group="g"} 2' in broker.request("GET", "/metrics").body


def test_a_name_that_differs_only_in_case_is_refused(broker, connect):
    kafka = connect(broker)
    assert commit(kafka, 1, **run_alone(kafka, "Billing")) == 0
    for _ in range(2):
        assert join(kafka, "billing")["error"] == join(kafka, "billing", ["other"])["error"] == INVALID_GROUP
        assert commit(kafka, 0, group="billing") == INVALID_GROUP
        assert (fetch(kafka, "billing"), all_offsets(kafka, "billing")) == ((-1, INVALID_GROUP), {})
        assert delete(kafka, "billing") == delete_offset(kafka, group="billing") == NOT_FOUND
        assert "differs only in case from that of group 'Billing'" in broker.log
        assert fetch(kafka, "Billing") == (1, 0)
        kafka = connect(broker.restart())


def test_without_auto_create_a_group_must_be_declared_in_each_hub_that_it_reads(start_broker, connect):
    broker = start_broker(config=CONFIG + "groups: {auto_create: false}")
    kafka = connect(broker)
    assert join(kafka)["error"] == commit(kafka, 0) == INVALID_GROUP
    assert "'braid group create' declares one" in broker.log
    assert join(kafka, "workers", protocol_type="connect")["error"] == 0
    broker.run("group", "create", "orders", "g")
    assert commit(kafka, 0, **run_alone(kafka)) == 0


def test_a_key_for_one_hub_cannot_touch_the_groups_of_others(start_broker, connect):
    keys = {"owner": "listen, hub: orders", "outsider": "manage, hub: other", "sender": "send", "all": "manage"}
    lines = [f"- {{name: {name}, secret: {SECRET}, rights: {rights}}}\n" for name, rights in keys.items()]
    broker = start_broker(config=CONFIG + "access_keys:\n" + "".join(lines))
    owner, outsider, sender, admin = (connect(broker, key) for key in keys)
    claim = run_alone(owner)
    assert commit(owner, 1, **claim) == 0
    assert join(admin, "workers", protocol_type="connect")["error"] == 0
    assert join(outsider, "workers", protocol_type="connect")["error"] == GROUP_FORBIDDEN
    assert join(outsider, "new")["error"] == join(sender, "new", protocol_type="connect")["error"] == GROUP_FORBIDDEN
    assert heartbeat(outsider, claim) == leave(outsider, claim) == GROUP_FORBIDDEN
    assert outsider.call("SyncGroup", 3, **claim)["error"] == GROUP_FORBIDDEN
    assert heartbeat(owner, claim) == 0
    for _ in ("running", "stopped"):
        assert join(outsider, topics=["other"])["error"] == commit(outsider, 0, topic="other") == GROUP_FORBIDDEN
        assert describe(outsider)["error"] == delete(outsider) == delete_offset(outsider) == GROUP_FORBIDDEN
        assert (commit(outsider, 0), fetch(outsider)) == (TOPIC_FORBIDDEN, (-1, TOPIC_FORBIDDEN))
        assert all_offsets(outsider) == listed(outsider) == {}
        assert delete(owner) == delete_offset(owner) == GROUP_FORBIDDEN
        broker.restart()
        owner, outsider = connect(broker, "owner"), connect(broker, "outsider")
    assert fetch(owner) == (1, 0)
    assert join(outsider, "own", protocol_type="connect")["error"] == delete(connect(broker, "all")) == 0
