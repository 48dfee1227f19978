"""Produce and fetch, over a socket."""

import pytest

from support.wire import FETCH, PRODUCE, WireError, batch, fetch_body, fetched, produce_body, produced


def test_batches_are_stored_or_refused_apart(wire, hub):
    broken = bytearray(batch(b"x"))
    broken[-2] ^= 1
    results = wire.produce(
        hub,
        (0, batch(b"a", b"\0\xff", key=b"k")),
        (9, batch(b"b")),
        (1, bytes(broken)),
        (1, batch(b"c", key=b"k" * 2049)),
        (0, batch(b"d")),
    )
    assert [result if isinstance(result, int) else result["name"] for result in results] == [
        0,
        "unknown_partition",
        "malformed",
        "events_refused",
        2,
    ]
    assert results[3]["events"][0]["index"] == 0
    assert wire.fetch(hub, {0: 1, 1: 0}) == {0: [(0, b"k", b"a"), (1, b"k", b"\0\xff"), (2, None, b"d")]}


def test_pipelined_batches_keep_their_order(wire, hub):
    ids = [wire.send(PRODUCE, produce_body(hub, (0, batch(b"%d" % i)))) for i in range(3000)]
    assert [produced(wire.reply(each)) for each in ids] == [[i] for i in range(3000)]


def test_a_long_poll_holds_nothing_up_and_ends_with_an_event(wire, hub):
    poll = wire.send(FETCH, fetch_body(hub, {0: 0, 1: 0}, wait_ms=60_000))
    assert wire.fetch(hub, {0: 0}, wait_ms=20) == {}
    assert poll not in wire.early
    wire.produce(hub, (1, batch(b"late")))
    assert fetched(wire.reply(poll)) == {1: [(0, None, b"late")]}


def test_a_fetch_gives_one_batch_however_little_it_asks_for(wire, hub):
    wire.produce(hub, (0, batch(b"a" * 500)), (0, batch(b"b")), (1, batch(b"c")))
    assert wire.fetch(hub, {0: 0, 1: 0}, bytes_max=0) == {0: [(0, None, b"a" * 500)]}


def test_positions_outside_the_log_say_where_to_resume(wire, hub):
    wire.produce(hub, (0, batch(b"a")))
    with pytest.raises(WireError, match="lists 3 partitions, but hub 'orders' has 2"):
        wire.fetch(hub, {0: 0, 1: 0, 7: 0})
    errors = wire.fetch(hub, {0: 2, 1: -5}, wait_ms=60_000) | wire.fetch(hub, {7: 0}, wait_ms=60_000)
    assert {partition: (error["name"], error.get("resume")) for partition, error in errors.items()} == {
        0: ("position_ahead", 1),
        1: ("position_expired", 0),
        7: ("unknown_partition", None),
    }


def test_a_retry_after_a_crash_is_not_stored_twice(broker, connect, wire, hub):
    producer = wire.call("producer.open", hub="orders")["producer_id"]
    first, second = batch(b"a", b"b", producer=(producer, 0, 0)), batch(b"c", producer=(producer, 0, 2))
    assert wire.produce(hub, (0, second))[0]["name"] == "out_of_order"
    assert wire.produce(hub, (0, first, 1)) == [0]
    broker.kill()
    again = connect(broker.start())
    assert again.produce(hub, (0, first, 1), (0, second)) == [0, 2]
    assert again.call("hub.show", hub="orders")["events"] == 3


def test_deleting_a_hub_ends_its_polls_and_its_id(wire, hub):
    poll = wire.send(FETCH, fetch_body(hub, {0: 0}, wait_ms=60_000))
    wire.call("hub.delete", hub="orders")
    assert fetched(wire.reply(poll))[0]["name"] == "unknown_hub"
    assert wire.call("hub.create", name="orders")["id"] != hub
    with pytest.raises(WireError, match="unknown_hub"):
        wire.produce(hub, (0, batch(b"a")))


def test_damage_on_disk_is_named_and_the_rest_is_served(broker, connect, wire, hub):
    for body in (b"before", b"victim", b"after"):
        wire.produce(hub, (0, batch(body)))
    broker.stop()
    (segment,) = broker.data.rglob("*.segment")
    segment.write_bytes(segment.read_bytes().replace(b"victim", b"vicTim"))
    again = connect(broker.start())
    assert again.fetch(hub, {0: 0}) == {0: [(0, None, b"before")]}
    error = again.fetch(hub, {0: 1})[0]
    assert (error["name"], error["resume"]) == ("damaged", 2)
    assert f"{segment} is damaged at byte 94" in error["message"]
    assert f"{segment} is damaged at byte 94" in broker.log
    assert again.fetch(hub, {0: 2}) == {0: [(2, None, b"after")]}
