"""Event Hubs' REST send."""

import base64
import gzip
import json
from urllib.parse import quote

import pytest

from access.sas import sas
from support.api import Api, basic
from support.rest import BATCH, post

SECRET = "a-secret-of-some-length"


def keyed(key, body="x"):
    return {"Body": body, "BrokerProperties": {"PartitionKey": key}}


def with_key(key):
    return {"BrokerProperties": json.dumps({"PartitionKey": key})}


def events_of(api, hub="events"):
    return api.get(f"/hubs/{hub}/events", limit=10000)["events"]


def test_one_event_has_its_body_its_key_and_only_the_custom_headers(broker, make_hub):
    api = make_hub()
    headers = with_key("ann") | {
        "Content-Type": "application/atom+xml;type=entry;charset=utf-8",
        "Authorization": "SharedAccessSignature private",
        "Proxy-Authorization": "private",
        "Cookie": "private",
        "User-Agent": "test",
        "X-Forwarded-For": "192.0.2.1",
        "x-ms-retrypolicy": "NoRetry",
        "Alert": "Strong Wind",
        "Quoted": '"say \\"12\\""',
        "Count": "007",
    }
    post(broker, "/Events/Messages/?timeout=60&api-version=2014-01&other", b"\xff\x00", headers)
    (event,) = events_of(api)
    assert (event["key"], base64.b64decode(event["body_base64"])) == ("ann", b"\xff\x00")
    assert event["properties"] == {"Alert": "Strong Wind", "Quoted": 'say "12"', "Count": "007"}


def test_a_body_is_stored_as_it_came(broker, make_hub):
    api = make_hub(partition_count=1)
    packed = gzip.compress(b"x")
    post(broker, "/events/messages", packed, {"Content-Encoding": "gzip"})
    post(broker, "/events/messages", b"")
    post(broker, "/events/messages", b'[{"Body": "a"}]', {"Content-Type": "application/json"})
    batch = '[{"body": "é\\n", "Other": [{}]}, {"Body": {"a": 1.50}}, '
    batch += '{"Body": "aGk=", "IsBodyBase64": true}, {"Body": null}]'
    post(broker, "/events/messages", batch.encode("utf-8-sig"), BATCH | {"Ignored": "1"})
    post(broker, "/events/messages", [])
    first, *rest = events_of(api)
    assert base64.b64decode(first["body_base64"]) == packed
    assert [event["body"] for event in rest] == ["", '[{"Body": "a"}]', "é\n", '{"a": 1.50}', "hi", ""]
    assert not any(event["properties"] for event in rest)


def test_a_key_lands_where_the_command_line_puts_it_however_it_is_given(broker, make_hub, rng):
    api = make_hub(partition_count=rng.randint(2, 32))
    keys = ["".join(rng.choices('ab é🧵"\\%+&', k=4)) + str(number) for number in range(12)]
    broker.run("send", "events", "--key-path", "/k", input="\n".join(json.dumps({"k": key}) for key in keys))
    post(broker, "/events/messages", [keyed(key) for key in keys])
    for key in keys:
        post(broker, "/events/messages", headers=with_key(key))
        post(broker, "/events/messages", [{"Body": "x"}], with_key(key))
        post(broker, f"/events/publishers/{quote(key)}/messages")
        post(broker, f"/events/publishers/{quote(key)}/messages", [{"Body": "x"}, keyed(key)])
    events = events_of(api)
    assert sorted(event["key"] for event in events) == sorted(keys * 7)
    assert len({(event["key"], event["partition"]) for event in events}) == len(keys)


def test_batches_without_keys_stay_whole_and_take_turns_or_go_where_they_are_sent(broker, make_hub):
    api = make_hub(partition_count=3)
    for _ in range(3):
        post(broker, "/events/messages", [{"Body": ""}] * 10_001)
    post(broker, "/events/partitions/2/messages", [keyed("a"), keyed("b")])
    post(broker, "/events/Partitions/1/messages")
    assert [partition["next"] for partition in api.get("/hubs/events")["partitions"]] == [10_001, 10_002, 10_003]


def test_a_table_takes_its_keys_from_the_bodies(broker, make_hub):
    api = make_hub(table=True, key_paths=["/id"])
    post(broker, "/events/messages", [{"Body": json.dumps({"id": str(i % 9), "n": i})} for i in range(18)])
    assert "/id" in post(broker, "/events/messages", [{"Body": {"id": "4"}}, {"Body": "{}"}], status=400).detail
    assert [json.loads(row["body"])["n"] for row in api.get("/hubs/events/query", key="4")["events"]] == [13]


def test_hubs_may_be_named_like_other_routes(broker, make_hub):
    for hub in ("api", "health", "metrics", "console", "lib", "pages", "messages", "index.html"):
        api = make_hub(hub)
        for path in ("", "/partitions/0", "/publishers/v1"):
            post(broker, f"/{hub}{path}/messages")
        assert len(events_of(api, hub)) == 3
    assert broker.request("GET", "/api/messages").headers["Allow"] == "POST"


