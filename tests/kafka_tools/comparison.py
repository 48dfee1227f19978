"""Playing a script of requests to a server, and finding where two servers' answers differ.

A script is a generator that takes a Stage, and yields the name of each case with the answer that it got.
"""

import contextlib
import gzip
import itertools

from support.kafka import ConnectionClosedError, Kafka
from support.kafka_records import GZIP, HEADER, crc32c, split_batches
from support.waiting import wait_until

CLOSED = "closed"
ABSENT = "absent"
ANSWER = "an answer"
COORDINATOR_NOT_READY = (14, 15, 16)
# The protocol leaves the order of these lists open, so they are compared by the field that names each item.
NAMING_FIELDS = ("name", "partition", "group", "member", "key")


class NotingKafka(Kafka):
    def __init__(self, address, sent):
        super().__init__(address)
        self._sent = sent

    def encode(self, api, version, /, **fields):
        self._sent.add((api, version))
        return super().encode(api, version, **fields)


class Stage(contextlib.ExitStack):
    """One server, as a script sees it. Scripts may share a server, since each has its own names."""

    def __init__(self, address, prefix):
        super().__init__()
        self.address = address
        self.prefix = prefix
        self.sent = set()
        self.kafka = self.connect()
        self._numbers = itertools.count(1)
        self._members = {"": "", None: None}

    def connect(self):
        return self.enter_context(NotingKafka(self.address, self.sent))

    def name(self):
        return f"{self.prefix}-{next(self._numbers)}"

    def topic(self, partitions=1, configs=None):
        name = self.name()
        assert self.kafka.create(name, partitions, configs)["error"] == 0
        wait_until(lambda: self.kafka.list_offset(name, -1, partitions - 1)["error"] == 0, f"topic {name}")
        return name

    def settle(self):
        """Kafka applies changes to topics after it answers, but in order: a newer topic shows that it has."""
        self.topic()

    def alone(self, act):
        """For what may end its connection: `act` gets a new one."""
        with NotingKafka(self.address, self.sent) as kafka:
            return or_closed(lambda: act(kafka))

    def call_alone(self, api, version, /, **fields):
        return self.alone(lambda kafka: kafka.call(api, version, **fields))

    def play(self, script):
        answers = {}
        for case, answer in script(self):
            assert case not in answers, f"two cases are named '{case}'"
            answers[case] = self._masked(answer)
        return answers

    def _masked(self, value, field=None):
        if isinstance(value, dict):
            if f"{value.get('host')}:{value.get('port')}" == self.address:
                value = value | {"port": "its own"}
            return {name: self._masked(item, name) for name, item in value.items() if name != "leader_epoch"}
        if isinstance(value, list):
            return by_name([self._masked(item, field) for item in value])
        if field == "records" and value:
            return [describe_batch(whole) for whole in split_batches(value)]
        if field in ("member", "leader") and not isinstance(value, int):
            return self._members.setdefault(value, f"member {len(self._members) - 1}")
        return bool(value) if field == "cluster_id" else value


def or_closed(act):
    try:
        return act()
    except (ConnectionClosedError, ConnectionError):
        return CLOSED


def settled(ask):
    """Asks again while a coordinator is still starting."""
    return wait_until(lambda: (reply := ask())["error"] not in COORDINATOR_NOT_READY and reply, "a coordinator")


def by_name(items):
    for field in NAMING_FIELDS:
        if items and all(isinstance(item, dict) and field in item for item in items):
            return sorted(items, key=lambda item: str(item[field]))
    return items


def describe_batch(whole):
    """All but the leader's epoch and the producer's id."""
    offset, _, _, magic, checksum, attributes, last, time, latest, producer, *numbers = HEADER.unpack_from(whole)
    payload = whole[HEADER.size :]
    return {
        "offsets": (offset, offset + last),
        "magic": magic,
        "intact": checksum == crc32c(whole[21:]),
        "attributes": attributes,
        "times": (time, latest),
        "has_producer": producer >= 0,
        "epoch_sequence_count": tuple(numbers),
        "payload": gzip.decompress(payload) if attributes & 7 == GZIP else payload,
    }


def differences(kafka, braid, path=()):
    """Gives {the path of a field: (Kafka's value, braid's)}. The only item of a list adds nothing to a path."""
    found = {}
    if isinstance(kafka, dict) and isinstance(braid, dict):
        for name in kafka | braid:
            # Wording is free, but an error that Kafka explains must be explained.
            if name != "message" or (kafka.get("error") and braid.get("error") and kafka[name] and not braid[name]):
                found |= differences(kafka.get(name, ABSENT), braid.get(name, ABSENT), (*path, name))
    elif isinstance(kafka, list) and isinstance(braid, list) and len(kafka) == len(braid):
        for index, pair in enumerate(zip(kafka, braid, strict=True)):
            found |= differences(*pair, path if len(kafka) == 1 else (*path, index))
    elif kafka != braid:
        found[".".join(map(str, path))] = (outline(kafka), outline(braid))
    return found


def outline(value):
    """Of one of two answers that have not even their shape in common."""
    if isinstance(value, dict):
        return ANSWER
    return f"{len(value)} items" if isinstance(value, list) and any(isinstance(i, dict) for i in value) else value
