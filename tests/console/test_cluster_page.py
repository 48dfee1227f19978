"""The cluster page, and the owners on a hub's page, on three real nodes."""

import json
import re
import signal

import pytest
from playwright.sync_api import expect

from support.waiting import wait_until

STATE, PARTITIONS = "td:nth-child(2)", "td:nth-child(5)"


@pytest.fixture
def nodes(own_stores, start_broker):
    env = own_stores.variables() | {"BRAID_CLUSTER_LEASE": "3s"}
    return [start_broker(env=env | {"BRAID_CLUSTER_NODE_ID": number}) for number in (1, 2, 3)]


@pytest.fixture
def broker(nodes):
    nodes[0].run("hub", "create", "orders", "--partitions", 6)
    wait_until(lambda: sorted(owners(nodes[0])) == [1, 1, 2, 2, 3, 3], "the partitions to be shared out")
    return nodes[0]


def owners(node):
    return [partition["node"] for partition in node.api.get("/hubs/orders")["partitions"]]


def expect_nodes(console, *wanted):
    expect(console.rows("Nodes").locator(STATE)).to_have_text([state for state, _ in wanted])
    expect(console.rows("Nodes").locator(PARTITIONS)).to_have_text([str(partitions) for _, partitions in wanted])


def test_a_node_is_drained_and_serves_again_each_after_a_question(console, broker, nodes, send):
    send("orders", {"partition": owners(broker).index(2), "body": "x" * 100})
    console.visit()
    console.check_accessible()
    console.link("cluster").click()
    expect_nodes(console, *[("serving", 2)] * 3)
    shown = broker.api.get("/cluster")["nodes"][1]
    assert shown["bytes"] > 100
    expect(console.rows("Nodes").nth(0)).to_contain_text("Node 1 this one")
    expect(console.rows("Nodes").nth(1)).to_contain_text(
        re.compile(f"{nodes[1].address}.*{shown['bytes']} B{shown['group_share']:.1%}")
    )
    console.check_accessible()

    console.button("Drain node 3").click()
    console.button("Cancel").click()
    console.button("Drain node 2").click()
    expect(console.text("It gives its 2 partitions")).to_be_visible()
    console.button("Drain node").click()
    expect_nodes(console, ("serving", 3), ("drained", 0), ("serving", 3))
    console.check_accessible()

    console.button("Undo drain node 2").click()
    console.button("Serve again").click()
    expect_nodes(console, *[("serving", 2)] * 3)


def test_the_last_serving_node_is_not_drained_and_the_reason_is_shown(console, broker):
    for number in (2, 3):
        broker.run("cluster", "drain", number)
    reason = broker.api.request("POST", "/cluster/drain", {"node": 1})
    console.allow(f"status of {reason.status}")
    console.visit("cluster")
    console.button("Drain node 1").click()
    console.button("Drain node").click()
    expect(console.page.locator("dialog").get_by_role("alert")).to_have_text(json.loads(reason.body)["detail"])
    console.button("Cancel").click()
    expect_nodes(console, ("serving", 6), ("drained", 0), ("drained", 0))


def test_the_pages_follow_partitions_from_a_node_that_died(console, broker, nodes):
    console.allow("status of 503")
    console.visit("hubs/orders")
    shown = console.rows("Partitions").locator("td:nth-child(2)")
    expect(shown).to_have_text([str(owner) for owner in owners(broker)])
    nodes[2].kill()
    wait_until(lambda: [node["partitions"] for node in broker.api.get("/cluster")["nodes"]] == [3, 3], "the takeover")
    expect(shown).to_have_text([str(owner) for owner in owners(broker)])
    console.page.get_by_role("link", name="Cluster").click()
    expect_nodes(console, *[("serving", 3)] * 2)


def test_a_node_without_etcd_says_that_it_may_be_out_of_date(console, own_stores):
    console.allow("status of 503")
    console.visit("cluster")
    warning = console.text("What node 1 knows may be out of date")
    expect(warning).to_have_count(0)
    own_stores.etcd.signal(signal.SIGSTOP)
    try:
        expect(warning).to_be_visible()
        console.check_accessible()
    finally:
        own_stores.etcd.signal(signal.SIGCONT)
    expect(warning).to_have_count(0)
    expect_nodes(console, *[("serving", 2)] * 3)


class TestASingleBroker:
    @pytest.fixture
    def broker(self, start_broker):
        return start_broker()

    def test_it_has_no_link_and_no_owners_and_the_page_says_why(self, console, create):
        create("orders")
        console.visit("cluster")
        expect(console.text("This broker is not in a cluster")).to_be_visible()
        console.check_accessible()
        console.page.get_by_role("link", name="orders").click()
        expect(console.rows("Partitions")).to_have_count(4)
        expect(console.page.get_by_role("columnheader", name="Node")).to_have_count(0)
        expect(console.page.get_by_role("link", name="Cluster")).to_have_count(0)
