"""A send with an Idempotency-Key is stored once."""

import http.client
import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from cli.helpers import bodies, read, stored
from support.waiting import wait_until

EVENTS = "/hubs/events/events"
MIXED = [{"body": "keyless"}, *({"key": f"k{number}", "body": str(number)} for number in range(30))]


def send(api, key, events, status=200):
    return api.post(EVENTS, {"events": events}, headers={"Idempotency-Key": key}, status=status)


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_repeat_gives_the_first_answer_for_nothing_even_after_a_restart(broker, make_hub, end):
    api = make_hub()
    first = send(api, "one", MIXED)
    assert send(api, "one", MIXED) == first | {"charge": 0}
    getattr(broker, end)()
    broker.start()
    assert send(api, "one", MIXED) == first | {"charge": 0}
    assert stored(broker) == len(MIXED)
    send(api, "two", MIXED)
    assert stored(broker) == 2 * len(MIXED)


def test_repeats_that_race_are_stored_and_charged_once(broker, make_hub):
    api = make_hub()
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda attempt: send(api, f"key-{attempt // 8}", MIXED), range(80)))
    assert all(replies[attempt]["events"] == replies[attempt - attempt % 8]["events"] for attempt in range(80))
    assert stored(broker) == 10 * len(MIXED)
    assert sum(reply["charge"] for reply in replies) == 10 * send(api, "alone", MIXED)["charge"]


def test_other_events_under_a_used_key_are_refused_wherever_they_would_go(broker, make_hub):
    api = make_hub()
    event = {"partition": 0, "body": "a"}
    send(api, "one", [event])
    broker.restart()
    for other in [
        [event | {"body": "b"}],
        [event | {"partition": 1}],
        [event | {"properties": {"p": ""}}],
        [event, event | {"partition": 2}],
    ]:
        assert "idempotency key was used" in send(api, "one", other, status=409)["detail"]
    for key in ["", "k" * 256]:
        assert "from 1 to 255" in send(api, key, [event], status=400)["detail"]
    assert stored(broker) == 1


def test_a_repeat_after_a_partial_failure_stores_only_what_is_missing(broker, make_hub):
    api = make_hub(table=True)
    api.post(EVENTS, {"key": "k0", "body": "in the way"})
    rows = [event | {"if": "absent"} for event in MIXED[1:]]
    partial = send(api, "one", rows, status=409)
    assert 0 < partial["sent"] < len(rows)
    assert send(api, "one", rows, status=409)["events"] == partial["events"]
    api.delete("/hubs/events/rows", key="k0")
    whole = send(api, "one", rows)
    for fate, place in zip(partial["events"], whole["events"], strict=True):
        assert not fate["stored"] or fate["sequence"] == place["sequence"]
    assert stored(broker) == 2 + len(rows)


def test_what_is_stored_already_is_not_throttled(make_hub):
    api = make_hub()
    events = [{"body": "x" * 1_000_000}]
    first = send(api, "one", events)
    api.call("PATCH", "/hubs/events", {"throughput": 1})
    send(api, "two", events, status=429)
    assert send(api, "one", events)["events"] == first["events"]


def test_a_partly_stored_send_invites_a_repeat_only_if_it_has_a_key(make_hub):
    api = make_hub(partition_count=2, throughput=100)
    events = {"events": [{"partition": 0, "body": "small"}, {"partition": 1, "body": "x" * 1_000_000}]}
    response = api.request("POST", "/hubs/events/events", events)
    problem = json.loads(response.body)
    assert (response.status, problem["code"], problem["retriable"]) == (409, "conflict", False)
    assert "Retry-After" not in response.headers
    assert problem["retry_after_ms"] > 0
    assert "resend only the events that are not stored" in problem["detail"]
    assert [fate["stored"] for fate in problem["events"]] == [True, False]

    problem = make_hub("keyed", partition_count=2, throughput=100).post(
        "/hubs/keyed/events", events, headers={"Idempotency-Key": "k"}, status=429
    )
    assert (problem["sent"], problem["retriable"]) == (1, True)


def test_a_post_refuses_a_key_that_it_would_ignore(broker):
    broker.run("feed", "create", "social")
    broker.api.post("/hubs/social/follow", {"edges": [["ann", "bob"]]})
    post = {"author": "bob", "body": "hello"}
    problem = broker.api.post("/hubs/social/posts", post, headers={"Idempotency-Key": "k"}, status=400)
    assert "Idempotency-Key" in problem["detail"]
    assert broker.api.get("/hubs/social/home", viewer="ann")["posts"] == []


def test_senders_that_retry_through_crashes_lose_and_repeat_nothing(broker, make_hub, rng):
    api = make_hub()
    acknowledged, stop = [], []

    def sender(name):
        for number in itertools.takewhile(lambda _: not stop, itertools.count()):
            events = [{"key": f"k{key}", "body": f"{name} {number} {key}"} for key in range(8)]

            def attempt(number=number, events=events):
                try:
                    reply = api.request("POST", EVENTS, {"events": events}, {"Idempotency-Key": f"{name} {number}"})
                except (OSError, http.client.HTTPException):
                    return False
                assert reply.status == 200 or json.loads(reply.body)["retriable"], reply.body
                return reply.status == 200

            wait_until(attempt, "the broker to come back")
            acknowledged.extend(bodies(events))

    with ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(sender, name) for name in "abcd"]
        try:
            for _ in range(3):
                target = len(acknowledged) + rng.randint(8, 400)
                wait_until(lambda target=target: len(acknowledged) >= target, "more sends")
                broker.kill()
                broker.start()
        finally:
            stop.append(True)
        for each in senders:
            each.result()
    assert sorted(bodies(read(broker))) == sorted(acknowledged)
