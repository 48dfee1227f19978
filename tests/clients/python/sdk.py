"""azure-eventhub."""

import sys
from pathlib import Path

LACKS = set()
ERRORS = {}
RETRIED = set()


def command():
    return ["env", f"PYTHONPATH={Path(__file__).parents[2]}", sys.executable, Path(__file__).with_name("program.py")]
