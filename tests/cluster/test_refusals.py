"""A node that is set up wrongly says what is wrong, and touches nothing."""

import contextlib
import json

import pytest

from cluster.helpers import entries, read, send
from support.wire import CONTROL, Wire, WireError


@pytest.fixture
def refusal(braid, variables):
    def start(**changed):
        env = variables | {"BRAID_CLUSTER_NODE_ID": 9} | changed
        message = braid.run("serve", "--data", "refused", "--free-ports", env=env, status=1).stderr
        assert variables["AWS_SECRET_ACCESS_KEY"] not in message
        return message

    return start


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"BRAID_CLUSTER_BUCKET_NAME": "missing"}, ["bucket 'missing'", "no such bucket"]),
        ({"AWS_SECRET_ACCESS_KEY": "mistaken"}, ["bucket 'events'", "AWS_SECRET_ACCESS_KEY", "SignatureDoesNotMatch"]),
        ({"AWS_ACCESS_KEY_ID": "nobody"}, ["bucket 'events'", "AWS_ACCESS_KEY_ID", "InvalidAccessKeyId"]),
        ({"AWS_ACCESS_KEY_ID": ""}, ["needs the variables AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"]),
    ],
)
def test_a_wrong_bucket_or_credential(refusal, variables, changed, words):
    message = refusal(**changed)
    assert all(word in message for word in words) and "mistaken" not in message, message
    assert entries(variables, "") == {}


def test_a_node_id_that_is_in_use(nodes, refusal):
    sent = send(nodes[1], "a")
    assert f"cluster.node_id 2 is in use by the node at {nodes[1].address}" in refusal(BRAID_CLUSTER_NODE_ID=2)
    assert read(nodes[1]) == sent and "lost its lease" not in nodes[1].log


def test_a_bucket_of_another_cluster(start_node, variables, refusal):
    owner = start_node(1).api.get("/cluster")["id"]
    message = refusal(BRAID_CLUSTER_ETCD_PREFIX=variables["BRAID_CLUSTER_ETCD_PREFIX"] + "-other")
    assert "bucket 'events'" in message and f"belongs to another cluster, '{owner}'" in message


def test_a_bucket_that_the_cluster_does_not_use(start_node, refusal):
    owner = start_node(1).api.get("/cluster")["id"]
    assert f"is not where cluster {owner} keeps its data" in refusal(BRAID_CLUSTER_BUCKET_PREFIX="elsewhere")


def test_the_data_of_a_single_node(start_broker, braid, refusal):
    alone = start_broker(data=braid.directory / "refused")
    alone.run("hub", "create", "kept")
    alone.stop()
    assert "has the data of a single node" in refusal()
    assert alone.start().run("hub", "list", "--json").json()["name"] == "kept"


@pytest.mark.parametrize("credentials", [None, {"name": "node", "secret": "a guess"}])
def test_the_port_between_nodes_needs_their_secret(start_node, credentials):
    [node] = start_node(1).api.get("/cluster")["nodes"]
    with pytest.raises(WireError, match="for the nodes of one cluster"):
        Wire(node["addresses"]["cluster"], credentials=credentials)
    with contextlib.closing(Wire(node["addresses"]["cluster"], hello=False)) as wire, pytest.raises(WireError):
        wire.request(CONTROL, json.dumps({"call": "hub.list", "arguments": {}}).encode())


def test_drains_that_cannot_be(start_node, broker):
    node = start_node(1)
    assert "no live node 2" in node.run("cluster", "drain", 2, status=1).stderr
    assert "node 1 is the only one" in node.run("cluster", "drain", 1, status=1).stderr
    assert "cluster" in broker.run("cluster", "status", status=1).stderr
