"""Tables and queries as a client without the SDKs meets them."""

import json
import struct

import pytest

from support.wire import QUERY, WireError, batch, query_body


@pytest.fixture
def table(wire):
    schema = {"table": True, "key_paths": ["/k"], "sort_key_path": "/s", "sort_key_type": "number"}
    return wire.call("hub.create", name="t", partition_count=1, **schema)["id"]


def refusal(answer):
    assert answer["name"] == "events_refused"
    return [(event["index"], event["message"]) for event in answer["events"]]


@pytest.mark.parametrize("gzipped", [False, True])
def test_the_broker_fills_in_keys_and_still_knows_a_retry(wire, table, gzipped):
    rows = [json.dumps({"k": 7, "s": sort_key, "pad": "x" * 200}).encode() for sort_key in (10, "9.0")]
    sent = batch(*rows, producer=(1, 0, 0), gzipped=gzipped, properties={b"braid.if": b"absent", b"mine": b"1"})
    assert wire.produce(table, (0, sent, 1), (0, sent, 1)) == [0, 0]
    assert wire.query(table, b"7") == [
        (1, rows[1], {b"mine": b"1", b"braid.sort_key": b"9"}),
        (0, rows[0], {b"mine": b"1", b"braid.sort_key": b"10"}),
    ]


@pytest.mark.parametrize(
    ("body", "key", "words"),
    [
        (b'{"k": "a", "s": 1, "late": tru}', None, "not valid JSON: 'tru'"),
        (
            b'{"k": "a", "s": 1, "deep": ' + b"[" * 1000 + b"1" + b"]" * 1000 + b"}",
            None,
            "deeper than the limit of 1000",
        ),
        (b"", None, "it is empty"),
        (b'{"K": "a", "s": 1}', None, "'/k' is missing"),
        (b'{"k": "a", "s": 1}', b"b", "takes its key from /k: the body has 'a'"),
        (b'{"k": "' + b"a" * 3000 + b'", "s": 1}', None, "limits.key_length_max"),
        (b'{"k": "a", "s": "soon"}', None, "takes its sort key from /s: 'soon' is not a number"),
        (None, b"a", "a delete needs the row's sort key"),
        (None, None, "each delete needs a key"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_row_is_named_and_leaves_nothing(wire, table, body, key, words):
    ((index, message),) = refusal(*wire.produce(table, (0, batch(body, key=key))))
    assert index == 0
    assert words in message
    assert wire.call("hub.show", hub="t")["events"] == 0


def test_a_row_outside_its_home_partition_is_told_the_partitioner(wire):
    table = wire.call("hub.create", name="t", partition_count=32, table=True, partitioner="crc32")["id"]
    stray, home = wire.produce(table, (3, batch(b"1", key=b"abc")), (2, batch(b"1", key=b"abc")))
    assert "partition 2, not 3; choose partitions with the crc32 partitioner" in refusal(stray)[0][1]
    assert home == 0


def test_a_history_covers_every_partition_that_has_the_key(wire, hub):
    for number in range(4):
        wire.produce(hub, (number % 2, batch(b"%d" % number, key=b"k")))
    assert [body for _, body, _ in wire.query(hub, b"k")] == [b"0", b"1", b"2", b"3"]


def test_an_index_that_is_turned_on_covers_what_came_before(wire, hub):
    wire.produce(hub, (0, batch(b"1", key=b"k")))
    assert wire.call("hub.update", hub="orders", index=False)["partitions"][0]["indexed"] is None
    wire.produce(hub, (0, batch(b"2", key=b"k")))
    with pytest.raises(WireError, match="has its key index off"):
        wire.query(hub, b"k")
    wire.call("hub.update", hub="orders", index=True)
    assert [body for _, body, _ in wire.query(hub, b"k")] == [b"1", b"2"]


def test_too_many_queries_are_refused_and_a_broken_one_ends_the_connection(wire, hub):
    with pytest.raises(WireError, match="limit of 1000"):
        wire.request(QUERY, query_body(hub, *[b"k"] * 1001))
    whole = query_body(hub, b"k")
    with pytest.raises(WireError, match="malformed"):
        wire.request(QUERY, whole[:-4] + struct.pack(">I", 5))
