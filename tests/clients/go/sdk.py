"""azeventhubs."""

import subprocess
from pathlib import Path

LACKS = {"buffered", "last_enqueued"}
ERRORS = {}


def command():
    return [subprocess.check_output(Path(__file__).with_name("build"), text=True).strip()]
