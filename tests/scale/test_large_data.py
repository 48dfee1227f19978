"""Far more data and keys than memory."""

import pytest

from scale.memory import KIB, SMALL, budget, check_memory
from support.waiting import wait_until
from support.wire import Wire

pytestmark = pytest.mark.slow
PARTITIONS = 8


def test_ten_times_the_memory_budget_is_written_read_and_queried_within_it(start_small, keep, rng):
    events, broker = 2_400_000, start_small()
    allowed = budget(SMALL, hubs=1, partitions=PARTITIONS, connections=8, busy=4, stored=events * KIB, clients=16)
    assert events * KIB >= 10 * allowed
    load = "--events", events, "--size", KIB, "--keys", events, "--producers", 2, "--partitions", PARTITIONS
    report = broker.run("bench", "--hub", "big", *load, "--json", timeout=600).json()
    assert [report[fault] for fault in ("lost", "duplicated", "reordered", "damaged")] == [0] * 4
    assert report["index"]["events"] == events

    def query_at_random():
        link = keep(Wire(broker.address))
        hub = link.call("hub.show", hub="big")
        for _ in range(300):
            partition = rng.choice(hub["partitions"])
            position = {partition["id"]: rng.randrange(partition["next"])}
            sequence, key, body = rng.choice(link.fetch(hub["id"], position, bytes_max=1)[partition["id"]])
            assert (sequence, body, {}) in link.query(hub["id"], key)

        def keys():
            return sum(shard["keys"] or 0 for shard in link.call("hub.shards", hub="big", measure=True)["shards"])

        # A count is low until every shard has been measured. Keys drawn at random are about 63% distinct.
        wait_until(lambda: keys() > 0.62 * events, "all the keys to be counted", timeout=300)

    query_at_random()
    check_memory(broker, allowed)
    broker.kill()
    broker.start()
    query_at_random()
    check_memory(broker, allowed)
