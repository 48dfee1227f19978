"""What any node says of the whole cluster."""

import itertools
import json
import re

import pytest

from cluster.helpers import PARTITIONS, entries, etcdctl, metric, send, wait_for_shares
from support.commands import ROOT
from support.kafka import Kafka
from support.prometheus import Metrics, promtool
from support.waiting import wait_until

LOAD_IN_PROGRESS = 14


def test_the_metrics_of_a_node_are_those_in_the_manual(nodes):
    send(nodes[0], "a")
    metrics = Metrics(nodes[0])
    promtool("check", "metrics", input=metrics.text)
    manual = (ROOT / "docs/reference/monitoring.md").read_text().partition("### In a cluster")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (`braid_[^|]*)\| (\w+) \|", manual, re.MULTILINE)
    own = {name: kind for name, kind in metrics.types.items() if re.match("braid_(cluster|etcd|bucket)_", name)}
    assert {name: kind for names, kind in rows for name in re.findall(r"braid_\w+", names)} == own
    assert (metrics.value("braid_cluster_nodes"), metrics.value("braid_cluster_partitions")) == (3, 2)
    assert sum(metric(node, "braid_cluster_flushes_total") for node in nodes) == PARTITIONS


def test_status_lists_the_nodes(nodes):
    shown = nodes[1].run("cluster", "status").stdout
    assert all(re.search(rf"serving.*{node.address}|{node.address}.*serving", shown) for node in nodes), shown


def test_every_node_knows_the_lag(nodes):
    send(nodes[0], "a")
    for group in "abcdef":
        nodes[1].run("consume", "orders", "--group", group, "--count", 2)
    for node in nodes:
        lags = {group["name"]: group["lag"] for group in node.api.get("/hubs/orders/groups")["groups"]}
        assert [lags[group] for group in "abcdef"] == [PARTITIONS - 2] * 6


def test_lists_are_whole_while_groups_and_partitions_move(nodes):
    names = [f"group-{number:02}" for number in range(30)]
    for name in names:
        nodes[0].api.post("/hubs/orders/groups", {"group": name}, status=201)
    nodes[0].api.post("/hubs/orders/events", {"events": [{"key": name, "body": "a"} for name in names]})
    askers = itertools.cycle(nodes)

    def listed(what):
        api = next(askers).api
        if what == "groups":
            return [group["name"] for group in api.get("/hubs/orders/groups")["groups"]]
        scopes = [{}] if what == "keys" else [{"partition": partition} for partition in range(PARTITIONS)]
        rankings = [api.get("/hubs/orders/keys/top", by="bytes", limit=100, **scope) for scope in scopes]
        return sorted(key["key"] for ranking in rankings for key in ranking["keys"])

    for what, node, undo in itertools.product(("groups", "keys", "keys by partition"), (1, 2, 3), (False, True)):
        nodes[0].api.post("/cluster/drain", {"node": node, "undo": undo})
        for _ in range(10):
            assert listed(what) == names


def test_kafka_is_told_that_groups_without_a_node_are_loading(variables, start_node):
    variables["BRAID_CLUSTER_LEASE"] = "30s"
    leader, dying, asked = (start_node(number) for number in (1, 2, 3))
    leader.run("hub", "create", "orders", "--partitions", PARTITIONS)
    wait_for_shares(leader, {1: 2, 2: 2, 3: 2})
    leader.pause()
    dying.kill()
    lease = json.loads(entries(variables, "node/")[f"{2:010}"])["session"]
    etcdctl(variables["BRAID_CLUSTER_ETCD_ENDPOINTS"], "lease", "revoke", f"{lease:x}")
    with Kafka(asked.kafka) as kafka:
        wait_until(lambda: kafka.call("ListGroups", 4)["error"] == LOAD_IN_PROGRESS, "the groups to have no node")
        leader.resume()
        wait_until(lambda: kafka.call("ListGroups", 4)["error"] == 0, "the groups to be given out")


@pytest.mark.parametrize("share", [0, 0.4])
def test_heat_is_judged_against_the_whole_hub(nodes, rng, share):
    keys = ["busy" if rng.random() < share else f"key-{rng.randrange(5000)}" for _ in range(30_000)]
    nodes[0].run("send", "orders", "--key-path", "/k", input="".join(f'{{"k": "{key}"}}\n' for key in keys))

    def heat(node):
        shown = node.run("hub", "show", "orders", "--json").json()
        hot_keys = {key["key"]: key["share"] for key in shown["hot_keys"]}
        return sum(partition["hot"] for partition in shown["partitions"]), hot_keys

    wanted = (1, {"busy": pytest.approx(share, abs=0.05)}) if share else (0, {})
    for node in nodes:
        wait_until(lambda node=node: heat(node) == wanted, f"the heat to be {wanted}")
