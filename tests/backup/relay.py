"""Stands between `braid backup` and its broker, so that a test decides what happens in the middle of a copy."""

import contextlib
import itertools
import json
import socket
import struct
import threading

from support.waiting import TIMEOUT
from support.wire import frame


def take_frame(stream):
    size, kind, status, request_id = struct.unpack(">IHHI", stream.read(12))
    return kind, status, request_id, stream.read(size)


class Relay:
    """Holds back the request for part `hold` until finish(). `change` may alter each part on its way."""

    def __init__(self, broker, directory, hold=0, change=None):
        self.hold, self.change = hold, change
        self.holding, self.resumed = threading.Event(), threading.Event()
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(TIMEOUT)
            address = f"127.0.0.1:{listener.getsockname()[1]}"
            self.command = broker.spawn("backup", directory, "--json", "--broker", address)
            client, _ = listener.accept()
        host, port = broker.address.rsplit(":", 1)
        upstream = socket.create_connection((host, int(port)), timeout=TIMEOUT)
        threading.Thread(target=self._relay, args=(client, upstream), daemon=True).start()
        assert self.holding.wait(TIMEOUT), self.command.stderr

    def finish(self):
        """The command's exit status."""
        self.resumed.set()
        return self.command.wait()

    def _relay(self, client, upstream):
        ended = contextlib.suppress(OSError, struct.error)
        with client, upstream, client.makefile("rb") as requests, upstream.makefile("rb") as replies, ended:
            for part in itertools.count(-2):  # After the hello and backup.begin.
                kind, _, request_id, body = take_frame(requests)
                if part == self.hold:
                    self.holding.set()
                    self.resumed.wait(TIMEOUT)
                upstream.sendall(frame(kind, request_id, body))
                kind, status, request_id, body = take_frame(replies)
                if self.change and part >= 0:
                    self.change(reply := json.loads(body))
                    body = json.dumps(reply).encode()
                client.sendall(struct.pack(">IHHI", len(body), kind, status, request_id) + body)
