"""Tests here start their nodes one by one. To run any other test on a cluster, see --nodes in tests/conftest.py."""

import pytest

from cluster.helpers import PARTITIONS, wait_for_shares
from support.cluster import new_cluster


@pytest.fixture
def variables(stores):
    """What every node is started with. A test may change them first."""
    return new_cluster(stores) | {"BRAID_CLUSTER_LEASE": "3s"}


@pytest.fixture
def start_node(variables, start_broker):
    return lambda number, *options: start_broker(*options, env=variables | {"BRAID_CLUSTER_NODE_ID": number})


@pytest.fixture
def nodes(start_node):
    """Three, which share the hub `orders`."""
    started = [start_node(number) for number in (1, 2, 3)]
    started[0].run("hub", "create", "orders", "--partitions", PARTITIONS)
    wait_for_shares(started[0], {1: 2, 2: 2, 3: 2})
    return started
