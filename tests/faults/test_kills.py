"""The real binary, ended again and again under load. Segments and the journal are small, so that they turn over."""

import pytest

from faults.keyed_load import KeyedLoad
from support.waiting import wait_until

SMALL_FILES = """
storage: {segment_bytes: 64KiB, journal_bytes: 128KiB}
hubs: [{name: load, partitions: 4}]
"""


def interrupt_under_load(broker, load, rng, end):
    """Ends the broker and starts it again. Returns how many events of this round's load it had, and had not, stored."""
    load.feed(1)
    before = sum(load.fed)
    wait_until(lambda: broker.events_written("load") >= before, "every producer to be connected and caught up")
    assert broker.events_written("load") == before, "events were stored twice"
    for _ in range(rng.randint(10, 40)):
        load.feed(rng.randint(1, 100))
    taken = load.taken()
    end()
    for sender in load.senders:  # So that what survived can be counted before they send the rest again.
        sender.pause()
    stored = broker.start().events_written("load")
    for sender in load.senders:
        sender.resume()
    assert stored >= before
    return stored - before, taken - stored


def test_twenty_kills_under_load_lose_duplicate_and_reorder_nothing(start_broker, rng):
    broker = start_broker(config=SMALL_FILES)
    follower = broker.spawn("read", "load", "--follow", "--json")
    load = KeyedLoad(broker, "load", producers=3)

    # A kill counts only if it cut the load in two, with some of it stored and some still on its way.
    rounds = []
    while sum(stored > 0 and in_flight > 0 for stored, in_flight in rounds) < 20:
        assert len(rounds) < 200, f"the kills keep missing the load; (stored, in flight): {rounds}"
        rounds.append(interrupt_under_load(broker, load, rng, broker.kill))
    print(f"(stored, in flight) at each kill: {rounds}")
    load.finish()

    def place(event):
        return event["partition"], event["sequence"]

    wait_until(lambda: follower.stdout.count("\n") >= sum(load.fed), "the follower to catch up")
    follower.stop()
    broker.kill()
    events = broker.start().run("read", "load", "--json").json_lines()
    load.check(events)
    # No crash took back or replaced an event that had been read.
    assert sorted(follower.json_lines(), key=place) == sorted(events, key=place)


def test_sigterm_under_load_exits_0_and_loses_nothing(start_broker, rng):
    broker = start_broker(config=SMALL_FILES)
    load = KeyedLoad(broker, "load", producers=3)
    rounds = [interrupt_under_load(broker, load, rng, broker.stop) for _ in range(5)]
    print(f"(stored, in flight) at each stop: {rounds}")
    assert any(stored > 0 for stored, _ in rounds)
    load.finish()
    load.check(broker.run("read", "load", "--json").json_lines())


@pytest.mark.slow
@pytest.mark.parametrize("size", [100, 20_000])
def test_twenty_kills_at_full_speed(start_broker, rng, size):
    broker = start_broker(config="storage: {segment_bytes: 4MiB, journal_bytes: 8MiB}\nhubs: [{name: load}]")
    events = 2_000_000_000 // size
    arguments = ["--hub", "load", "--events", events, "--size", size, "--producers", 3, "--consumers", 2, "--json"]
    bench = broker.spawn("bench", *arguments)
    for _ in range(20):
        goal = broker.events_written("load") + rng.randint(1, events // 200)
        wait_until(lambda goal=goal: broker.events_written("load") >= goal or not bench.running(), "more events")
        broker.kill()
        bench.pause()
        assert broker.start().events_written("load") < events, "the load ended before the kills did"
        bench.resume()
    assert bench.wait(timeout=600) == 0
    (result,) = bench.json_lines()
    assert (result["read"]["events"], result["lost"], result["duplicated"], result["reordered"]) == (events, 0, 0, 0)
