"""Three nodes, as they join, die and leave."""

import uuid

import pytest

from local_cluster.stores import running_stores
from support.waiting import wait_until

PARTITIONS = 6


@pytest.fixture(scope="module")
def store_variables(tmp_path_factory):
    with running_stores(tmp_path_factory.mktemp("stores")) as stores:
        yield stores.variables()


@pytest.fixture
def start_node(start_broker, store_variables):
    prefix = uuid.uuid4().hex
    env = store_variables | {
        "BRAID_CLUSTER_ETCD_PREFIX": prefix,
        "BRAID_CLUSTER_BUCKET_PREFIX": prefix,
        "BRAID_CLUSTER_LEASE": "3s",
        "BRAID_CLUSTER_FOLD_INTERVAL": "1s",
    }
    return lambda number: start_broker(env=env | {"BRAID_CLUSTER_NODE_ID": str(number)})


@pytest.fixture
def nodes(start_node):
    started = [start_node(number) for number in (1, 2, 3)]
    started[0].run("hub", "create", "orders", "--partitions", PARTITIONS)
    wait_for_shares(started[0], {1: 2, 2: 2, 3: 2})
    return started


def wait_for_shares(node, wanted):
    def shares():
        return {each["id"]: each["partitions"] for each in node.api.get("/cluster")["nodes"]}

    wait_until(lambda: shares() == wanted, f"the partitions to be shared as {wanted}")


def send(node, label):
    bodies = [f"{label}-{number}" for number in range(PARTITIONS)]
    for partition, body in enumerate(bodies):
        node.run("send", "orders", "--partition", partition, input=body)
    return bodies


def read(node):
    return sorted(event["body"] for event in node.run("read", "orders", "--json").json_lines())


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


def test_a_drained_node_gives_everything_away(nodes):
    sent = send(nodes[0], "a")
    nodes[0].run("cluster", "drain", 2)
    wait_for_shares(nodes[0], {1: 3, 2: 0, 3: 3})
    assert read(nodes[1]) == sent
    nodes[2].api.post("/cluster/drain", {"node": 2, "undo": True})
    wait_for_shares(nodes[0], {1: 2, 2: 2, 3: 2})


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


def test_histories_and_checkpoints_outlive_every_node(nodes, start_node):
    keys = [f"key-{number}" for number in range(12)]
    for key in keys:
        nodes[0].run("send", "orders", "--key", key, input=f"{key} first\n{key} second\n")
    nodes[1].run("consume", "orders", "--group", "billing", "--count", 2 * len(keys))
    for node in nodes:
        node.kill()
    fresh = start_node(4)
    wait_for_shares(fresh, {4: PARTITIONS})
    for key in keys:
        history = fresh.run("query", "orders", "--key", key, "--json").json_lines()
        assert sorted(event["body"] for event in history) == [f"{key} first", f"{key} second"]
    fresh.run("send", "orders", input="unread")
    [event] = fresh.run("consume", "orders", "--group", "billing", "--count", 1, "--json").json_lines()
    assert event["body"] == "unread"
