"""Receiving from every kind of position, and what comes with an event."""

import base64
import contextlib

import pytest

from clients.helpers import bodies, fill, milliseconds, needs, stored
from support.waiting import wait_until


def test_a_receiver_starts_at_any_position(sdk, broker, orders):
    fill(broker, 0, "a", "b")
    fill(broker, 0, "c")
    fill(broker, 0, "d", "e")
    times = [milliseconds(event["enqueued"]) for event in stored(broker)]
    assert times[1] < times[2] < times[3]
    starts = [("earliest", "abcde"), ({"time": times[0] - 60_000, "inclusive": False}, "abcde")]
    for inclusive in (True, False):
        for place in ({"offset": "2"}, {"sequence": 2}, {"time": times[2]}):
            starts.append((place | {"inclusive": inclusive}, "cde" if inclusive else "de"))
        starts.append(({"sequence": 0, "inclusive": inclusive}, "abcde" if inclusive else "bcde"))
    for kind, place in [("offset", "2"), ("time", times[2])]:
        if f"inclusive_{kind}" in sdk.facts.LACKS:
            starts.remove(({kind: place, "inclusive": True}, "cde"))
    calls = [orders.listen(start=start, count=len(expected)) for start, expected in starts]
    got = [(start, "".join(bodies(call.all_events()))) for (start, _), call in zip(starts, calls, strict=True)]
    assert got == starts


def test_a_receiver_at_the_end_gets_only_what_comes_later(broker, orders):
    fill(broker, 0, "old", "old")
    last_time = milliseconds(stored(broker)[-1]["enqueued"])
    ends = [{"sequence": 1}, {"offset": "1"}, {"time": last_time}]
    calls = [orders.listen(start=end | {"inclusive": False}, count=1) for end in ends]
    latest = orders.listen(start="latest", count=1)

    def offer():
        """No SDK says when its link is open, and Python's hands over nothing while events keep coming."""
        fill(broker, 0, "new")
        with contextlib.suppress(AssertionError):
            return wait_until(latest.ended, "an event", timeout=1)

    wait_until(offer, "an event from the latest position")
    assert bodies(latest.all_events()) == ["new"]
    assert [call.all_events()[0]["sequence"] for call in calls] == [2, 2, 2]


def test_a_small_prefetch_gets_every_event_in_order(broker, orders):
    fill(broker, 3, *range(120))
    assert bodies(orders.receive(120, partition="3", prefetch=10)) == [str(number) for number in range(120)]


def test_an_event_comes_with_its_system_properties(broker, connect):
    client = connect("orders", "--partitions", 1)
    fill(broker, 0, "a")
    broker.run("send", "orders", "--key", "ann", input="b\n")
    times = [milliseconds(event["enqueued"]) for event in stored(broker)]
    got = [[event.get(name) for name in ("sequence", "offset", "enqueued", "key")] for event in client.receive(2)]
    assert got == [[0, "0", times[0], None], [1, "1", times[1], "ann"]]


@needs("last_enqueued")
def test_a_receiver_that_asks_is_told_of_the_last_event(broker, orders):
    fill(broker, 0, "a")
    fill(broker, 0, "b", "c")
    (event,) = orders.receive(1, last_enqueued=True)
    last_time = milliseconds(stored(broker)[-1]["enqueued"])
    assert event["last_enqueued"] == {"sequence": 2, "offset": "2", "enqueued": last_time}


@pytest.mark.parametrize("mode", ["single", "batch"])
def test_bodies_properties_and_ids_come_back_as_they_were_sent(sdk, orders, mode):
    binary = {"$binary": base64.b64encode(b"\xff\x00\xfe").decode()}
    typed = {"text": "zoë", "digits": "12", "small": -7, "large": 2**40, "real": 0.25, "yes": True, "bytes": binary}
    ids = {"message_id": "m-1", "correlation_id": "c-1", "content_type": "text/plain"}
    sent = [
        {"body": "zoë", "properties": typed} | ids,
        {"body": ""},
        {"value": "text", "properties": {"n": 1}} | ids,
        {"value": {"list": [1, "two", False], "bytes": binary}},
        {"sequence_body": [1, "two", 3.5]},
    ]
    if "value_bodies" in sdk.facts.LACKS:
        sent = [event for event in sent if "body" in event]
    if "absent_ids" in sdk.facts.LACKS:
        sent = [{"message_id": "m-2"} | event for event in sent]
    moment = {"$time": 1_700_000_000_123}
    orders.send(*sent, {"body": "x", "properties": {"when": moment}}, mode=mode, partition="0")
    *received, timed = orders.receive(len(sent) + 1)
    names = {name for event in sent for name in event}
    assert [{k: v for k, v in event.items() if k in names and v not in (None, {})} for event in received] == sent
    assert received[0]["properties"]["yes"] is True  # Which == does not tell from 1.
    assert timed["properties"]["when"] in (moment, moment["$time"])  # Some SDKs give a time as its number.
