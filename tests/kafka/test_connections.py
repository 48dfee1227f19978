"""Versions, bad frames, logging in and rights."""

import contextlib
import struct

import pytest

from support.kafka import ConnectionClosedError, Kafka, only_partition, request
from support.kafka_records import batch
from support.kafka_schemas import APIS
from support.waiting import wait_until

SECRET = "a-secret-of-some-length"
LOCKED = f"""
hubs: [{{name: orders}}, {{name: other}}]
access_keys:
- {{name: owner, rights: manage, secret: {SECRET}}}
- {{name: sender, rights: send, hub: orders, secret: {SECRET}}}
- {{name: reader, rights: listen, hub: orders, secret: {SECRET}}}
"""


def connection_string(key, secret=SECRET):
    return f"Endpoint=sb://localhost/;SharedAccessKeyName={key};SharedAccessKey={secret}"


def assert_closes(connection):
    with pytest.raises(ConnectionClosedError):
        connection.receive_frame()


def test_every_version_that_is_advertised_is_answered_and_no_other(broker, kafka):
    names = {key: name for name, (key, *_) in APIS.items()}
    advertised = kafka.call("ApiVersions", 4, software="test", software_version="1")["apis"]
    assert {api["key"] for api in advertised} == set(names)
    for api in advertised:
        name = names[api["key"]]
        for version in range(api["highest"] + (name != "ApiVersions") + 1):
            with Kafka(broker.kafka) as connection:
                ticket = connection.send(name, version, **({"topics": []} if name == "OffsetFetch" else {}))
                if (3 if name == "Produce" else api["lowest"]) <= version <= api["highest"]:
                    connection.receive(ticket)
                else:
                    assert_closes(connection)


def test_a_newer_client_is_told_how_to_ask_again(kafka):
    kafka.send_frame(request(18, 99, 7, b"\0anything"))
    assert kafka.receive_frame() == struct.pack(">ihihhh", 7, 35, 1, 18, 0, 4)
    assert kafka.call("ApiVersions", 0)["error"] == 0


def framed(content):
    return struct.pack(">i", len(content)) + content


BAD_FRAMES = {
    "limits.frame_bytes_max": struct.pack(">i", 2**31 - 1),
    "a request of -1 bytes": struct.pack(">i", -1),
    "a request of 0 bytes": struct.pack(">i", 0),
    "speaks TLS": b"\x16\x03\x01\x02\x00",
    "middle of its header": framed(b"\0\3\0\1"),
    "API 999 is not served": framed(request(999, 0, 1, b"")),
    "versions 0 to 8 are served": framed(request(3, 12, 1, b"")),
    "claims more than was sent": framed(request(3, 1, 1, struct.pack(">i", 2**31 - 1))),
    "middle of a field": framed(request(1, 11, 1, b"\0")),
    "null that may not be": framed(request(3, 1, 1, struct.pack(">ih", 1, -1))),
    "262,144 entries": framed(request(3, 1, 1, struct.pack(">i", 300_000) + bytes(600_000))),
}


def test_a_bad_frame_closes_only_its_connection_and_the_log_says_why(broker, kafka):
    for words, content in BAD_FRAMES.items():
        with Kafka(broker.kafka) as connection:
            connection.socket.sendall(content)
            assert_closes(connection)
        assert words in broker.log
    assert kafka.produce("orders", batch(b"x"))["offset"] == 0


def test_requests_before_a_bad_one_are_still_answered(kafka):
    ticket = kafka.start_produce("orders", batch(b"x"))
    kafka.send_frame(request(0, 8, 9, b"\0"))
    assert only_partition(kafka.receive(ticket))["offset"] == 0
    assert_closes(kafka)


def test_a_reply_has_a_limit(broker, kafka):
    name = "abcdefghijkl"
    kafka.create(name, 1024)
    spellings = ("".join(c.upper() if n >> i & 1 else c for i, c in enumerate(name)) for n in range(2000))
    kafka.send("Metadata", 8, topics=[{"name": spelling} for spelling in spellings])
    assert_closes(kafka)
    assert "a reply would be over the limit of 32 MiB" in broker.log


def test_damaged_requests_never_harm_the_broker(broker, kafka, rng):
    part = {"name": "orders", "partitions": [{"partition": 1}]}
    config = {"name": "orders", "configs": [{"name": "segment.ms", "value": "5"}]}
    samples = [
        ("Produce", 8, {"topics": [{"name": "orders", "partitions": [{"partition": 1, "records": batch(b"x")}]}]}),
        *((name, version, {"topics": [part]}) for name, version in [("Fetch", 11), ("ListOffsets", 5)]),
        ("DeleteRecords", 1, {"topics": [part]}),
        ("CreateTopics", 4, {"topics": [config]}),
        *((name, 0, {"resources": [config]}) for name in ("AlterConfigs", "IncrementalAlterConfigs")),
        *((name, 1, {}) for name in APIS),
        ("ApiVersions", 3, {"software": "test"}),
    ]
    for _ in range(600):
        name, version, fields = rng.choice(samples)
        content = bytearray(kafka.encode(name, version, **fields)[0])
        for _ in range(rng.randint(1, 3)):
            content[rng.randrange(2, len(content))] = rng.choice([0, 1, 127, 128, 255, rng.randrange(256)])
        with Kafka(broker.kafka) as connection, contextlib.suppress(ConnectionClosedError, OSError):
            connection.send_frame(bytes(content[: rng.choice([None, rng.randrange(len(content))])]))
            connection.socket.shutdown(1)
            connection.receive_frame()
    assert kafka.produce("orders", batch(b"x"))["error"] == 0


