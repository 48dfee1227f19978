"""@azure/event-hubs."""

from pathlib import Path

LACKS = set()
ERRORS = {}
RETRIED = set()


def command():
    return ["node", Path(__file__).with_name("program.js")]
