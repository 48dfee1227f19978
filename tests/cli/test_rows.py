"""Reading only a table's live rows, to move them to another hub."""

import json
import random
import subprocess

from cli.helpers import create, read, send_rows
from support.waiting import wait_until

SCHEMA = ("--table", "--key-path", "/k", "--sort-key-path", "/s", "--sort-key-type", "number")


def rows_of(events):
    return sorted((json.loads(event["body"]) for event in events), key=lambda row: (row["k"], row["s"]))


def test_moving_rows_leaves_the_deleted_and_the_replaced_behind(broker):
    seed = random.randrange(2**32)
    print(f"seed {seed}")
    chance = random.Random(seed)
    create(broker, "events", 4, *SCHEMA)
    live = {}
    for _ in range(5):
        rows = [{"k": chance.choice("abcdef"), "s": chance.randrange(90), "v": chance.random()} for _ in range(500)]
        send_rows(broker, rows)
        live |= {(row["k"], row["s"]): row for row in rows}
        for key, sort_key in chance.sample(sorted(live), 3):
            broker.run("delete", "events", "--key", key, "--sort-key", sort_key)
            del live[key, sort_key]
    expected = [live[name] for name in sorted(live)]
    assert rows_of(read(broker, "--rows")) == expected
    assert len(read(broker, "--rows", "--count", 7)) == 7
    assert rows_of(row for number in range(4) for row in read(broker, "--rows", "--partition", number)) == expected

    create(broker, "other", 2, *SCHEMA)
    saved = broker.run("read", "events", "--rows", "--raw")
    assert saved.stderr == ""
    broker.run("send", "other", input=saved.stdout)
    assert rows_of(read(broker, hub="other")) == expected


def test_a_row_that_is_replaced_during_the_read_is_not_lost(broker):
    create(broker, "events", 1, "--table", "--key-path", "/k")
    send_rows(broker, [{"k": number, "v": "x" * 1000} for number in range(2000)])
    reader = broker.spawn("read", "events", "--rows", "--raw", stdout=subprocess.PIPE)
    first = reader.popen.stdout.readline()  # The full pipe now holds the reader up.
    send_rows(broker, [{"k": number, "v": "new"} for number in range(1000, 2000)])
    rows = {row["k"]: row["v"] for row in map(json.loads, [first, *reader.popen.stdout])}
    assert reader.wait() == 0
    assert rows == {number: "new" if number >= 1000 else "x" * 1000 for number in range(2000)}


def test_a_row_that_is_replaced_and_compacted_during_the_read_is_not_lost(broker):
    count = 4000  # Of 10 KB each, which is more than a reader fetches ahead.
    create(broker, "events", 1, "--table", "--key-path", "/k")
    send_rows(broker, [{"k": number, "v": "x" * 10_000} for number in range(count)])
    reader = broker.spawn("read", "events", "--rows", "--raw", stdout=subprocess.PIPE)
    first = reader.popen.stdout.readline()
    send_rows(broker, [{"k": number, "v": "new"} for number in range(count)])
    broker.run("hub", "update", "events", "--retention", "1s")
    wait_until(lambda: read(broker, "--count", 1)[0]["sequence"] >= count, "compaction")
    keys = {json.loads(line)["k"] for line in [first, *reader.popen.stdout]}
    assert reader.wait() == 0
    assert keys == set(range(count))


def test_raw_output_warns_once_that_it_cannot_show_deletes(broker):
    create(broker, "events", 1, "--table", "--key-path", "/k")
    send_rows(broker, [{"k": "a"}, {"k": "b"}])
    assert broker.run("read", "events", "--raw").stderr == ""
    for key in "ab":
        broker.run("delete", "events", "--key", key)
    assert broker.run("read", "events", "--raw").stderr.count("--rows") == 1
    assert broker.run("consume", "events", "--group", "g", "--count", 4, "--raw").stderr.count("--rows") == 1
    assert broker.run("read", "events", "--json").stderr == ""
    assert read(broker, "--rows") == []


def test_a_stream_has_no_rows(broker):
    create(broker)
    assert "not a table" in broker.run("read", "events", "--rows", status=1).stderr
