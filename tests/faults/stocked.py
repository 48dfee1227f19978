"""A data directory with every kind of file, and all that a broker serves from it."""

import json
import shutil

from cli.helpers import as_lines
from support.broker import Broker
from support.commands import Braid
from support.waiting import wait_until

CONFIG = "storage: {segment_bytes: 64KiB, journal_bytes: 4MiB}"
KEYS = ("a", "b", "c")


def post(broker, hub, bodies):
    broker.api.post(f"/hubs/{hub}/events", {"events": [{"body": json.dumps(body)} for body in bodies]})


def stock(directory):
    """Leaves `stopped` and `killed`, which hold the same. Returns what that is."""
    braid = Braid(directory)
    broker = Broker(braid, directory / "broker", config=CONFIG)
    try:
        broker.start()
        broker.run("hub", "create", "events", "--partitions", 1, "--key-path", "/k", "--description", "the stream")
        table = ("--table", "--key-path", "/k", "--sort-key-path", "/row", "--retention-bytes", "16KiB")
        broker.run("hub", "create", "rows", "--partitions", 1, *table)
        for number in range(0, 120, 2):
            batch = [{"k": KEYS[n % 3], "row": str(n % 80), "n": n, "pad": "." * 1200} for n in (number, number + 1)]
            post(broker, "events", batch)
            post(broker, "rows", [row | {"k": "a"} for row in batch])
        wait_until(lambda: compacted_segments(broker.data), "compaction")
        # So that no later pass changes what is served.
        broker.run("hub", "update", "rows", "--retention-bytes", "none")
        broker.restart()
        for sequence in range(1, 9):
            broker.run("send", "events", input=as_lines([{"k": "a", "n": 119 + sequence}]))
            broker.run("group", "reset", "events", "workers", "--to", sequence)
        served = observe(broker)
        broker.kill()
        shutil.copytree(broker.data, directory / "killed")
        broker.start().stop()
        shutil.copytree(broker.data, directory / "stopped")
        return served
    finally:
        braid.close()


def compacted_segments(data):
    return [path for path in data.glob("log/2/*.segment") if path.name.count("-") == 4]


def observe(broker, *read_options):
    """All but the key store's part."""
    served = {hub: broker.run("read", hub, "--json", *read_options).json_lines() for hub in ("events", "rows")}
    hubs = broker.run("hub", "list", "--json").json_lines()
    served["hubs"] = [(hub["name"], hub["description"], hub["retention_ms"]) for hub in hubs]
    served["ends"] = [broker.events_written(hub) for hub in ("events", "rows")]
    groups = broker.run("group", "show", "events", "workers", "--json", status=None).json_lines()
    served["checkpoint"] = groups[0]["checkpoint"] if groups else 0
    return served


def without(served, findings):
    """What is left, if exactly the sequences that a check named are gone."""
    left = dict(served)
    for finding in findings:
        if gone := finding.get("gone"):
            hub = finding["hub"]
            left[hub] = [event for event in left[hub] if not gone["first"] <= event["sequence"] <= gone["last"]]
    return left


def assert_queries_agree(broker, served):
    def sequences(hub, key):
        return [event["sequence"] for event in broker.run("query", hub, "--key", key, "--json").json_lines()]

    for key in KEYS:
        assert sequences("events", key) == [event["sequence"] for event in served["events"] if event["key"] == key]
    rows = {event["sort_key"]: event["sequence"] for event in served["rows"]}
    assert sequences("rows", "a") == [rows[row] for row in sorted(rows)]


def flip(path, position, bit=0):
    content = bytearray(path.read_bytes())
    content[position] ^= 1 << bit
    path.write_bytes(content)


def snapshot(data):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in [data, *data.rglob("*")]}
