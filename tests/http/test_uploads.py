"""Bodies that arrive slowly or never, and clients that close their sending side."""

import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from cli.helpers import stored
from support.api import basic
from support.waiting import TIMEOUT

SECRET = "a-secret-of-some-length"
# No stall timeout comes to a test's rescue.
CONFIG = "hubs: [{name: events}]\nlimits: {stall_timeout: 1h}\n"
RAW = "/hubs/events/events?raw=true"
CHUNKED = {"Transfer-Encoding": "chunked"}


def head(method, path, headers):
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"{method} /api/v1{path} HTTP/1.1\r\nHost: localhost\r\n{lines}\r\n".encode()


@pytest.fixture
def begin():
    """Sends some bytes on a new connection, and leaves it open."""
    with contextlib.ExitStack() as connections:

        def send(broker, data):
            connection = connections.enter_context(socket.create_connection(broker.http.split(":"), timeout=TIMEOUT))
            connection.sendall(data)
            return connection

        yield send


def replies_after_half_close(connection):
    connection.shutdown(socket.SHUT_WR)
    with connection.makefile("rb") as replies:
        return replies.read()


@pytest.mark.parametrize("framing", [CHUNKED, {"Content-Length": 2**24}], ids=["chunked", "length"])
@pytest.mark.parametrize("arrived", [0, 70_000])
def test_stalled_uploads_leave_memory_for_other_producers(start_broker, begin, framing, arrived):
    broker = start_broker(config=CONFIG)
    for _ in range(20):
        connection = begin(broker, head("POST", RAW, framing | {"Expect": "100-continue"}))
        assert connection.recv(100).startswith(b"HTTP/1.1 100 ")
        connection.sendall((b"ffffff\r\n" if framing == CHUNKED else b"") + b"x" * arrived)
    broker.api.post(RAW, b"x" * (60_000 if arrived else 1_000_000))
    assert replies_after_half_close(begin(broker, head("POST", RAW, CHUNKED) + b"1\r\nx\r\n0\r\n\r\n")).startswith(
        b"HTTP/1.1 200 "
    )
    broker.run("send", "events", input="x" * 1_000_000)
    assert stored(broker) == 3


def test_large_uploads_take_turns_with_a_small_budget(start_broker, rng):
    limits = "limits: {event_bytes_max: 512KiB, batch_bytes_max: 1MiB, frame_bytes_max: 2MiB, request_memory: 2MiB}"
    broker = start_broker(config=limits + "\nhubs: [{name: events}]")
    sent = [rng.randbytes(rng.randrange(30_000, 200_000)).hex() for _ in range(24)]
    with ThreadPoolExecutor(12) as pool:
        places = list(pool.map(lambda body: broker.api.post(RAW, body.encode())["events"][0], sent))
    for body, place in zip(sent, places, strict=True):
        page = broker.api.get(
            "/hubs/events/events", partition=place["partition"], limit=1, **{"from": place["sequence"]}
        )
        assert page["events"][0]["body"] == body


@pytest.mark.parametrize("path", [RAW, "/hubs", "/hubs/events/posts", "/access-keys"])
def test_a_body_is_not_awaited_without_the_right(start_broker, begin, path):
    keys = f"[{{name: admin, rights: manage, secret: {SECRET}}}, {{name: reader, rights: listen, secret: {SECRET}}}]"
    broker = start_broker(config=f"{CONFIG}access_keys: {keys}")
    assert begin(broker, head("POST", path, CHUNKED | basic("reader", SECRET))).recv(100).startswith(b"HTTP/1.1 403 ")


def test_a_client_that_half_closes_gets_the_replies_that_are_due(start_broker, begin):
    broker = start_broker(config=CONFIG)
    send = head("POST", RAW, {"Content-Length": 1_000_000}) + b"x" * 1_000_000
    assert replies_after_half_close(begin(broker, send * 2 + send[:200])).count(b"HTTP/1.1 200 ") == 2
    assert stored(broker) == 2
    for headers in ({}, {"Connection": "close"}):
        page = replies_after_half_close(begin(broker, head("GET", "/hubs/events/events", headers)))
        assert (page.count(b"x" * 1_000_000), page[-2:]) == (2, b"}\n")
    for path in ("/events?from=latest&wait_ms=60000", "/tail"):
        assert b"closed its side" in replies_after_half_close(begin(broker, head("GET", f"/hubs/events{path}", {})))
    assert replies_after_half_close(begin(broker, b"")) == b""
