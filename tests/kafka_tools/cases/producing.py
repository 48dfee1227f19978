"""Produce, with good and bad batches, and idempotent producers."""

import gzip
import struct
import time

from kafka_tools.comparison import or_closed, settled
from support.kafka import varint
from support.kafka_records import GZIP, HEADER, TIME, ZSTD, Record, batch, signed, sized

SNAPPY, LZ4 = 2, 3
APPEND_TIME, TRANSACTIONAL, CONTROL = 8, 16, 32
MIB = 2**20
LATEST = -1


def payload_of(*records):
    return batch(*records)[HEADER.size :]


def in_codecs(*records):
    """A short batch in each codec and framing. All but gzip are written by hand, as one literal block."""
    plain = payload_of(*records)
    assert len(plain) <= 60
    snappy = varint(len(plain)) + bytes([len(plain) - 1 << 2]) + plain
    payloads = {
        "gzip": (GZIP, gzip.compress(plain)),
        "snappy": (SNAPPY, snappy),
        "framed snappy": (SNAPPY, b"\x82SNAPPY\0" + struct.pack(">iii", 1, 1, len(snappy)) + snappy),
        "lz4": (LZ4, bytes.fromhex("04224d18604082") + struct.pack("<I", len(plain) | 2**31) + plain + bytes(4)),
        "zstd": (
            ZSTD,
            b"\x28\xb5\x2f\xfd\x20" + bytes([len(plain)]) + (len(plain) * 8 + 1).to_bytes(3, "little") + plain,
        ),
    }
    return {name: batch(*records, attributes=codec, payload=data) for name, (codec, data) in payloads.items()}


def patched(content, place, data):
    return content[:place] + data + content[place + len(data) :]


def record_at(delta):
    return sized(b"\0" + signed(0) + signed(delta) + sized(None) + sized(b"a") + signed(0))


def produce(stage):
    kafka, topic = stage.kafka, stage.topic(2)
    for version in range(3, 9):
        yield f"version {version}", kafka.receive(kafka.start_produce(topic, batch(b"a", b"b"), version=version))
        yield f"an unknown topic in version {version}", kafka.produce(stage.name(), batch(b"a"), version=version)
    yield "an unknown partition", kafka.produce(topic, batch(b"a"), partition=2)
    yield "a negative partition", kafka.produce(topic, batch(b"a"), partition=-1)
    yield "a bad name", kafka.produce("a/b", batch(b"a"))
    yield "acks=1", kafka.produce(topic, batch(b"a"), acks=1)
    yield "acks=2", kafka.produce(topic, batch(b"a"), acks=2)
    kafka.start_produce(topic, batch(b"a"), acks=0)
    yield "after acks=0", kafka.produce(topic, batch(b"a"))
    failing = stage.connect()
    failing.start_produce(stage.name(), batch(b"a"), acks=0)
    yield "a failure with acks=0", or_closed(failing.receive_frame)
    tickets = [kafka.start_produce(topic, batch(b"a")) for _ in range(5)]
    yield "five at once", [kafka.receive(ticket) for ticket in tickets]
    parts = [{"partition": 0, "records": batch(b"a", count=2)}, {"partition": 1, "records": batch(b"a")}]
    topics = [{"name": topic, "partitions": parts}, {"name": stage.name(), "partitions": parts[1:]}]
    yield "good and bad together", kafka.call("Produce", 8, topics=topics)
    yield "no topics", kafka.call("Produce", 8)
    yield "zstd in version 6", kafka.produce(topic, in_codecs(b"a")["zstd"], version=6)
    compacted = stage.topic(configs={"cleanup.policy": "compact"})
    yield "a tombstone", kafka.produce(compacted, batch(Record(None, b"k")))
    yield "an empty key to compact", kafka.produce(compacted, batch(Record(b"a", b"")))
    yield "no key to compact", kafka.produce(compacted, batch(Record(b"a", b"k"), Record(b"b")))


def each_alone(stage, batches, configs=None):
    """Gives the answer to each batch, with what the log then holds."""
    topic = stage.topic(len(batches), configs)
    stage.settle()
    for partition, (case, content) in enumerate(batches.items()):
        reply = stage.alone(lambda kafka, c=content, p=partition: kafka.produce(topic, c, partition=p))
        yield case, {"reply": reply, "stored": stage.kafka.list_offset(topic, LATEST, partition)["offset"]}


def batches_read_back(stage):
    batches = in_codecs(Record(b"a", b"k"), Record(b"b", time=TIME + 5)) | {
        "nulls": batch(Record(None), Record(b"", b"")),
        "headers": batch(Record(b"a", headers=((b"h", b"1"), (b"h", None), (b"", b"\xff")))),
        "a binary key": batch(Record(b"a", b"\0\xff")),
        "no time": batch(Record(b"a", time=-1)),
        "times that go back": batch(Record(b"a", time=TIME + 9), Record(b"b")),
        "no latest time": batch(b"a", latest=-1),
        "a latest time that lies": batch(b"a", latest=TIME + 9),
        "a leader's epoch": patched(batch(b"a"), 12, struct.pack(">i", 9)),
    }
    topic = stage.topic(len(batches))
    stage.settle()
    for partition, (case, content) in enumerate(batches.items()):
        reply = stage.kafka.produce(topic, content, partition=partition)
        yield case, {"reply": reply, "read": stage.kafka.fetch(topic, 0, partition=partition)}
    topic = stage.topic(configs={"compression.type": "gzip"})
    stage.kafka.produce(topic, batch(b"a"))
    yield "a topic with a codec of its own", stage.kafka.fetch(topic, 0)


