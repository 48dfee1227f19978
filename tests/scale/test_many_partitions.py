"""Far more partitions than open files."""

import re

import pytest

from scale.clients import check_health
from scale.memory import MIB, SMALL, budget, check_memory
from support.kafka import Kafka
from support.waiting import wait_until
from support.wire import Wire, batch

pytestmark = pytest.mark.slow


def event_for(hub, partition):
    return b"key-%d" % partition, b"%s/%d" % (hub["name"].encode(), partition)


def check_all_is_there(broker, link, hubs):
    widths = {hub["name"]: hub["partition_count"] for hub in hubs}
    for hub in hubs:
        partitions = range(hub["partition_count"])
        found = link.fetch(hub["id"], dict.fromkeys(partitions, 0), bytes_max=4 * MIB)
        assert found == {partition: [(0, *event_for(hub, partition))] for partition in partitions}
        for partition in partitions[:: 1 + len(partitions) // 100]:
            key, body = event_for(hub, partition)
            assert link.query(hub["id"], key) == [(0, body, {})]

    listed = link.call("hub.list", detail=True)["hubs"]
    assert {hub["name"]: hub["events"] for hub in listed} == widths
    assert set(re.findall(r"hub-\d+", broker.run("hub", "list").stdout)) == set(widths)
    with Kafka(broker.kafka) as kafka:
        topics = kafka.call("Metadata", 8, topics=None)["topics"]
    assert {topic["name"]: len(topic["partitions"]) for topic in topics} == widths
    series = re.findall(r'braid_hub_partitions\{hub="(.*)"\} (\d+)', broker.request("GET", "/metrics").body)
    assert {name: int(count) for name, count in series} == widths
    wait_until(lambda: not any(hub["index_lag"] for hub in link.call("hub.list", detail=True)["hubs"]), "the index")
    check_health(broker)
    assert "Too many open files" not in broker.log
    check_memory(broker, budget(SMALL, hubs=len(hubs), partitions=sum(widths.values()), connections=4))


def test_a_thousand_hubs_with_ten_thousand_partitions_work_and_recover_with_4096_open_files(start_small, keep):
    widths = [5005] + [5] * 999  # One hub alone has more partitions than there are descriptors.
    broker = start_small("--limits-partitions-max", max(widths), wrapper=["prlimit", "--nofile=4096:4096"])
    link = keep(Wire(broker.address))
    hubs = [link.call("hub.create", name=f"hub-{number}", partition_count=each) for number, each in enumerate(widths)]
    for hub, width in zip(hubs, widths, strict=True):
        events = [event_for(hub, partition) for partition in range(width)]
        batches = [(partition, batch(body, key=key)) for partition, (key, body) in enumerate(events)]
        assert link.produce(hub["id"], *batches) == [0] * width
    check_all_is_there(broker, link, hubs)

    broker.kill()
    broker.start()
    check_all_is_there(broker, keep(Wire(broker.address)), hubs)


def test_trims_of_many_partitions_share_their_syncs(start_small, keep, tmp_path):
    calls, width = tmp_path / "syncs", 400
    broker = start_small(wrapper=["strace", "-Dfqy", "--seccomp-bpf", "-e", "trace=fsync,fdatasync", "-o", calls])
    link = keep(Wire(broker.address))
    hub = link.call("hub.create", name="wide", partition_count=width)
    assert link.produce(hub["id"], *((partition, batch(b"old", b"new")) for partition in range(width))) == [0] * width

    def directory_syncs():
        return calls.read_text().count(f"/log/{hub['id']}>")

    before = directory_syncs()
    topics = [{"name": "wide", "partitions": [{"partition": partition, "offset": 1} for partition in range(width)]}]
    (topic,) = keep(Kafka(broker.kafka)).call("DeleteRecords", 1, topics=topics)["topics"]
    assert {(partition["first"], partition["error"]) for partition in topic["partitions"]} == {(1, 0)}
    assert 0 < directory_syncs() - before < width / 2
    broker.kill()
    broker.start()
    assert {partition["first"] for partition in broker.api.get("/hubs/wide")["partitions"]} == {1}
