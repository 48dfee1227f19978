"""Groups whose checkpoints and owners are in blobs."""

import pytest

from groups.helpers import CONFIG, listed, send, shown, stalled
from support import catalog
from support.blobs import Store, container, request
from support.prometheus import Metrics
from support.waiting import wait_until


@pytest.fixture
def broker(start_broker):
    broker = start_broker(config=CONFIG)
    send(broker, 0, 10)
    send(broker, 1, 3)
    return broker


def test_blobs_give_a_group_its_lag_and_owners_even_after_a_crash(broker):
    store = Store(broker)
    store.checkpoint(0, 6)
    store.claim(0, "first")
    etag = store.claim(1, "second")
    broker.kill()
    broker.start()
    assert shown(broker, "checkpoint", "lag", "owner") == [(7, 3, "first"), (None, 3, "second")]
    assert listed(broker) == {"billing": ("blob", 2, 6)}
    assert Metrics(broker).value("braid_group_lag_events", group="billing") == 6
    wait_until(lambda: stalled(broker) == {"billing"}, "a warning")

    store.claim(1, "", etag)
    Store(broker, namespace="another-name").checkpoint(0, 9)
    store.checkpoint(1, 2)
    assert shown(broker, "checkpoint", "lag", "owner") == [(10, 0, "first"), (3, 0, None)]
    assert stalled(broker) == set()


@pytest.mark.parametrize(
    ("offset", "sequence", "next"), [("4", str(-(2**63)), 5), ("no offset", "4", 5), ("-1", "-1", 0), ("", "", None)]
)
def test_a_checkpoint_needs_only_one_of_its_numbers(broker, offset, sequence, next):
    metadata = {"x-ms-meta-offset": offset, "x-ms-meta-SequenceNumber": sequence}
    assert request(broker, "PUT", "box/ns/Orders/billing/checkpoint/0", metadata).status == 201
    assert shown(broker, "checkpoint")[0] == (next,)


def test_a_reset_rewrites_the_blobs_once_no_processor_runs(broker):
    store, elsewhere = Store(broker), Store(broker, namespace="another-name")
    store.checkpoint(0, 6)
    elsewhere.checkpoint(0, 7)
    etag = store.claim(0, "first")
    for command in (["reset", "--to", "latest"], ["delete"]):
        assert "processor 'first' running" in broker.run("group", *command, "orders", "billing", status=1).stderr
    assert store.checkpoints() == {0: 6}

    store.claim(0, "", etag)
    moves = broker.run("group", "reset", "orders", "Billing", "--to", 5, "--json").json_lines()
    assert [(move["previous"], move["checkpoint"]) for move in moves] == [(8, 5), (None, 3)]
    assert store.checkpoints() == elsewhere.checkpoints() == {0: 4, 1: 2}
    broker.run("group", "reset", "orders", "billing", "--to", "earliest", "--partition", 1)
    assert Store(broker.restart()).checkpoints() == {0: 4, 1: -1}


@pytest.mark.standalone("it reads or damages the data directory")
def test_a_claim_that_is_not_renewed_lapses(broker):
    Store(broker).claim(0, "killed")
    Store(broker).checkpoint(0, 1)
    broker.stop()
    ((key, value),) = [entry for entry in catalog.entries(broker.data).items() if b"/ownership/" in entry[0]]
    earlier = (int.from_bytes(value[9:17]) - 61_000_000).to_bytes(8)
    catalog.replace(broker.data, key, value[:9] + earlier + value[17:])
    assert listed(broker.start()) == {"billing": ("blob", 0, 11)}
    broker.run("group", "delete", "orders", "billing")


def test_deleting_a_group_or_a_hub_takes_its_blobs_and_no_others(broker):
    broker.run("hub", "create", "orders2")
    for hub, group in [("orders", "billing"), ("orders", "billing2"), ("orders2", "billing")]:
        Store(broker, hub, group).checkpoint(0, -1)

    def left():
        return [tuple(name.split("/")[1:3]) for name in container(broker).list_blob_names()]

    broker.run("group", "delete", "orders", "billing")
    assert left() == [("orders", "billing2"), ("orders2", "billing")]
    assert set(listed(broker)) == {"billing2"}
    broker.run("hub", "delete", "orders", "--yes")
    assert left() == [("orders2", "billing")]
    broker.restart()
    assert (left(), listed(broker)) == ([("orders2", "billing")], {})


@pytest.mark.standalone("it reads or damages the data directory")
def test_a_checkpoint_is_pulled_back_when_a_buffered_hub_loses_its_tail(start_broker):
    broker = start_broker(config="hubs: [{name: orders, partitions: 1, durability: buffered}]")
    send(broker, 0, 1)
    send(broker, 0, 1)
    Store(broker).checkpoint(0, 1)
    broker.kill()
    (segment,) = broker.data.rglob("*.segment")
    segment.write_bytes(segment.read_bytes()[:-1])
    segment.with_suffix(".index").unlink(missing_ok=True)
    assert Store(broker.start()).checkpoints() == {0: 0}
    assert "goes back from 2 to 1" in broker.log
    send(broker, 0, 1)
    assert Store(broker.restart()).checkpoints() == {0: 0}
