import os
import subprocess
import sys

from support.commands import BINARY, ROOT

ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT / "scripts"), "BRAID_BINARY": str(BINARY)}


def soak(*arguments):
    """What scripts/soak runs, once it has installed and built."""
    command = [sys.executable, "-m", "fault_harness", *map(str, arguments)]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=1800)
