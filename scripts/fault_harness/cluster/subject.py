import base64
import contextlib
import http.client
import json
from collections import Counter
from collections.abc import Callable

from fault_harness.cluster.faults import ClusterInjector
from fault_harness.cluster.layout import Layout
from fault_harness.history import Record, Upkeep
from fault_harness.options import Options
from fault_harness.subject import Tamper
from local_cluster.stores import BUCKET


class Cluster:
    def __init__(self, options: Options, stack: contextlib.ExitStack, record: Callable[[Record], None]) -> None:
        self.record = record
        self.layout = Layout(options, stack)
        self.brokers = self.layout.nodes
        self.addresses = [node.addresses for node in self.brokers]
        self.injector = ClusterInjector(self.layout, options, record)

    def start(self) -> None:
        for node in self.brokers:
            node.launch()
        for node in self.brokers:
            node.await_ready()

    def unsettled(self) -> list[str]:
        whole = {node.number: "serving" for node in self.brokers}
        return [f"{node.name}, which sees {view}," for node in self.brokers if (view := node.view()) != whole]

    def crash(self, tamper: Tamper | None) -> None:
        for node in self.brokers:
            node.wipe()
        self.record(Upkeep(sum((node.work for node in self.brokers), Counter(seals=self._seals()))))
        if tamper:
            tamper(self.layout.stores.minio.data / BUCKET)

    def _seals(self) -> int:
        """Each writes a partition's entry in etcd once more, and takes in what was folded before."""
        keys = {"key": b"braid/seal/", "range_end": b"braid/seal0"}
        request = json.dumps({name: base64.b64encode(key).decode() for name, key in keys.items()})
        with contextlib.closing(http.client.HTTPConnection(self.layout.stores.etcd.address, timeout=60)) as connection:
            connection.request("POST", "/v3/kv/range", request)
            return sum(int(entry["version"]) for entry in json.load(connection.getresponse()).get("kvs", []))
