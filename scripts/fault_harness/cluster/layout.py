"""The servers, and the host that each is on."""

import contextlib

from fault_harness.cluster.network import Network
from fault_harness.cluster.node import Node
from fault_harness.options import Options
from local_cluster.stores import Etcd, Minio, Stores

NODES = 3


class Layout:
    def __init__(self, options: Options, stack: contextlib.ExitStack) -> None:
        """Starts the stores, and not the nodes."""
        self.network = stack.enter_context(contextlib.closing(Network()))
        hosts = [self.network.add_host() for _ in range(NODES)]
        self.etcd_host, self.store_host = self.network.add_host(), self.network.add_host()
        self.stores = Stores(
            Etcd(options.directory, f"{self.etcd_host.address}:2379", self.etcd_host.wrapper),
            Minio(options.directory, f"{self.store_host.address}:9000", self.store_host.wrapper),
        )
        stack.enter_context(self.stores.running())
        self.nodes = [Node(options, number, host, self.stores) for number, host in enumerate(hosts, 1)]
        for node in self.nodes:
            stack.callback(node.close)
