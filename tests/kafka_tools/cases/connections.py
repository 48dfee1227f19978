"""Frames, versions and logging in."""

import struct

from kafka_tools.apache_kafka import PASSWORD, USER
from kafka_tools.comparison import or_closed
from support.kafka import request
from support.kafka_records import batch
from support.kafka_schemas import APIS

TOKEN = f"\0{USER}\0{PASSWORD}"
API_VERSIONS = APIS["ApiVersions"][0]
REQUEST_BYTES_MAX = 16 * 2**20


def framed(content):
    return struct.pack(">i", len(content)) + content


def answer_to(stage, data):
    def act(kafka):
        kafka.socket.sendall(data)
        return {"correlation": kafka.receive_frame()[:4]}

    return stage.alone(act)


def still_open(kafka):
    return or_closed(lambda: kafka.call("Metadata", 8)["topics"])


def api_versions(stage):
    def own_range(reply):
        return reply | {"apis": [api for api in reply["apis"] if api["key"] == API_VERSIONS]}

    for version in range(5):
        reply = stage.kafka.call("ApiVersions", version, software="test", software_version="1.0")
        yield f"version {version}", own_range(reply)
    stage.kafka.send_frame(request(API_VERSIONS, 99, 7, b"\0\1\1\0"))
    fields = ("correlation", "error", "count", "key", "lowest", "highest")
    refusal = struct.unpack(">ihihhh", stage.kafka.receive_frame())
    yield "a version from the future", dict(zip(fields, refusal, strict=True))
    yield "after a version from the future", still_open(stage.kafka)
    reply = stage.kafka.call("ApiVersions", 3, software="not a name!", software_version="")
    yield "a client's name with spaces", reply["error"]


def frames(stage):
    metadata = request(3, 1, 7, struct.pack(">i", 0))
    for case, data in {
        "a good frame": framed(metadata),
        "no client id": framed(struct.pack(">hhihi", 3, 1, 7, -1, 0)),
        "bytes after the request": framed(metadata + b"more"),
        "an empty frame": framed(b"") + framed(metadata),
        "a negative size": struct.pack(">i", -5) + metadata,
        "a size over the limit": struct.pack(">i", REQUEST_BYTES_MAX + 1) + metadata,
        "HTTP": b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n",
        "half a header": framed(metadata[:6]),
        "no body": framed(metadata[:-4]),
        "a client id past the end": framed(struct.pack(">hhih", 3, 1, 7, 500)),
        "an array's count that lies": framed(request(3, 1, 7, struct.pack(">i", 2**31 - 1))),
        "a string's length that lies": framed(request(3, 1, 7, struct.pack(">ih", 1, 500) + b"abc")),
        "a null where a name must be": framed(request(3, 1, 7, struct.pack(">ih", 1, -1))),
        "an unknown API": framed(request(9999, 0, 7, b"")),
        "a negative API": framed(request(-1, 0, 7, b"")),
        "an unknown version": framed(request(3, 99, 7, b"\0\1\0\0\0")),
        "a negative version": framed(request(3, -1, 7, struct.pack(">i", 0))),
    }.items():
        yield case, answer_to(stage, data)
    yield "another connection", still_open(stage.kafka)


def versions_not_served(stage):
    topic = stage.topic()
    for version in range(3):
        yield f"Produce {version}", stage.alone(lambda kafka, v=version: kafka.produce(topic, batch(b"a"), version=v))
    for api, version in [("Fetch", 3), ("ListOffsets", 0), ("CreateTopics", 1), ("DeleteTopics", 0)]:
        yield f"{api} {version}", stage.call_alone(api, version)
    yield "Metadata 9", stage.call_alone("Metadata", 9)
    yield "DescribeCluster", answer_to(stage, framed(request(60, 0, 7, b"\0\0\0")))
    yield "nothing was stored", stage.kafka.list_offset(topic, -1)


def needless_login(stage):
    kafka = stage.connect()
    yield "a handshake", kafka.call("SaslHandshake", 1, mechanism="PLAIN")
    yield "a token", kafka.call("SaslAuthenticate", 1, token=TOKEN)
    yield "afterwards", still_open(kafka)


def logins(stage):
    for version in (0, 1):
        kafka = stage.connect()
        yield f"versions before login {version}", kafka.call("ApiVersions", 2)["error"]
        yield f"handshake before login {version}", kafka.call("SaslHandshake", 1, mechanism="PLAIN")
        yield f"login {version}", kafka.call("SaslAuthenticate", version, token=TOKEN)
        yield f"after login {version}", still_open(kafka)
    yield "a second token", or_closed(lambda: kafka.call("SaslAuthenticate", 1, token=TOKEN))

    for case, token in {
        "an identity equal to the user": USER + TOKEN,
        "another identity": "other" + TOKEN,
        "a wrong password": TOKEN + "x",
        "an unknown user": f"\0nobody\0{PASSWORD}",
        "no password": f"\0{USER}\0",
        "a token of one part": "token",
        "a token of four parts": TOKEN + "\0more",
    }.items():
        kafka = stage.connect()
        kafka.call("SaslHandshake", 1, mechanism="PLAIN")
        yield case, kafka.call("SaslAuthenticate", 1, token=token)
        yield f"after {case}", still_open(kafka)

    for case, token in {"a bare token": TOKEN, "a wrong bare token": TOKEN + "x"}.items():
        kafka = stage.connect()
        yield f"handshake before {case}", kafka.call("SaslHandshake", 0, mechanism="PLAIN")
        kafka.send_frame(token.encode())
        yield case, or_closed(kafka.receive_frame)
        yield f"after {case}", still_open(kafka)

    kafka = stage.connect()
    yield "an unknown mechanism", kafka.call("SaslHandshake", 1, mechanism="SCRAM-SHA-256")
    yield "after an unknown mechanism", still_open(kafka)
    yield "a request with no login", stage.call_alone("Metadata", 8)
    yield "a token with no handshake", stage.call_alone("SaslAuthenticate", 1, token=TOKEN)
    yield "a large frame with no login", answer_to(stage, struct.pack(">i", 2**20) + bytes(100))
    kafka = stage.connect()
    kafka.call("SaslHandshake", 1, mechanism="PLAIN")
    yield "a request in place of the token", or_closed(lambda: kafka.call("Metadata", 8))


SCRIPTS = [api_versions, frames, versions_not_served, needless_login]
