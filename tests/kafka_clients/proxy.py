"""A loopback proxy that understands just enough of Kafka's protocol to lose a producer's acknowledgements."""

import collections
import contextlib
import io
import math
import socket
import socketserver
import struct
import threading

from support.kafka import Codec, parse
from support.kafka_records import HEADER
from support.kafka_schemas import APIS

PRODUCE, FLEXIBLE_FROM, REQUEST, REPLY = APIS["Produce"]

Batch = collections.namedtuple("Batch", "partition producer epoch sequence count")


def frames(connection):
    with contextlib.suppress(ConnectionError), connection.makefile("rb") as stream:
        while len(prefix := stream.read(4)) == 4:
            size = int.from_bytes(prefix)
            if len(content := stream.read(size)) == size:
                yield prefix + content


def partitions_in(codec, schema, stream):
    codec.skip_tags(stream)
    return [partition for topic in codec.decode(parse(schema), stream)["topics"] for partition in topic["partitions"]]


class Link(socketserver.BaseRequestHandler):
    """One client's connection, and the proxy's own to the broker. When either ends, so does the other."""

    def handle(self):
        self.proxy, self.produces = self.server.proxy, {}
        with contextlib.suppress(ConnectionError), socket.create_connection(self.server.target) as self.broker:
            requests = threading.Thread(target=self.relay_requests)
            requests.start()
            self.proxy.links.add(self)
            try:
                self.relay_replies()
            finally:
                self.end()
                requests.join()
                self.proxy.links.remove(self)

    def end(self):
        for connection in (self.request, self.broker):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def relay_requests(self):
        with contextlib.suppress(ConnectionError):
            for frame in frames(self.request):
                key, version, number, name_size = struct.unpack_from(">hhih", frame, 4)
                if key == PRODUCE:
                    codec = Codec(version, version >= FLEXIBLE_FROM)
                    parts = partitions_in(codec, REQUEST, io.BytesIO(frame[14 + max(name_size, 0) :]))
                    self.produces[number] = codec, {p["partition"]: HEADER.unpack_from(p["records"]) for p in parts}
                self.broker.sendall(frame)
        self.end()

    def relay_replies(self):
        losing = False
        for frame in frames(self.broker):
            if produce := self.produces.pop(int.from_bytes(frame[4:8]), None):
                codec, headers = produce
                parts = [p for p in partitions_in(codec, REPLY, io.BytesIO(frame[8:])) if p["error"] == 0]
                offsets = {Batch(p["partition"], *headers[p["partition"]][-4:]): p["offset"] for p in parts}
                losing = losing or len(self.proxy.delivered) >= self.proxy.deliveries_max
                (self.proxy.lost if losing else self.proxy.delivered).extend(offsets.items())
            if not losing:
                self.request.sendall(frame)


class Door(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, proxy, target):
        super().__init__(("127.0.0.1", 0), Link)
        self.proxy = proxy
        self.address = f"127.0.0.1:{self.server_address[1]}"
        host, port = target.rsplit(":", 1)
        self.target = host, int(port)
        threading.Thread(target=self.serve_forever, args=[0.05]).start()


class LossyProxy:
    """It has a door for each node. `delivered` and `lost` list the acknowledged batches, each with its offset."""

    def __init__(self, targets):
        self.links = set()
        self.delivered, self.lost = [], []
        self.deliveries_max = math.inf
        self.doors = [Door(self, target) for target in targets]

    def lose_after(self, batches):
        """Once so many more are acknowledged, a producer's connection gets no replies for the rest of its life."""
        self.deliveries_max = len(self.delivered) + batches

    def close(self):
        for door in self.doors:
            door.shutdown()
            door.server_close()
