"""The HTTP listener, over real sockets. tests/http covers its routes."""

import contextlib
import json
import select
import socket

import pytest

from support.waiting import TIMEOUT, wait_until

GET = b"GET /health HTTP/1.1\r\nHost: localhost\r\n"
POST = b"POST /api/v1/hubs HTTP/1.1\r\nHost: localhost\r\n"


def connect(broker):
    return socket.create_connection(broker.http.split(":"), timeout=TIMEOUT)


def exchange(broker, request):
    """All that the broker sends until it closes the connection."""
    with connect(broker) as connection, connection.makefile("rb") as replies:
        connection.sendall(request)
        return replies.read()


def test_health_answers_get_and_head(broker):
    got, head = broker.request("GET", "/health"), broker.request("HEAD", "/health")
    assert (got.status, json.loads(got.body)) == (200, {"status": "ok", "live": True, "ready": True})
    assert got.headers["Content-Type"] == "application/json"
    assert (head.status, head.headers["Content-Length"]) == (200, str(len(got.body)))
    assert [broker.request("GET", f"/health/{each}").status for each in ("live", "ready")] == [200, 200]
    assert broker.request("GET", "/other").status == 404
    assert broker.request("DELETE", "/health").status == 405


def test_requests_share_a_connection_and_head_has_no_body(broker):
    replies = exchange(broker, GET + b"\r\n" + GET.replace(b"GET", b"HEAD") + b"\r\n" + b"GET /health HTTP/1.0\r\n\r\n")
    assert replies.count(b" 200 OK\r\n") == 3
    assert replies.count(b'{"status":"ok",') == 2


def test_a_web_page_cannot_drive_the_broker(start_broker):
    broker = start_broker("--http-advertise", "localhost")
    assert broker.request("GET", "/health", {"Host": "site.example"}).status == 403
    assert broker.request("GET", "/health", {"Origin": "http://site.example"}).status == 403
    assert broker.request("GET", "/health", {"Origin": f"http://{broker.http}"}).status == 200


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        pytest.param(b"\x00\x01\x02 not HTTP\r\n\r\n", 400, id="not HTTP"),
        pytest.param(b"GET /health HTTP/1.1\r\nConnection: close\r\n\r\n", 400, id="no host"),
        pytest.param(GET + b"Cookie: " + b"x" * 30_000 + b"\r\nConnection: close\r\n\r\n", 200, id="large header"),
        pytest.param(GET + b"Cookie: " + b"x" * 40_000 + b"\r\n\r\n", 431, id="too large a header"),
        pytest.param(GET + b"A: b\r\n" * 10_000 + b"\r\n", 431, id="too many headers"),
        pytest.param(POST + b"Transfer-Encoding: gzip\r\n\r\n", 400, id="unknown encoding"),
        pytest.param(POST + b"Content-Length: 1000000000\r\n\r\n", 413, id="too large a body"),
        pytest.param(
            POST + b"Transfer-Encoding: chunked\r\n\r\n" + (b"1000\r\n" + b"x" * 4096 + b"\r\n") * 1025,
            413,
            id="too many chunks",
        ),
        pytest.param(POST + b"Content-Length: 60000\r\nConnection: close\r\n\r\n" + b"x" * 60_000, 400, id="body"),
    ],
)
def test_requests_are_bounded(broker, request_bytes, status):
    assert exchange(broker, request_bytes).startswith(f"HTTP/1.1 {status} ".encode())
    assert broker.request("GET", "/health").status == 200


def test_idle_and_trickling_connections_are_closed(start_broker):
    broker = start_broker("--limits-stall-timeout", "300ms")
    assert exchange(broker, b"") == b""
    assert exchange(broker, GET + b"\r\n").startswith(b"HTTP/1.1 200 ")

    def is_closed_after_one_more_byte():
        with contextlib.suppress(ConnectionError):
            connection.sendall(b"x")
            return select.select([connection], [], [], 0)[0] and connection.recv(1) == b""
        return True

    with connect(broker) as connection:
        connection.sendall(GET + b"Slow: ")
        wait_until(is_closed_after_one_more_byte, "the broker to close the connection")


def test_health_is_503_with_the_reason_once_the_disk_has_failed(start_broker):
    # Past this size, writes to any file fail.
    config = "storage: {journal_bytes: 128KiB}\nhubs: [{name: h, partitions: 1}]"
    broker = start_broker(config=config, wrapper=["prlimit", "--fsize=20000000"])
    broker.run("send", "h", "--broker-timeout", "2s", input=("x" * 999 + "\n") * 30_000, status=1)
    health = broker.request("GET", "/health")
    assert health.status == 503
    state = json.loads(health.body)
    assert (state["status"], state["live"], state["ready"]) == ("storage_failed", True, False)
    assert "File too large" in state["message"]
    assert [broker.request("GET", f"/health/{each}").status for each in ("live", "ready")] == [200, 503]
    warning = broker.api.get("/node")["warnings"][0]
    assert (warning["kind"], warning["severity"]) == ("writes_stopped", "critical")
    # It is not known whether these are stored, so only a send that is safe to repeat may get a status that invites it.
    assert broker.api.post("/hubs/h/events", {"body": "x"}, status=409)["events"][0]["stored"] is None
    broker.api.post("/hubs/h/events", {"body": "x"}, headers={"Idempotency-Key": "k"}, status=503)
    broker.kill()