def test_requests_may_arrive_in_any_pieces(kafka, rng):
    encoded = [kafka.encode("Metadata", 8, topics=[{"name": "t" * rng.randrange(1, 20_000)}]) for _ in range(30)]
    stream = b"".join(framed(content) for content, _ in encoded)
    while stream:
        size = rng.choice([1, 3, 5, 700, 9000])
        kafka.socket.sendall(stream[:size])
        stream = stream[size:]
    assert all(len(kafka.receive(ticket)["topics"]) == 1 for _, ticket in encoded)


def test_a_client_that_stalls_is_closed_and_an_idle_one_is_not(start_broker):
    broker = start_broker("--limits-stall-timeout", "500ms")
    with Kafka(broker.kafka) as idle, Kafka(broker.kafka) as stalled:
        idle.call("ApiVersions", 0)
        stalled.call("ApiVersions", 0)
        stalled.socket.sendall(struct.pack(">ih", 1000, 0))
        assert_closes(stalled)
        assert idle.call("ApiVersions", 0)["error"] == 0


def test_a_broker_without_keys_takes_any_login(kafka):
    assert kafka.log_in("$ConnectionString", "anything")["error"] == 0
    assert kafka.produce("orders", batch(b"x"))["error"] == 0


def test_a_broker_with_keys_needs_a_login_and_logs_no_secret(start_broker):
    broker = start_broker(config=LOCKED)
    with Kafka(broker.kafka) as kafka:
        assert kafka.call("ApiVersions", 0)["error"] == 0
        kafka.send("Metadata", 8)
        assert_closes(kafka)
    with Kafka(broker.kafka) as kafka:
        assert kafka.call("SaslHandshake", 1, mechanism="SCRAM-SHA-256") == {"error": 33, "mechanisms": ["PLAIN"]}
        assert_closes(kafka)
    for user, password in [
        ("$ConnectionString", connection_string("owner", SECRET + "x")),
        ("$ConnectionString", SECRET),
        ("", connection_string("owner")),
        (connection_string("owner"), "$ConnectionString"),
        ("stranger", SECRET),
    ]:
        with Kafka(broker.kafka) as kafka:
            reply = kafka.log_in(user, password)
            assert reply["error"] == 58 and SECRET not in reply["message"]
            assert_closes(kafka)
    assert "log in with SASL PLAIN" in broker.log and "single quotes" in broker.log and SECRET not in broker.log

    with Kafka(broker.kafka) as old:
        old.call("SaslHandshake", 0, mechanism="PLAIN")
        old.send_frame(f"\0owner\0{SECRET}".encode())
        assert old.receive_frame() == b""
        assert len(old.call("Metadata", 0)["topics"]) == 2


@pytest.mark.parametrize(
    ("key", "allowed"),
    [
        ("owner", "produce fetch offsets describe alter trim add create delete"),
        ("sender", "produce describe"),
        ("reader", "fetch offsets describe"),
    ],
)
def test_each_request_needs_its_right(start_broker, key, allowed):
    with Kafka(start_broker(config=LOCKED).kafka) as kafka:
        assert kafka.log_in("$ConnectionString", connection_string(key))["error"] == 0
        listed = [topic["name"] for topic in kafka.call("Metadata", 8, topics=None)["topics"]]
        assert listed == (["orders", "other"] if key == "owner" else ["orders"])
        for topic in ("orders", "other", "missing"):
            named = [{"name": topic}]
            replies = {
                "produce": kafka.produce(topic, batch(b"x")),
                "fetch": kafka.fetch(topic, 0),
                "offsets": kafka.list_offset(topic, -1),
                "describe": kafka.call("DescribeConfigs", 3, resources=named)["results"][0],
                "alter": kafka.call("AlterConfigs", 1, resources=named)["results"][0],
                "trim": only_partition(kafka.call("DeleteRecords", 1, topics=[{"name": topic, "partitions": [{}]}])),
                "add": kafka.call("CreatePartitions", 1, topics=named)["topics"][0],
                "create": kafka.create(topic),
                "delete": kafka.call("DeleteTopics", 3, names=[topic])["topics"][0],
            }
            let_in = {name for name, reply in replies.items() if reply["error"] != 29}
            assert let_in == (set(allowed.split()) if key == "owner" or topic == "orders" else set())


def test_a_withdrawn_key_gets_nothing_more(start_broker):
    broker = start_broker(config=LOCKED)
    owner = {"BRAID_CONNECTION_STRING": broker.ready["connection_string"], "BRAID_BROKER": ""}
    made = broker.run("access", "create", "brief", "--rights", "listen", "--json", env=owner).json()
    with Kafka(broker.kafka) as reader, Kafka(broker.kafka) as writer:
        assert reader.log_in("$ConnectionString", made["connection_string"])["error"] == 0
        ticket = reader.start_fetch("orders", 0, wait=600_000)
        writer.log_in("owner", SECRET)
        broker.run("access", "delete", "brief", "--yes", env=owner)
        writer.produce("orders", batch(b"x"))
        assert only_partition(reader.receive(ticket))["records"] == b""
        reader.send("Metadata", 8)
        assert_closes(reader)
    wait_until(lambda: "closing the Kafka connection" in broker.log, "the cause in the log")
