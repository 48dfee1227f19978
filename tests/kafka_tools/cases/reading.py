"""Fetch, ListOffsets and DeleteRecords."""

from kafka_tools.cases.producing import in_codecs
from support.kafka_records import GZIP, TIME, Record, batch

LATEST, EARLIEST = -1, -2
FOREVER = 600_000


def filled(stage, partitions=1):
    """Each partition holds offsets 0 to 5, in three batches."""
    topic = stage.topic(partitions)
    stage.settle()
    for partition in range(partitions):
        for times, codec in [((10, 20), 0), ((30, 50), GZIP), ((40, 60), 0)]:
            records = [Record(b"a" * 100, time=TIME + time) for time in times]
            assert stage.kafka.produce(topic, batch(*records, attributes=codec), partition=partition)["error"] == 0
    return topic


def fetch(stage):
    kafka, topic = stage.kafka, filled(stage, 2)
    for version in range(4, 12):
        yield f"version {version}", kafka.receive(kafka.start_fetch(topic, 0, version=version))
        yield f"an unknown topic in version {version}", kafka.fetch(stage.name(), 0, version=version)
    for case, offset in {"inside a batch": 3, "at the end": 6, "past the end": 7, "a negative offset": -1}.items():
        yield case, kafka.fetch(topic, offset)
    yield "an unknown partition", kafka.fetch(topic, 0, partition=2)
    yield "a bad name", kafka.fetch("a/b", 0)
    yield "committed only", kafka.fetch(topic, 0, isolation=1)
    yield "a rack", kafka.fetch(topic, 4, rack="west")
    for size in (0, 1, 300):
        yield f"{size} bytes of a partition", kafka.fetch(topic, 0, partition_bytes=size)
        both = [{"name": topic, "partitions": [{"partition": 1}, {"partition": 0}]}]
        yield f"{size} bytes in all", kafka.call("Fetch", 11, topics=both, max_bytes=size)
    both = [{"name": topic, "partitions": [{"partition": partition, "max_bytes": 1} for partition in (0, 1)]}]
    yield "1 byte of each of two partitions", kafka.call("Fetch", 11, topics=both)
    yield "no topics", kafka.call("Fetch", 11)
    yield "a new session", bool(kafka.receive(kafka.start_fetch(topic, 0, epoch=0))["session"])
    yield "an unknown session", kafka.receive(kafka.start_fetch(topic, 0, session=12345, epoch=1))
    zstd = stage.topic()
    kafka.produce(zstd, in_codecs(b"a")["zstd"])
    for version in (9, 10):
        yield f"zstd in version {version}", kafka.fetch(zstd, 0, version=version)


def long_polls(stage):
    kafka, topic = stage.kafka, filled(stage)
    yield "nothing comes", kafka.fetch(topic, 6, wait=100)
    yield "too little comes", kafka.fetch(topic, 4, wait=100, min_bytes=10**6)
    yield "no bytes are enough", kafka.fetch(topic, 6, wait=FOREVER, min_bytes=0)
    yield "an error does not wait", kafka.fetch(topic, 7, wait=FOREVER)
    yield "an unknown topic does not wait", kafka.fetch(stage.name(), 0, wait=FOREVER)
    waiting = stage.connect()
    tickets = [waiting.start_fetch(topic, 6, wait=FOREVER), waiting.send("Metadata", 8)]
    kafka.produce(topic, batch(b"new"))
    yield "a record comes, and replies keep their order", [waiting.receive(ticket) for ticket in tickets]


def list_offsets(stage):
    kafka, topic, empty = stage.kafka, filled(stage), stage.topic()

    def ask(version, *times, name=topic, **options):
        topics = [{"name": name, "partitions": [{"time": time} for time in times]}]
        return kafka.call("ListOffsets", version, topics=topics, **options)

    times = {"latest": LATEST, "earliest": EARLIEST, "time 0": 0}
    for version in range(1, 6):
        yield f"version {version}", [ask(version, time) for time in (LATEST, EARLIEST, TIME + 15)]
        yield f"an unknown topic in version {version}", ask(version, LATEST, name=stage.name())
    for case, time in times.items():
        yield f"{case} of an empty log", kafka.list_offset(empty, time)
    for time in (0, 10, 11, 30, 35, 40, 50, 55, 60, 61):
        yield f"{time} ms in", kafka.list_offset(topic, TIME + time)
    for time in (0, -3, -4, -99, 2**63 - 1):
        yield f"time {time}", kafka.list_offset(topic, time)
    yield "committed only", ask(5, LATEST, isolation=1)
    yield "an unknown partition", kafka.list_offset(topic, LATEST, 1)
    yield "a partition twice", ask(5, LATEST, EARLIEST)


def delete_records(stage):
    kafka, topic = stage.kafka, filled(stage)

    def delete(offset, version=1, name=topic, partition=0):
        topics = [{"name": name, "partitions": [{"partition": partition, "offset": offset}]}]
        return kafka.call("DeleteRecords", version, topics=topics)

    yield "version 0", delete(2, 0)
    yield "inside a batch", delete(3)
    yield "the earliest afterwards", kafka.list_offset(topic, EARLIEST)
    yield "a deleted time", kafka.list_offset(topic, TIME)
    yield "a deleted offset", kafka.fetch(topic, 2)
    yield "the first that is left", kafka.fetch(topic, 3)
    yield "a produce afterwards", kafka.produce(topic, batch(b"a"))
    yield "what is already gone", delete(1)
    yield "past the end", delete(8)
    yield "a negative offset", delete(-2)
    yield "an unknown topic", delete(0, name=stage.name())
    yield "an unknown partition", delete(0, partition=1)
    yield "everything", delete(LATEST)
    yield "nothing is left", kafka.fetch(topic, 7)
    for policy in ("compact", "compact,delete"):
        keyed = stage.topic(configs={"cleanup.policy": policy})
        kafka.produce(keyed, batch(Record(b"a", b"k")))
        yield f"from a topic with {policy}", delete(1, name=keyed)


SCRIPTS = [fetch, long_polls, list_offsets, delete_records]
