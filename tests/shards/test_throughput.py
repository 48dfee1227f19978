"""Provisioned throughput through the real binary. Bounds on time hold however slow the machine is."""

import contextlib
import json
import time

import pytest

from support.waiting import wait_until
from support.wire import PRODUCE, Wire, batch, produce_body, receipts

KILOBYTE_LINE = "x" * 1000 + "\n"


def shards_of(broker, hub="events"):
    return broker.run("hub", "show", hub, "--json").json()["shards"]


def keys_of(broker, shard):
    return broker.run("keys", "top", "events", "--shard", shard["id"], "--limit", 1000, "--json").json_lines()


@pytest.mark.standalone("nodes divide a shard's share")
def test_overloading_one_key_throttles_its_shard_alone_at_the_rate_provisioned(broker, tmp_path):
    broker.run("hub", "create", "events", "--throughput", 25000)
    broker.run("send", "events", "--key-path", "/k", input="".join(f'{{"k": "{key}"}}\n' for key in range(100)))
    shards = shards_of(broker)
    assert [round(shard["throughput"]) for shard in shards] == [8333] * 3
    hot, cold = (next(key["key"] for key in keys_of(broker, shard) if key["partition"] == 1) for shard in shards[:2])

    (tmp_path / "load").write_text(KILOBYTE_LINE * 5000)
    started = time.monotonic()
    sender = broker.spawn("send", "events", "load", "--key", hot)
    wait_until(lambda: "throttling" in sender.stderr, "the send to be throttled")
    assert "throttling" not in broker.run("send", "events", "--key", cold, input=KILOBYTE_LINE * 1000).stderr
    assert sender.wait() == 0
    elapsed = time.monotonic() - started

    assert elapsed >= 5 * 5000 * 1000 / 1024 / (25000 / 3) - 1  # Its charge at one share, less the burst.
    assert sender.stderr.count("throttling") == 1
    throttled = [shard["throttled"] for shard in shards_of(broker)]
    assert 0 < throttled[0] < 100
    assert throttled[1:] == [0, 0]
    assert broker.events_written("events") == 6100


def test_a_send_and_a_read_that_outlast_their_budget_keep_every_event_in_order(broker):
    broker.run("hub", "create", "events", "--partitions", 2, "--throughput", 2000)
    lines = [f"{number:01000}" for number in range(1000)]
    started = time.monotonic()
    broker.run("send", "events", input="\n".join(lines))
    assert time.monotonic() - started >= 5 * 1000 * 1000 / 1024 / 2000 - 1

    broker.run("hub", "update", "events", "--throughput", 400)
    started = time.monotonic()
    events = broker.run("consume", "events", "--group", "g", "--count", 1000, "--json").json_lines()
    assert time.monotonic() - started >= 1
    assert sorted(event["body"] for event in events) == lines
    for partition in (0, 1):
        bodies = [event["body"] for event in events if event["partition"] == partition]
        assert bodies == sorted(bodies)


@pytest.mark.standalone("nodes divide a shard's share")
def test_a_request_larger_than_a_seconds_budget_is_told_when_it_will_pass(broker):
    with contextlib.closing(Wire(broker.address)) as wire:
        hub = wire.call("hub.create", name="events", throughput=100)["id"]
        entry = (0, batch(b"x" * 30_000))
        (refusal,) = wire.produce(hub, entry)
        assert (refusal["name"], refusal["retriable"], refusal["retry_after_ms"]) == ("throttled", True, 500)
        assert wire.fetch(hub, {0: 0, 1: 0}) == {}
        time.sleep(refusal["retry_after_ms"] / 1000)
        assert wire.produce(hub, entry) == [0]


@pytest.mark.standalone("nodes divide a shard's share")
def test_retries_of_a_stored_batch_are_free_and_add_nothing_to_its_key(broker):
    with contextlib.closing(Wire(broker.address)) as wire:
        hub = wire.call("hub.create", name="events", partition_count=1, throughput=1000)["id"]
        entry = (0, batch(b"x" * 20_000, key=b"a", producer=(7, 0, 0)), 1)

        def charges(*entries):
            return [charge for _, _, charge in receipts(wire.request(PRODUCE, produce_body(hub, *entries)))]

        assert charges(entry, entry) == [100, 0]  # The second is in flight with the first.
        assert [charges(entry) for _ in range(50)] == [[0]] * 50  # Five seconds' budget, if they were paid for.
    (shard,) = shards_of(broker)
    assert (shard["throttled"], shard["bytes"]) == (0, 20_001)


def test_a_query_shows_its_charge(broker):
    broker.run("hub", "create", "events")
    broker.run("send", "events", "--key", "a", input=KILOBYTE_LINE * 10)
    assert json.loads(broker.run("query", "events", "--key", "a", "--explain", "--json").stderr)["charge"] in (10, 11)
    assert "for 1 request unit" in broker.run("query", "events", "--key", "b", "--explain").stderr
    (shard,) = shards_of(broker)
    assert (shard["throughput"], shard["throttled"], shard["keys"], shard["bytes"]) == (None, 0, 1, 10_010)
    assert shard["rate"] > 0


def test_raising_the_throughput_splits_at_once_and_for_good(broker):
    broker.run("hub", "create", "events", "--throughput", 10000)
    assert len(shards_of(broker)) == 1
    broker.run("hub", "update", "events", "--throughput", 10_000_000)
    broker.run("hub", "update", "events", "--throughput", 5000)
    before = shards_of(broker)
    assert [shard["throughput"] for shard in before] == [5] * 1000
    broker.kill()
    broker.start()
    assert shards_of(broker) == before

    broker.run("hub", "delete", "events", "--yes")
    broker.run("hub", "create", "events")
    assert [shard["id"] for shard in shards_of(broker)] == [0]


@pytest.mark.parametrize(
    ("option", "allowed"),
    [
        ("--throughput=0", "1 to 10000000"),
        ("--throughput=-5", "1 to 10000000"),
        ("--throughput=10000001", "1 to 10000000"),
        ("--shard-bytes-max=1KB", "64 KB to"),
    ],
)
def test_a_setting_out_of_range_is_refused_with_the_range(broker, option, allowed):
    result = broker.run("hub", "create", "events", option, status=None)
    assert result.status != 0
    assert allowed in result.stderr
    assert broker.run("hub", "list", "--json").json_lines() == []
