"""What the tests of the routes that carry events share."""

import contextlib
import http.client
import json
from urllib.parse import urlencode

import pytest

from support.waiting import TIMEOUT


@pytest.fixture
def make_hub(broker):
    """make_hub(partition_count=1, table=True) makes the hub `events`, and gives the API."""

    def make(name="events", **settings):
        broker.api.post("/hubs", {"name": name, **settings}, status=201)
        return broker.api

    return make


class Tail:
    """A live tail that has had its first message."""

    def __init__(self, connection):
        self.response = connection.getresponse()
        assert (self.response.status, self.response.headers["Content-Type"]) == (200, "text/event-stream")
        name, first = self.next()
        assert (name, first["events"]) == ("events", [])

    def next(self):
        """The next message's name and data. A comment has neither."""
        fields = {}
        while (line := self.response.readline().decode()) != "\n":
            assert line, "the stream ended"
            name, _, value = line.rstrip("\n").partition(": ")
            fields[name] = value
        self.last_id = fields.get("id")
        return fields.get("event"), json.loads(fields.get("data", "null"))

    def until(self, wanted):
        """The data of the next message of that name."""
        while (message := self.next())[0] != wanted:
            pass
        return message[1]

    def events(self, count):
        events = []
        while len(events) < count:
            name, data = self.next()
            assert name in ("events", None), data
            events += data["events"] if name else []
        return events


@pytest.fixture
def start_get(broker):
    """Sends a GET under the hub `events`, and gives its connection without waiting for the reply."""
    with contextlib.ExitStack() as connections:

        def start(path, headers=None, **parameters):
            connection = http.client.HTTPConnection(broker.http, timeout=TIMEOUT)
            connections.callback(connection.close)
            connection.request("GET", f"/api/v1/hubs/events{path}?{urlencode(parameters)}", headers=headers or {})
            return connection

        yield start


@pytest.fixture
def open_tail(start_get):
    return lambda **parameters: Tail(start_get("/tail", **parameters))
