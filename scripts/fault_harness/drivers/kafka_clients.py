"""confluent-kafka, with idempotence."""

import functools
import time

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition

from fault_harness.drivers.events import COMMIT_SECONDS, HUB, PATIENCE_SECONDS, Chunk, Client, Received, body_of, record
from fault_harness.history import UNTOLD, Commit, Failure, Outcome, Seek


def _settings(client: Client) -> dict[str, str | int | float | bool]:
    pauses = {"reconnect.backoff.max.ms": 300, "retry.backoff.max.ms": 300}
    nodes = ",".join(addresses["kafka"] for addresses in client.driver.nodes)
    return {"bootstrap.servers": nodes, "client.id": client.name, **pauses}


def write(client: Client) -> None:
    """Does not wait for answers, so that one key has several batches in flight."""
    patience = {"request.timeout.ms": PATIENCE_SECONDS * 1000, "socket.timeout.ms": PATIENCE_SECONDS * 1000}
    producer = Producer({**_settings(client), **patience, "enable.idempotence": True, "message.timeout.ms": 0})

    def answered(
        chunk: Chunk,
        answers: dict[int, tuple[Outcome, int, int]],
        start: float,
        number: int,
        error: KafkaError | None,
        message: Message,
    ) -> None:
        partition, offset = message.partition(), message.offset()
        if error:
            record(Failure(client.name, str(error)))  # It retries without end, so no fault explains this.
        if error or partition is None or offset is None:
            answers[number] = "unknown" if error else "acknowledged", UNTOLD, UNTOLD
        else:
            answers[number] = "acknowledged", partition, offset
        if len(answers) == len(chunk.numbers):
            client.wrote(chunk, [answers[each] for each in chunk.numbers], start)

    while not client.driver.finishing.is_set():
        chunk, start = client.next_chunk(), time.monotonic()
        on_answer = functools.partial(answered, chunk, {}, start)
        for number in chunk.numbers:
            body = body_of(chunk.key, number)
            producer.produce(HUB, body, chunk.key, on_delivery=functools.partial(on_answer, number))
        client.rest()
        producer.poll(0)
    producer.flush()


class Member:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.unrecorded: list[Received] = []
        self.uncommitted: dict[int, int] = {}
        self.consumer = Consumer(
            {
                **_settings(client),
                "group.id": "kafka",
                "auto.offset.reset": "earliest",
                "enable.auto.commit": False,
                "check.crcs": True,
                "session.timeout.ms": 6000,
                "heartbeat.interval.ms": 300,
                "fetch.wait.max.ms": 100,
                "fetch.error.backoff.ms": 100,
                "coordinator.query.interval.ms": 500,
            }
        )
        self.consumer.subscribe([HUB], on_assign=self._reassigned, on_revoke=self._reassigned)

    def run_until(self, leaving: float) -> None:
        while time.monotonic() < leaving:
            committing = time.monotonic() + COMMIT_SECONDS
            while time.monotonic() < committing:
                self._take(self.consumer.poll(0.1))
            self._record()
            self._commit()
        self.consumer.close()

    def _take(self, message: Message | None) -> None:
        if message is None or message.error():
            return
        partition, offset = message.partition(), message.offset()
        assert partition is not None and offset is not None
        self.unrecorded.append(Received(partition, offset, message.key(), message.value()))
        self.uncommitted[partition] = offset + 1

    def _record(self) -> None:
        self.client.read("kafka", self.unrecorded)
        self.unrecorded.clear()

    def _reassigned(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._record()
        for each in partitions:
            self.uncommitted.pop(each.partition, None)
            record(Seek(self.client.name, HUB, each.partition))

    def _commit(self) -> None:
        sent, self.uncommitted = self.uncommitted, {}
        if not sent:
            return
        start, offsets = time.monotonic(), [TopicPartition(HUB, *each) for each in sent.items()]
        try:
            stored = {
                each.partition for each in self.consumer.commit(offsets=offsets, asynchronous=False) if not each.error
            }
        except KafkaException:
            stored = set()
        for partition, sequence in sent.items():
            outcome: Outcome = "acknowledged" if partition in stored else "unknown"
            record(Commit(self.client.name, "kafka", HUB, partition, sequence, outcome, start, time.monotonic()))


def consume(client: Client) -> None:
    while True:
        Member(client).run_until(time.monotonic() + client.random.uniform(10, 60))
