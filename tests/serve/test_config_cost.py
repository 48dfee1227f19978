"""What it costs to refuse a configuration file."""

import os
import subprocess

import pytest

from support.commands import BINARY

MIB = 2**20


def refuse(directory, text):
    """Returns the message, and the most memory that the process held."""
    config = directory / "braid.yaml"
    config.write_text(text)
    command = [BINARY, "serve", "--config", config, "--data", directory / "data", "--free-ports"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        message = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) > 0
    return message, usage.ru_maxrss * 1024


@pytest.mark.parametrize("unit", ["[", "{", "[\n", "{a: [", "[[],", "- "])
def test_deep_nesting_is_refused_without_much_memory(tmp_path, unit):
    _, small = refuse(tmp_path, unit * 20)
    message, large = refuse(tmp_path, unit * (2_000_000 // len(unit)))
    assert "nesting is limited to 16" in message
    assert large < small + 32 * MIB
