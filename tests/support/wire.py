"""A native client written from docs/reference/protocol.md alone, so that it also tests that page."""

import itertools
import json
import struct

from common.network import connect
from support import kafka_records
from support.waiting import TIMEOUT

HELLO, CONTROL, PRODUCE, FETCH, QUERY = 1, 2, 3, 4, 5


class WireError(Exception):
    def __init__(self, error):
        super().__init__(f"{error['name']}: {error['message']}")
        self.error = error


def batch(*bodies, key=None, producer=(-1, -1, -1), gzipped=False, properties=None):
    records = (kafka_records.Record(body, key, tuple((properties or {}).items()), time=0) for body in bodies)
    return kafka_records.batch(*records, producer=producer, attributes=kafka_records.GZIP if gzipped else 0)


class Cursor:
    def __init__(self, data):
        self.data, self.at = data, 0

    def more(self):
        return self.at < len(self.data)

    def take(self, size):
        self.at += size
        return self.data[self.at - size : self.at]

    def unpack(self, layout):
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def varint(self):
        bits = 0
        for shift in itertools.count(0, 7):
            (byte,) = self.take(1)
            bits |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        return bits >> 1 ^ -(bits & 1)

    def sized(self):
        size = self.varint()
        return None if size < 0 else self.take(size)


def events_in(stored):
    """(sequence, key, body) for each event of some uncompressed stored batches."""
    batches = Cursor(stored)
    while batches.more():
        magic, first, size = batches.unpack(">4s16xqi")
        assert magic == b"BR\1\0"
        records = Cursor(batches.take(size)[49:])
        while records.more():
            record = Cursor(records.sized()[1:])
            record.varint()
            yield first + record.varint(), record.sized(), record.sized()


def frame(kind, request_id, body):
    return struct.pack(">IHHI", len(body), kind, 0, request_id) + body


def produce_body(hub_id, *entries):
    """Each entry is (partition, batch), or (partition, batch, flags)."""
    parts = (struct.pack(">IBI", partition, sum(flags), len(data)) + data for partition, data, *flags in entries)
    return struct.pack(">QH", hub_id, len(entries)) + b"".join(parts)


def fetch_body(hub_id, positions, wait_ms=0, bytes_max=1 << 20):
    entries = b"".join(struct.pack(">Iq", *position) for position in positions.items())
    return struct.pack(">QIIH", hub_id, wait_ms, bytes_max, len(positions)) + entries


def query_body(hub_id, *keys):
    queries = (struct.pack(">HI", 0, len(key)) + key + struct.pack(">II", 1000, 0) for key in keys)
    return struct.pack(">QIIH", hub_id, int(TIMEOUT * 1000), 1 << 20, len(keys)) + b"".join(queries)


def page_events(reply):
    """(sequence, body, properties) for each event of a reply's one page, which must be the last."""
    page, events = Cursor(reply), []
    count, status, _, _, _, partitions = page.unpack(">HHIIIH")
    page.take(4 * partitions)
    assert (count, status, *page.unpack(">I")) == (1, 0, 0)
    while page.more():
        _, sequence, _ = page.unpack(">Iqq")
        record = Cursor(page.sized()[1:])
        _ = record.varint(), record.varint(), record.sized()
        events.append((sequence, record.sized(), {record.sized(): record.sized() for _ in range(record.varint())}))
    return events


def receipts(reply):
    """For each batch, (first sequence, enqueue time, charge) or its error."""
    cursor = Cursor(reply)
    return [
        json.loads(cursor.take(*cursor.unpack(">I"))) if cursor.unpack(">H")[0] else cursor.unpack(">qqI")
        for _ in range(*cursor.unpack(">H"))
    ]


def produced(reply):
    """For each batch, its first sequence or its error."""
    return [each if isinstance(each, dict) else each[0] for each in receipts(reply)]


def fetched(reply):
    """By partition, its events or its error."""
    cursor, result = Cursor(reply), {}
    for _ in range(*cursor.unpack(">H")):
        partition, _, status, size = cursor.unpack(">IqHI")
        result[partition] = json.loads(cursor.take(size)) if status else list(events_in(cursor.take(size)))
        cursor.unpack(">I")
    return result


class Wire:
    def __init__(self, address, hello=True, credentials=None):
        self.socket = connect(address, TIMEOUT)
        self.input = self.socket.makefile("rb")
        self.ids = itertools.count(1)
        self.early = {}
        if hello:
            try:
                self.hello = json.loads(
                    self.request(HELLO, json.dumps({"version": 1, "credentials": credentials}).encode())
                )
            except BaseException:
                self.close()
                raise

    def close(self):
        self.input.close()
        self.socket.close()

    def send(self, kind, body):
        request_id = next(self.ids)
        self.socket.sendall(frame(kind, request_id, body))
        return request_id

    def reply(self, request_id):
        """Raises the request's error, or the one that closed the connection."""
        while request_id not in self.early and 0 not in self.early:
            size, _, status, answered = struct.unpack(">IHHI", self.input.read(12))
            self.early[answered] = status, self.input.read(size)
        status, body = self.early.pop(request_id if request_id in self.early else 0)
        if status:
            raise WireError(json.loads(body))
        return body

    def request(self, kind, body):
        return self.reply(self.send(kind, body))

    def start_call(self, call, /, **arguments):
        return self.send(CONTROL, json.dumps({"call": call, "arguments": arguments}).encode())

    def call(self, call, /, **arguments):
        return json.loads(self.reply(self.start_call(call, **arguments)))

    def produce(self, hub_id, *entries):
        return produced(self.request(PRODUCE, produce_body(hub_id, *entries)))

    def fetch(self, hub_id, positions, **options):
        return fetched(self.request(FETCH, fetch_body(hub_id, positions, **options)))

    def query(self, hub_id, key):
        return page_events(self.request(QUERY, query_body(hub_id, key)))

    def wait_for_close(self):
        """Returns how many more bytes came."""
        try:
            return len(self.input.read())
        except ConnectionResetError:
            return 0
