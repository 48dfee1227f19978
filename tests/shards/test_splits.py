"""Splits through the real binary."""

import contextlib
import json
import subprocess

from support.waiting import wait_until
from support.wire import Wire

LIMIT = 1_000_000


def row(number):
    return json.dumps({"k": f"key-{number % 400}", "n": number, "pad": "x" * 1000})


def create_table(broker):
    schema = ("--table", "--key-path", "/k", "--sort-key-path", "/n", "--sort-key-type", "number")
    broker.run("hub", "create", "rows", *schema, "--shard-bytes-max", "1MB")


def written(broker):
    """Without the details of `hub show`, which would prompt the broker to measure."""
    with contextlib.closing(Wire(broker.address)) as wire:
        return wire.call("hub.show", hub="rows")["events"]


def settled_shards(broker):
    def under_limit():
        shards = broker.run("hub", "show", "rows", "--json").json()["shards"]
        return all(shard["bytes"] < LIMIT or shard["warning"] for shard in shards) and shards

    return wait_until(under_limit, "every shard to be under its limit")


def test_a_table_splits_many_times_under_load_and_crashes_and_has_every_row_once(broker, rng):
    create_table(broker)
    sender = broker.spawn("send", "rows", "--if-absent", stdin=subprocess.PIPE)
    sent = 0

    def feed_until_split():
        nonlocal sent
        count = rng.randint(50, 300)
        sender.popen.stdin.write("".join(row(number) + "\n" for number in range(sent, sent + count)).encode())
        sender.popen.stdin.flush()
        sent += count
        wait_until(lambda: written(broker) >= sent - 1000, "the sender to keep up")
        return "split shard" in broker.log

    for _ in range(5):
        wait_until(feed_until_split, "a split")
        broker.kill()
        broker.start()
    sender.popen.stdin.close()
    assert sender.wait() == 0, sender.stderr
    assert broker.events_written("rows") == sent

    shards = settled_shards(broker)
    assert len(shards) >= 6
    with contextlib.closing(Wire(broker.address)) as wire:
        listed = [
            key
            for shard in shards
            for key in wire.call("keys.top", hub="rows", by="bytes", shard=shard["id"], limit=1000)["keys"]
        ]
        assert sorted(key["key"] for key in listed) == sorted(f"key-{number}" for number in range(400))
        assert sum(key["events"] for key in listed) == sent
        assert sum(key["bytes"] for key in listed) == sum(shard["bytes"] for shard in shards)
        assert sum(shard["keys"] for shard in shards) == 400
        hub = wire.call("hub.show", hub="rows")["id"]
        for key in range(400):
            found = [body.decode() for _, body, _ in wire.query(hub, f"key-{key}".encode())]
            assert found == [row(number) for number in range(key, sent, 400)]

    assert "since it has split" in broker.run("keys", "top", "rows", "--shard", 0, status=1).stderr


def test_a_shard_that_is_one_huge_key_says_so(broker):
    create_table(broker)
    broker.run("send", "rows", input="\n".join(row(number) for number in [*range(1, 100), *range(0, 500_000, 400)]))
    wait_until(lambda: "cannot split" in broker.log, "the warning")
    (stuck,) = (shard for shard in settled_shards(broker) if shard["warning"])
    assert stuck["keys"] == 1
    assert "it is one key, 'key-0'" in broker.run("hub", "show", "rows").stdout
    assert broker.log.count("cannot split") == 1