def test_what_is_wrong_is_named_and_nothing_is_stored(start_broker):
    broker = start_broker(
        "--limits-event-bytes-max", "8KiB", "--limits-batch-bytes-max", "16KiB", "--limits-frame-bytes-max", "32KiB"
    )
    broker.api.post("/hubs", {"name": "h"}, status=201)
    broker.api.post("/hubs", {"name": "social", "feed": True}, status=201)
    good = {"Body": "x"}
    for path, body, headers, status, words in [
        ("/%3Ca%3E&%01%EF%BF%BF", b"x", {}, 404, "<a>&"),
        ("/social", b"x", {}, 400, "feed"),
        ("/h/partitions/4", [], {}, 404, "its partitions are 0 to 3"),
        ("/h/partitions/one", b"x", {}, 400, "'partition' must be a whole number"),
        ("/h/publishers/a", [good, keyed("b")], {}, 400, "events[1]: publisher 'a' cannot send the key 'b'"),
        ("/h", b"x", {"BrokerProperties": "{PartitionKey: a}"}, 400, "BrokerProperties: not valid JSON"),
        ("/h", b"x", {"BrokerProperties": '"a"'}, 400, "BrokerProperties: must be an object"),
        ("/h", b"x", with_key(["a"]), 400, "PartitionKey: must be a string"),
        ("/h", b"x", {"braid.amqp": "x"}, 400, "reserved"),
        ("/h", b"", BATCH, 400, "not valid JSON"),
        ("/h", b'[{"Body": "x"}] x', BATCH, 400, "not valid JSON"),
        ("/h", b'{"Body": "x"}', BATCH, 400, "must be an array"),
        ("/h", b'[{"Body": "x", "body": "y"}]', BATCH, 400, "given only once"),
        ("/h", [good], {"Content-Encoding": "gzip"}, 400, "Content-Encoding 'gzip'"),
        ("/h", [good, "x"], {}, 400, "events[1]: must be an object"),
        ("/h", [good, {"Bdy": "x"}], {}, 400, "events[1]: there is no Body"),
        ("/h", [good, {"Body": "*", "IsBodyBase64": True}], {}, 400, "Body: must be base64"),
        ("/h", [good, good | {"UserProperties": []}], {}, 400, "UserProperties: must be an object"),
        ("/h", [good | {"UserProperties": dict.fromkeys(range(1025), "")}], {}, 413, "1024"),
        ("/h", [keyed("a"), keyed("b", "x" * 9000)], {}, 413, "limits.event_bytes_max"),
        ("/h", [{"Body": "x" * 6000}] * 3, {}, 413, "limits.batch_bytes_max"),
        ("/h", b"x" * 33_000, {}, 413, "the body is over the limit of 32 KiB"),
    ]:
        assert words in post(broker, f"{path}/messages", body, headers, status).detail
    assert broker.events_written("h") == 0


def test_a_damaged_batch_is_stored_whole_or_refused(broker, make_hub, rng):
    make_hub()
    event = keyed("a") | {"UserProperties": {"n": -1.5e3, "o": {"p": [None]}}, "IsBodyBase64": False}
    clean = json.dumps([event, event]).encode()
    accepted = 0
    for _ in range(300):
        text = bytearray(clean)
        text[rng.randrange(len(text))] = rng.choice(b'[]{}:,"\\ 0en\x00\xff')
        if post(broker, "/events/messages", bytes(text), BATCH, status=(201, 400)).status == 201:
            accepted += len(json.loads(text))
    assert broker.events_written("events") == accepted > 0


def test_a_throttled_batch_invites_a_retry_only_if_none_of_it_is_stored(broker, make_hub):
    api = make_hub(throughput=100)
    large = keyed("a", "x" * 2_000_000)
    refused = post(broker, "/events/messages", [keyed("a"), large], status=503)
    assert int(refused.headers["Retry-After"]) > 0
    assert broker.events_written("events") == 0

    # The partitions are written in order, so the large event goes in the last.
    make_hub("twin")
    post(broker, "/twin/messages", [keyed(key) for key in "abcdefg"])
    last = max(events_of(api, "twin"), key=lambda event: event["partition"])["key"]
    make_hub("split", throughput=100)
    batch = [keyed(key, "x" * (2_000_000 if key == last else 1)) for key in "abcdefg"]
    split = post(broker, "/split/messages", batch, status=409)
    assert "Retry-After" not in split.headers
    api.call("PATCH", "/hubs/split", {"throughput": None})
    stored = [event["key"] for event in events_of(api, "split")]
    missing = ["abcdefg"[int(index)] for index in split.detail.rpartition(": ")[2].split(", ")]
    assert stored
    assert sorted(stored + missing) == list("abcdefg")


@pytest.mark.parametrize(
    ("signed", "allowed", "refused"),
    [
        ("", ["/a", "/ab/partitions/0"], []),
        ("/A/", ["/a", "/a/publishers/p"], ["/ab", "/missing"]),
        ("/a/messages", ["/a"], ["/a/partitions/0", "/ab"]),
        ("/a/messages?timeout=60", ["/a"], ["/a/partitions/0"]),
        ("/a/partitions/1", ["/a/partitions/1"], ["/a", "/a/partitions/10"]),
        ("/a/publishers/p", ["/a/publishers/p"], ["/a", "/a/publishers/pq", "/a/partitions/0"]),
        ("/a/publishers/p q/messages", ["/a/publishers/p%20q"], ["/a/publishers/p"]),
    ],
)
def test_a_token_is_good_for_what_lies_under_its_path(start_broker, signed, allowed, refused):
    broker = start_broker(
        config=f"hubs: [{{name: a}}, {{name: ab}}]\naccess_keys: [{{name: k, rights: manage, secret: {SECRET}}}]"
    )
    headers = {"Authorization": sas("k", SECRET, "https://ns.example" + signed, encode=lambda text: quote(text, ""))}
    for path in allowed + refused:
        post(broker, f"{path}/messages?timeout=60", headers=headers, status=201 if path in allowed else 401)
    post(broker, "/a/publishers/p%2Fq/messages", headers=headers, status=400)
    api = Api(broker.http, basic("k", SECRET))
    assert len(events_of(api, "a") + events_of(api, "ab")) == len(allowed)
