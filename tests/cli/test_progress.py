"""What changes on a terminal."""

import os
import pty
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


def test_a_file_shows_how_much_of_it_is_done(broker, terminal, tmp_path):
    create(broker)
    (tmp_path / "big.txt").write_text(("x" * 999 + "\n") * 100_000)
    sender = broker.spawn("send", "events", "big.txt", stderr=terminal.device, env={"TERM": "xterm"})
    descriptors = f"/proc/{sender.pid}/fd"
    wait_until(lambda: any(os.path.realpath(e).endswith("big.txt") for e in os.scandir(descriptors)), "the file")
    broker.pause()
    wait_until(lambda: b"Sending [" in terminal.shown() and b"% " in terminal.shown(), "the bar")
    broker.resume()
    assert sender.wait() == 0


def test_raw_bodies_are_made_safe_on_a_terminal(broker, terminal):
    create(broker)
    broker.run("send", "events", input="\x1b[2J\n")
    assert broker.spawn("read", "events", "--raw", stdout=terminal.device).wait() == 0
    assert terminal.all_shown() == b"\\x1b[2J\r\n"
