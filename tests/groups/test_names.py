"""Which groups exist, and how they are spelled."""

from groups.helpers import CONFIG, listed, send, shown, stalled
from support.blobs import Store, refusal
from support.prometheus import Metrics
from support.waiting import wait_until


def test_the_default_group_always_exists_and_is_listed_only_in_use(start_broker):
    broker = start_broker("--groups-auto-create", "false", config=CONFIG)
    send(broker, 0, 2)
    assert shown(broker, "source", "lag", group="$default") == [("none", 2), ("none", 0)]
    assert (listed(broker), Metrics(broker).series("braid_group_lag_events")) == ({}, [])
    assert "already has" in broker.run("group", "create", "orders", "$DEFAULT", status=1).stderr
    Store(broker, group="$Default").checkpoint(0, 0)
    assert listed(broker.restart()) == {"$Default": ("blob", 0, 1)}
    for _ in range(2):
        broker.run("group", "delete", "orders", "$Default")
    assert (listed(broker), shown(broker, "checkpoint", group="$Default")) == ({}, [(None,), (None,)])


def test_a_declared_group_lasts_until_it_is_deleted_and_is_not_stalled_unread(start_broker):
    broker = start_broker(config=CONFIG)
    send(broker, 0, 2)
    broker.run("group", "create", "orders", "Billing")
    assert broker.api.post("/hubs/orders/groups", {"group": "billing"}, status=409)["code"] == "conflict"
    broker.run("group", "reset", "orders", "stuck", "--to", "earliest")
    broker.kill()
    assert listed(broker.start())["Billing"] == ("none", 0, 2)
    assert wait_until(lambda: stalled(broker), "a warning") == {"stuck"}
    broker.run("group", "delete", "orders", "BILLING")
    assert set(listed(broker.restart())) == {"stuck"}


def test_a_name_matches_in_any_case_on_every_protocol(start_broker, receive):
    broker = start_broker(config=CONFIG)
    send(broker, 0, 2)
    Store(broker, group="Billing").checkpoint(0, 0)
    assert set(listed(broker)) == {"billing"}  # As the store wrote it.
    broker.run("group", "create", "orders", "Billing")
    assert receive(broker, "BILLING").next() == 0
    assert listed(broker) == {"Billing": ("blob", 1, 1)}
    for group, sequence in [("Audit", 0), ("audit", 1)]:
        assert broker.run("consume", "orders", "--group", group, "--count", 1, "--json").json()["sequence"] == sequence
    assert set(listed(broker.restart())) == {"Audit", "Billing"}


def test_without_auto_create_every_protocol_names_an_unknown_group(start_broker, receive):
    broker = start_broker(config="groups: {auto_create: false}\nhubs: [{name: orders, groups: [Billing]}]")
    send(broker, 0, 1)
    words = "hub 'orders' has no group 'biling'"
    assert words in broker.run("consume", "orders", "--group", "biling", "--count", 1, status=1).stderr
    assert words in broker.run("group", "reset", "orders", "biling", "--to", "latest", status=1).stderr
    assert words in str(receive(broker, "biling").next())
    assert refusal(Store(broker, group="biling").checkpoint, 0, 0, words=words) == (404, "ResourceNotFound")
    assert receive(broker, "billing").next() == 0
    assert set(listed(broker)) == {"Billing"}
