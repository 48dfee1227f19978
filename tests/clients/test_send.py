"""Every way of sending, judged by what the command line reads."""

import json

import pytest

from clients.driver import SdkError
from clients.helpers import bodies, needs, stored


def places(broker, hub="orders"):
    return [(event["partition"], event["key"], event["body"]) for event in stored(broker, hub)]


@pytest.mark.parametrize("mode", ["single", "batch"])
def test_events_go_in_order_to_a_partition_or_to_their_keys_home(broker, orders, mode):
    broker.run("send", "orders", "--key", "zoë", input="first\n")
    home = stored(broker)[0]["partition"]
    other = (home + 1) % 4
    assert orders.send("a", "b", "c", mode=mode, key="zoë") == 3
    assert orders.send("d", "e", mode=mode, partition=str(other)) == 2
    expected = [(home, "zoë", body) for body in ("first", *"abc")] + [(other, None, body) for body in "de"]
    assert sorted(places(broker), key=lambda place: place[0] != home) == expected


def test_sends_without_a_key_take_turns_and_a_batch_stays_together(broker, orders):
    orders.send(*"abcdefgh", mode="single")
    assert sorted(partition for partition, _, _ in places(broker)) == [0, 0, 1, 1, 2, 2, 3, 3]
    orders.send(*"xyz")
    batch = [place for place in places(broker) if place[2] in "xyz"]
    assert batch == [(batch[0][0], None, body) for body in "xyz"]


@pytest.mark.parametrize("size", [100, 100_000])
def test_the_largest_batch_that_the_sdk_makes_is_stored(broker, orders, size):
    sent = orders.send({"body": "x" * size, "properties": {"n": 1}, "message_id": "m"}, mode="full", key="k" * 100)
    assert sent * (size + 250) > 900_000, "Event Hubs takes a batch of 1 MB"
    assert broker.events_written("orders") == sent


def test_an_event_of_many_frames_comes_back_whole(orders, rng):
    body = rng.randbytes(450_000).hex()
    orders.send(body, partition="0")
    assert bodies(orders.receive(1)) == [body]


@needs("buffered")
def test_the_buffered_producer_keeps_each_keys_order_and_home(broker, orders, rng):
    events = [{"key": f"k{rng.randrange(20)}", "body": str(number)} for number in range(200)]
    assert orders.send(*events, mode="buffered") == 200
    broker.run("hub", "create", "twin", "--partitions", 4, "--key-path", "/key")
    broker.run("send", "twin", input="".join(json.dumps(event) + "\n" for event in events))
    twin = [(partition, key, json.loads(body)["body"]) for partition, key, body in places(broker, "twin")]
    assert sorted(places(broker), key=lambda place: place[:2]) == sorted(twin, key=lambda place: place[:2])


@needs("buffered")
def test_the_buffered_producer_sends_without_a_key(broker, orders):
    assert orders.send(*"abcdefgh", mode="buffered") == 8
    assert orders.send("x", "y", mode="buffered", partition="3") == 2
    assert sorted(bodies(stored(broker))) == list("abcdefghxy")
    assert [place for place in places(broker) if place[2] in "xy"] == [(3, None, "x"), (3, None, "y")]


def test_a_hub_with_a_key_path_takes_keys_from_bodies(broker, connect):
    client = connect("orders", "--key-path", "/customer")
    sent = [json.dumps({"customer": f"c{number}"}) for number in range(8)]
    client.send(*sent, mode="single")
    broker.run("send", "orders", input="\n".join(sent))
    assert len(set(places(broker))) == 8 and len(places(broker)) == 16

    for events, problem in [([sent[0], "{}"], "/customer"), (sent, "partitions")]:
        with pytest.raises(SdkError, match=problem):
            client.send(*events)
    assert broker.events_written("orders") == 16


def test_a_table_keeps_the_newest_row_and_refuses_one_away_from_home(broker, connect):
    client = connect("prices", "--table", "--key-path", "/shop", "--sort-key-path", "/item")
    rows = [json.dumps({"shop": "s", "item": item, "price": price}) for price, item in enumerate("aba")]
    client.send(*rows)
    found = broker.run("query", "prices", "--key", "s", "--json").json_lines()
    assert bodies(found) == [rows[2], rows[1]]
    home = found[0]["partition"]
    received = client.receive(3, partition=str(home))
    assert [(event["key"], event["body"], event.get("properties") or {}) for event in received] == [
        ("s", row, {}) for row in rows
    ]
    with pytest.raises(SdkError, match=f"partition {home}"):
        client.send(rows[0], partition=str((home + 1) % 4))


def test_a_throttled_hub_slows_a_sender_and_loses_nothing(broker, connect):
    client = connect("orders", "--partitions", 1, "--throughput", 100, retries=100, retry_delay_ms=200)
    sent = [str(number) * 15_000 for number in range(3)]  # 75 request units each.
    assert client.send(*sent, mode="single") == 3
    assert broker.run("hub", "show", "orders", "--json").json()["shards"][0]["throttled"] > 0
    assert bodies(client.receive(3)) == sent
    assert broker.events_written("orders") == 3
