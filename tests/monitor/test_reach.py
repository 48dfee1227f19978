"""What each key learns from the monitoring routes. tests/access covers which routes it may call."""

import json

import pytest

from support.api import Api, basic
from support.prometheus import Metrics
from support.waiting import wait_until

SECRET = "a-secret-of-some-length"
CONFIG = f"""
monitor: {{warn_after: 100ms}}
hubs: [{{name: mine}}, {{name: theirs}}]
access_keys:
- {{name: admin, rights: manage, secret: {SECRET}}}
- {{name: reader, rights: listen, hub: mine, secret: {SECRET}}}
- {{name: writer, rights: send, hub: mine, secret: {SECRET}}}
"""


@pytest.fixture
def broker(start_broker):
    return start_broker(config=CONFIG)


def test_a_key_sees_only_the_warnings_and_lag_of_hubs_that_it_may_listen_to(broker):
    admin, reader, writer = (Api(broker.http, basic(name, SECRET)) for name in ("admin", "reader", "writer"))
    for hub in ("mine", "theirs"):
        admin.post(f"/hubs/{hub}/events", {"body": "x"})
        admin.post(f"/hubs/{hub}/groups/g/reset", {"to": "earliest"})

    def warned(api):
        node = api.get("/node")
        assert (node["has_keys"], node["warning_count"]) == (True, len(node["warnings"]))
        return [warning["hub"] for warning in node["warnings"] if warning["hub"]]

    wait_until(lambda: warned(admin) == ["mine", "theirs"], "both groups to stall")
    assert (warned(reader), warned(writer)) == (["mine"], [])
    assert [(hub["name"], hub["lag"]) for hub in reader.get("/hubs", detail=True)["hubs"]] == [("mine", 1)]
    assert writer.get("/hubs", detail=True) == writer.get("/hubs")
    writer.get("/hubs/mine", detail=True, status=403)
    assert len(Metrics(broker, basic("admin", SECRET)).series("braid_group_lag_events")) == 2


def test_only_a_key_that_may_listen_to_the_node_is_told_why_the_broker_is_not_ready(broker):
    broker.stop()
    (broker.data / "keys").rename(broker.data / "moved")
    (broker.data / "keys").symlink_to("missing/keys")
    broker.start()
    for name in ("stranger", "writer", "reader", "admin"):
        health = broker.request("GET", "/health", basic(name, SECRET))
        assert health.status == 503
        assert ("key store" in json.loads(health.body).get("message", "")) == (name == "admin")
        if name != "stranger":
            warning = Api(broker.http, basic(name, SECRET)).get("/node")["warnings"][0]
            assert (warning["kind"], "key store" in warning["message"]) == ("writes_stopped", name == "admin")
