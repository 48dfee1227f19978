"""What changes on a terminal."""

import os
import pty
import re
import select
import subprocess

import pytest

from cli.helpers import create, feed
from support.waiting import wait_until

ERASE = b"\r\x1b[K"


class Terminal:
    def __init__(self):
        self.reader, self.device = pty.openpty()
        self._shown = b""

    def shown(self):
        while select.select([self.reader], [], [], 0)[0]:
            self._shown += os.read(self.reader, 65536)
        return self._shown

    def all_shown(self):
        """For when the command has ended."""
        os.write(self.device, b"<end>")
        wait_until(lambda: self.shown().endswith(b"<end>"), "the terminal to drain")
        return self._shown.removesuffix(b"<end>")


@pytest.fixture
def terminal():
    terminal = Terminal()
    yield terminal
    os.close(terminal.reader)
    os.close(terminal.device)


def test_long_work_shows_progress_only_on_a_terminal_and_erases_it(broker, terminal):
    create(broker)
    plain = broker.spawn("send", "events", stdin=subprocess.PIPE)
    sender = broker.spawn("send", "events", stdin=subprocess.PIPE, stderr=terminal.device, env={"TERM": "xterm"})
    for process in (plain, sender):
        feed(process, "a\nb\n")
    wait_until(lambda: terminal.shown().count(b"Sending 2 events") > 3, "the bar")
    for process in (plain, sender):
        process.popen.stdin.close()
        assert process.wait() == 0
    assert terminal.all_shown().endswith(ERASE)
    assert plain.stderr == ""
    assert sender.stdout == "Sent 2 events to hub 'events'.\n"


def test_a_file_shows_how_much_of_it_is_done_and_can_be_interrupted(broker, terminal, tmp_path):
    create(broker)
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(1 << 40)  # One line that takes no space, and minutes to pass over.
    sender = broker.spawn("send", "events", "sparse", "--from-line", 2, stderr=terminal.device, env={"TERM": "xterm"})
    wait_until(lambda: re.search(rb"Sending \[[#.]+\] +\d+% ", terminal.shown()), "the bar")
    assert sender.stop() == 1
    assert ERASE + b"braid: stopped at line 2 " in terminal.all_shown()


def test_raw_bodies_are_made_safe_on_a_terminal(broker, terminal):
    create(broker)
    broker.run("send", "events", input="\x1b[2J\n")
    assert broker.spawn("read", "events", "--raw", stdout=terminal.device).wait() == 0
    assert terminal.all_shown() == b"\\x1b[2J\r\n"
