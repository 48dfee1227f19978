"""One key that everybody reads."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

from cluster.helpers import metric
from support.waiting import wait_until

NODES = 5
READS = 1000  # Of each node, once all have copies.


def test_five_nodes_share_a_hot_key_and_none_is_stale(start_node):
    nodes = [start_node(number) for number in range(1, NODES + 1)]
    nodes[0].run("hub", "create", "users", "--table", "--partitions", NODES)
    acknowledged, done = [], threading.Event()

    def write():
        version = len(acknowledged)
        nodes[version % NODES].api.post("/hubs/users/events", {"key": "star", "body": str(version)})
        acknowledged.append(version)

    def keep_writing():
        while not done.wait(0.05):
            write()

    def look(node):
        least = acknowledged[-1]
        [row] = node.api.get("/hubs/users/query", key="star")["events"]
        assert int(row["body"]) >= least, f"a stale read: {row['body']} after {least} was acknowledged"
        return int(row["body"])

    def copy_reads():
        return [metric(node, "braid_cluster_copy_reads_total") for node in nodes]

    write()
    wait_until(lambda: [look(node) for node in nodes * 10] and all(copy_reads()), "every node to have a copy")
    before = copy_reads()
    with ThreadPoolExecutor(NODES + 1) as pool:
        writing = pool.submit(keep_writing)
        try:
            seen = set(pool.map(look, itertools.islice(itertools.cycle(nodes), NODES * READS)))
        finally:
            done.set()
        writing.result()
    served = [now - then for now, then in zip(copy_reads(), before, strict=True)]
    print(f"copies served {served} of {READS} reads each, among {len(seen)} versions")
    assert len(seen) > 5
    # Only a read that finds a new version is not served by the copy.
    assert all(READS - len(acknowledged) <= count <= READS for count in served)
    [top] = nodes[3].run("keys", "top", "users", "--by", "reads", "--json").json_lines()
    assert (top["key"], top["class"]) == ("star", "hot_read")
