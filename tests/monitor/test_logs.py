"""The broker's log, as text and as JSON."""

import re

import pytest

from support.commands import json_lines
from support.waiting import wait_until
from support.wire import batch

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"


def messages(log, as_json):
    """(level, message) for each line, which must be a whole entry."""
    if not as_json:
        return [re.fullmatch(TIME + r" (\w+) (.*)", line).groups() for line in log.splitlines()]
    entries = json_lines(log)
    assert all(list(entry) == ["time", "level", "message"] and re.fullmatch(TIME, entry["time"]) for entry in entries)
    return [(entry["level"], entry["message"]) for entry in entries]


@pytest.mark.parametrize("as_json", [False, True])
def test_a_message_is_one_line_whatever_a_key_holds(start_broker, connect, as_json):
    broker = start_broker("--log-json" if as_json else "--json")
    wire = connect(broker)
    hub = wire.call("hub.create", name="h", key_bytes_max=10_000)["id"]
    wire.produce(hub, (0, batch(b"x" * 9000, key=b'a"}\n\x1b[2J\xff\\ %v {} \xf0\x9f\xa7\xb5')))
    wait_until(lambda: "holds" in broker.log, "the warning of a large key")
    broker.stop()
    logged = messages(broker.log, as_json)
    assert (logged[-1], "\x1b" in broker.log) == (("info", "stopped"), False)
    (warning,) = [message for level, message in logged if level == "warning" and "holds" in message]
    assert warning.startswith(r"""key 'a"}\n\x1b[2J\xff\ %v {} 🧵' of hub 'h'""")


@pytest.mark.parametrize("level", ["info", "off"])
def test_a_failure_to_start_is_json_too(broker, level):
    result = broker.run("serve", "--data", broker.data, "--free-ports", "--log-json", "--log-level", level, status=1)
    level, message = messages(result.stderr, as_json=True)[-1]
    assert level == "error"
    assert str(broker.data) in message
