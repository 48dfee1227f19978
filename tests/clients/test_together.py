"""The SDKs, REST and the command line agree on where a key goes, and read each other's events."""

import contextlib
import http.client
import json

import pytest

from access.sas import sas
from clients.driver import SDKS, Client
from clients.helpers import stored
from support.waiting import TIMEOUT

PARTITIONS = 7  # Not a power of two, so that the hash's sign matters.


def post(broker, key, body):
    headers = {"Authorization": sas("any", "key"), "BrokerProperties": json.dumps({"PartitionKey": key})}
    with contextlib.closing(http.client.HTTPConnection(broker.http, timeout=TIMEOUT)) as connection:
        connection.request("POST", "/orders/messages", body.encode(), headers | {"sender": '"rest"'})
        assert connection.getresponse().status == 201


@pytest.mark.parametrize("names", [["python"], pytest.param(SDKS, marks=pytest.mark.slow)], ids=["python", "all"])
def test_a_key_has_one_home_and_everyone_reads_everyone(broker, take_driver, rng, names):
    broker.run("hub", "create", "orders", "--partitions", PARTITIONS)
    clients = {name: Client(take_driver(name), broker.ready["connection_string"], "orders") for name in names}
    # The hash takes 12 bytes at a time.
    keys = ["zoë-東京-🙂", *(rng.randbytes(size).hex()[:size] for size in (1, 11, 12, 13, 24, 100))]
    ways, sends = ["cli", "rest", *names], []
    for key in keys:
        broker.run("send", "orders", "--key", key, "--property", "sender=cli", input="cli\n")
        post(broker, key, "rest")
    for name, client in clients.items():
        sends += [client.start_send({"body": name, "properties": {"sender": name}}, key=key) for key in keys]
    for send in sends:
        send.result()

    def summary(events):
        return sorted(
            (e["key"], e["body"], e["properties"]["sender"], int(e["partition"]), e["sequence"]) for e in events
        )

    events = stored(broker)
    assert [row[:3] for row in summary(events)] == sorted((key, way, way) for key in keys for way in ways)
    assert len({(event["key"], event["partition"]) for event in events}) == len(keys)
    found = [event for key in keys for event in broker.run("query", "orders", "--key", key, "--json").json_lines()]
    assert summary(found) == summary(events)

    partitions = [str(event["partition"]) for event in events]
    for name, client in clients.items():
        calls = [client.listen(partition, count=partitions.count(partition)) for partition in set(partitions)]
        assert summary(event for call in calls for event in call.all_events()) == summary(events), name
