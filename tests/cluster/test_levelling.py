"""Under steady work with retention on, etcd and the bucket stop growing.

BRAID_LEVELLING_SECONDS makes the run longer, which shows up a slower leak. pytest's -s shows the samples.
"""

import json
import os
import subprocess
import time
import urllib.request
from base64 import b64encode
from statistics import mean

import pytest

from local_cluster.s3 import object_sizes
from support.prometheus import Metrics
from support.waiting import TIMEOUT, wait_until

# A third of it has to cover a whole round of the slowest tidying, which is sealing, after 120 folds.
SECONDS = max(150, int(os.environ.get("BRAID_LEVELLING_SECONDS", 0)))
SAMPLE_SECONDS = 2
EVENTS_PER_SECOND = 200  # To each hub.
KEYS = 500
# Of the last third's mean over the middle third's. What grows steadily from nothing has 5/3.
GROWTH_MAX = 1.2
BRISK = {
    "BRAID_CLUSTER_FLUSH_INTERVAL": "100ms",
    "BRAID_CLUSTER_FOLD_INTERVAL": "200ms",
    "BRAID_CLUSTER_KEEP_UNUSED": "4s",
    "BRAID_CLUSTER_ETCD_HISTORY": "2s",
    "BRAID_CLUSTER_SNAPSHOT_BYTES": "32KiB",
}


@pytest.fixture
def nodes(own_stores, start_broker):
    return [start_broker(env=own_stores.variables() | BRISK | {"BRAID_CLUSTER_NODE_ID": n}) for n in (1, 2, 3)]


def ask_etcd(etcd, path, request):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{etcd.url}/v3/{path}", json.dumps(request).encode(), TIMEOUT) as reply:
        return json.load(reply)


def sample(stores):
    zero = b64encode(b"\0").decode()
    sizes = object_sizes(stores.minio, "")
    return {
        "etcd keys": int(
            ask_etcd(stores.etcd, "kv/range", {"key": zero, "range_end": zero, "count_only": True})["count"]
        ),
        "etcd bytes": int(ask_etcd(stores.etcd, "maintenance/status", {})["dbSizeInUse"]),
        "objects": len(sizes),
        "object bytes": sum(sizes),
    }


def write_steadily(senders, stores, rng):
    """Returns the samples of each third of the run."""
    thirds, sent, sampled = ([], [], []), 0, 0
    started = time.monotonic()
    while (elapsed := time.monotonic() - started) < SECONDS:
        due = int(elapsed * EVENTS_PER_SECOND)
        rows = [{"id": f"key-{rng.randrange(KEYS)}", "value": rng.randbytes(100).hex()} for _ in range(sent, due)]
        for sender in senders:
            sender.popen.stdin.write("".join(f"{json.dumps(row)}\n" for row in rows).encode())
            sender.popen.stdin.flush()
        sent = due
        if elapsed >= sampled + SAMPLE_SECONDS:
            sampled, figures = elapsed, sample(stores)
            print(f"{elapsed:5.0f} s  {figures}")
            thirds[int(3 * elapsed / SECONDS)].append(figures)
        time.sleep(0.05)
    return thirds, sent


@pytest.mark.slow
def test_etcd_and_the_bucket_level_off(own_stores, nodes, rng):
    nodes[0].run("hub", "create", "stream", "--partitions", 3, "--key-path", "/id", "--retention", "10s")
    nodes[0].run("hub", "create", "table", "--partitions", 3, "--key-path", "/id", "--retention", "10s", "--table")
    hubs = ("stream", "table")
    senders = [node.spawn("send", hub, stdin=subprocess.PIPE) for node, hub in zip(nodes, hubs, strict=False)]
    consumers = [nodes[2].spawn("consume", hub, "--group", "readers", stdout=subprocess.DEVNULL) for hub in hubs]

    (_, middle, last), sent = write_steadily(senders, own_stores, rng)

    for sender in senders:
        sender.popen.stdin.close()
        assert sender.wait() == 0, sender.stderr

    def checkpointed(hub):
        return sum(each["checkpoint"] or 0 for each in nodes[0].api.get(f"/hubs/{hub}/groups/readers")["partitions"])

    wait_until(lambda: [checkpointed(hub) for hub in hubs] == [sent, sent], f"checkpoints after all {sent} events")
    assert [consumer.stop() for consumer in consumers] == [0, 0]
    assert sum(Metrics(node).value("braid_cluster_snapshots_total") for node in nodes) > 0

    growth = {name: mean(each[name] for each in last) / mean(each[name] for each in middle) for name in last[0]}
    print(f"growth: {growth}")
    assert {name: factor for name, factor in growth.items() if factor > GROWTH_MAX} == {}