def bad_batches(stage):
    good, two = batch(b"a"), payload_of(b"a", b"b")
    old_format = struct.pack(">qiIbbqii", 0, 62, 0, 1, 0, TIME, -1, 40) + bytes(40)
    batches = {
        "a wrong CRC": patched(good, 17, bytes(4)),
        "a changed byte": patched(good, len(good) - 2, b"b"),
        "no bytes": b"",
        "half a header": good[:30],
        "a batch cut short": good[:-1],
        "a length that is too small": patched(good, 8, struct.pack(">i", 5)),
        "a negative length": patched(good, 8, struct.pack(">i", -1)),
        "two batches": good + good,
        "format 1": old_format,
        "format 3": patched(good, 16, b"\3"),
        "a first offset": patched(good, 0, struct.pack(">q", 7)),
        "no records": batch(),
        "a count that is too high": batch(b"a", count=2),
        "a count that is too low": batch(b"a", b"b", count=1),
        "a count of two billion": batch(b"a", count=2 * 10**9),
        "a negative count": batch(b"a", count=-1),
        "a count that is too high in gzip": batch(b"a", count=2, attributes=GZIP),
        "a count that is too low in gzip": batch(b"a", b"b", count=1, attributes=GZIP),
        "a last offset that lies": batch(b"a", b"b", last_delta=5),
        "offsets with a gap": batch(b"a", b"b", payload=record_at(0) + record_at(2)),
        "a record cut short": batch(b"a", b"b", payload=two[:-2]),
        "a header with no name": batch(Record(b"a", headers=((None, b"1"),))),
        "a control batch": batch(b"a", attributes=CONTROL),
        "a transaction's batch": batch(b"a", attributes=TRANSACTIONAL, producer=(5, 0, 0)),
        "the log's time": batch(b"a", attributes=APPEND_TIME),
        "a time next week": batch(Record(b"a", time=int(time.time() + 7 * 86400) * 1000)),
        "an unknown codec": batch(b"a", attributes=5),
        "a producer with no sequence": batch(b"a", producer=(5, 0, -1)),
    }
    for name, codec in {"gzip": GZIP, "snappy": SNAPPY, "lz4": LZ4, "zstd": ZSTD}.items():
        batches[f"not {name}"] = batch(b"a", attributes=codec, payload=b"not compressed at all")
    yield from each_alone(stage, batches)


def large_batches(stage):
    nine = [bytes(MIB)] * 9
    batches = {
        "a record of 1 MiB": batch(bytes(MIB)),
        "a record of 3 MiB": batch(bytes(3 * MIB), attributes=GZIP),
        "a key of 4 KiB": batch(Record(b"a", bytes(4096))),
        "a batch of 9 MiB": batch(*nine),
        "a batch that inflates to 9 MiB": batch(*nine, attributes=GZIP),
    }
    yield from each_alone(stage, batches)
    yield from each_alone(stage, {"over max.message.bytes": batch(bytes(2000))}, {"max.message.bytes": "1000"})


def idempotence(stage):
    kafka, topic = stage.kafka, stage.topic(2)
    ids = []
    for version in (0, 1):
        reply = settled(lambda v=version: kafka.call("InitProducerId", v))
        ids.append(reply.pop("id"))
        yield f"an id in version {version}", reply
    yield "ids differ", len(set(ids))

    def send(epoch, sequence, count=1, producer=ids[0], partition=0):
        return kafka.produce(topic, batch(*[b"a"] * count, producer=(producer, epoch, sequence)), partition=partition)

    yield "the first", send(0, 0, 2)
    yield "the first again", send(0, 0, 2)
    yield "the next", send(0, 2)
    yield "an older one again", send(0, 0, 2)
    yield "part of an older one", send(0, 1)
    yield "an overlap", send(0, 2, 2)
    yield "a gap", send(0, 4)
    yield "five more", [send(0, sequence) for sequence in range(3, 8)]
    yield "the fifth newest again", send(0, 3)
    yield "the sixth newest again", send(0, 2)
    yield "another partition", send(0, 0, partition=1)
    yield "a new epoch in mid-sequence", send(1, 8)
    yield "a new epoch", send(1, 0)
    yield "the old epoch", send(0, 8)
    yield "the old epoch's last again", send(0, 7)
    yield "a new producer in mid-sequence", send(0, 2**31 - 2, producer=ids[1])
    yield "a sequence that wraps", send(0, 2**31 - 1, 2, producer=ids[1])
    yield "the wrapped one again", send(0, 2**31 - 1, 2, producer=ids[1])
    yield "after the wrap", send(0, 1, producer=ids[1])
    yield "an id that was never given", send(0, 0, producer=2**40)
    yield "what was stored", kafka.fetch(topic, 0)
    empty = stage.topic()
    yield "mid-sequence in an empty log", kafka.produce(empty, batch(b"a", producer=(ids[0], 0, 5)))
    yield "an empty transactional id", kafka.call("InitProducerId", 1, transactional_id="")


def transactions(stage):
    kafka, name = stage.kafka, stage.name()
    yield "a coordinator", settled(lambda: kafka.call("FindCoordinator", 2, key=name, type=1))["error"]
    yield "an id", settled(lambda: kafka.call("InitProducerId", 1, transactional_id=name))["error"]


SCRIPTS = [produce, batches_read_back, bad_batches, large_batches, idempotence, transactions]
