"""azeventhubs."""

import subprocess
from pathlib import Path

LACKS = {"buffered", "last_enqueued", "quick_renewal"}
ERRORS = {
    "unknown hub, properties": "internal.RPCError: .*404",
    "unknown hub, send": "amqp:not-found",
    "unknown hub, receive": "amqp:not-found",
    "unknown partition, properties": "connlost: .*400",
    "unknown partition, send": "com.microsoft:argument-out-of-range",
    "unknown partition, receive": "com.microsoft:argument-out-of-range",
    "unknown group": "amqp:not-found",
    "wrong key": "unauthorized",
    "no right to send": "unauthorized",
    "no right to listen": "unauthorized",
    "past the end": "connlost: .*com.microsoft:argument-error",
    "too large for the link": ".*the EventData could not be added because it is too large",
    "too large for the hub": "amqp:link:message-size-exceeded",
    "owner level": "ownershiplost",
}
RETRIED = set()


def command():
    return [subprocess.check_output(Path(__file__).with_name("build"), text=True).strip()]
