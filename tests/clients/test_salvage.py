"""A salvaged stream, as each protocol's readers see it."""

import pytest

from clients.driver import Client
from clients.helpers import bodies, stored
from support.kafka import Kafka
from support.kafka_records import records_in


@pytest.mark.standalone("it damages files")
def test_every_reader_passes_over_what_a_salvage_found_gone(sdk, braid, broker):
    broker.run("hub", "create", "orders", "--partitions", 1)
    for batch in (["victim"], ["one"], ["victim", "bystander"], ["two"], ["victim"]):
        broker.api.post("/hubs/orders/events", {"events": [{"body": body} for body in batch]})
    broker.stop()
    (segment,) = broker.data.rglob("*.segment")
    segment.write_bytes(segment.read_bytes().replace(b"victim", b"vicTim"))
    findings = braid.run("check", broker.data, "--salvage", "--json", status=1).json_lines()
    assert [tuple(line["gone"].values()) for line in findings if line["kind"] == "lost"] == [(0, 0), (2, 3), (5, 5)]
    broker.start().run("send", "orders", input="three\n")

    kept = ["one", "two", "three"]
    assert [(event["sequence"], event["body"]) for event in stored(broker)] == list(zip([1, 4, 6], kept, strict=True))
    assert bodies(broker.run("consume", "orders", "--group", "g", "--count", 3, "--json").json_lines()) == kept
    assert bodies(broker.api.get("/hubs/orders/events")["events"]) == kept
    assert bodies(Client(sdk, broker.ready["connection_string"], "orders").receive(3)) == kept
    with Kafka(broker.kafka) as kafka:
        fetched = [kafka.fetch("orders", offset) for offset in (0, 6)]
    assert [record.value.decode() for reply in fetched for record in records_in(reply["records"])][:3] == kept
    assert "damaged" not in broker.log
