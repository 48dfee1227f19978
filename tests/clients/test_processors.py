"""Event processors, with their stock Blob checkpoint stores on braid."""

import collections

import pytest

from clients.driver import Client
from clients.helpers import fill
from support.waiting import TIMEOUT, wait_until

PARTITIONS = 4
EACH_TIME = 5


def start_processor(driver, broker, owner):
    return Client(driver, broker.ready["connection_string"], "orders").start(
        "process",
        group="billing",
        storage_connection_string=broker.ready["storage_connection_string"],
        container="checkpoints",
        owner=owner,
        balance_ms=1000,
        expiry_ms=6000,
    )


def shown(broker, field):
    return [row[field] for row in broker.run("group", "show", "orders", "billing", "--json", status=None).json_lines()]


def shares(broker):
    return collections.Counter(filter(None, shown(broker, "owner")))


def places(events):
    return {(int(event["partition"]), event["sequence"]) for event in events}


def send_round(broker, number):
    """Returns the places of the events."""
    sequences = range(number * EACH_TIME, (number + 1) * EACH_TIME)
    for partition in range(PARTITIONS):
        fill(broker, partition, *sequences)
    return {(partition, sequence) for partition in range(PARTITIONS) for sequence in sequences}


def wait_for_checkpoints(broker, rounds):
    expected = [rounds * EACH_TIME] * PARTITIONS
    # If a crash swallows a request to $management, the JavaScript SDK stops balancing for a minute and a half.
    wait_until(lambda: shown(broker, "checkpoint") == expected, f"round {rounds}'s checkpoints", 3 * TIMEOUT)
    assert shown(broker, "lag") == [0] * PARTITIONS


@pytest.mark.slow
def test_a_processor_resumes_where_a_killed_one_stopped(sdk, take_driver, broker):
    broker.run("hub", "create", "orders", "--partitions", PARTITIONS)
    sent = send_round(broker, 0)
    survivor = start_processor(sdk, broker, "survivor")
    survivor.events(1)
    (survivors_name,) = shares(broker)
    victim = start_processor(take_driver(sdk.name), broker, "victim")
    wait_until(lambda: list(shares(broker).values()) == [2, 2], "each processor to own two partitions")

    rounds = 1
    while not victim.said("event"):  # A claim comes a little before its receiver.
        assert rounds < 100, victim.said("warning")
        sent |= send_round(broker, rounds)
        wait_for_checkpoints(broker, rounds := rounds + 1)
    sent |= send_round(broker, rounds)
    wait_for_checkpoints(broker, rounds := rounds + 1)
    assert places(survivor.said("event") + victim.said("event")) == sent

    victim.driver.kill()
    sdk.process.pause()
    seen = len(survivor.said("event"))
    missed = send_round(broker, rounds)
    broker.kill()
    broker.start()
    assert shown(broker, "checkpoint") == [rounds * EACH_TIME] * PARTITIONS
    assert shown(broker, "lag") == [EACH_TIME] * PARTITIONS

    sdk.process.resume()
    wait_for_checkpoints(broker, rounds + 1)
    assert places(survivor.said("event")[seen:]) == missed
    wait_until(lambda: shares(broker) == {survivors_name: PARTITIONS}, "the survivor to own every partition")
    survivor.stop()
