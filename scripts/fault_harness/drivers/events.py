"""What the Python drivers share: the events that they send, and how they record what they read."""

import random
import sys
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from fault_harness import history
from fault_harness.history import GARBLED, Outcome, Read, Record, Write

HUB = "mixed"
ACTIVE_KEYS = 8
CHUNKS_PER_KEY = 20
RETRY_SECONDS = 0.2
COMMIT_SECONDS = 0.25
PATIENCE_SECONDS = 3  # Shorter than the longer stalls, so that requests arrive after their own retries.

_printing = threading.Lock()


def record(each: Record) -> None:
    with _printing:
        sys.stdout.write(history.encode(each))
        sys.stdout.flush()


def body_of(key: str, number: int) -> bytes:
    """The same as MakeBody() in native/records.cc."""
    return (f"{number}:{key} ".encode() * 16)[: 32 + number % 37]


class Received(NamedTuple):
    partition: int
    sequence: int
    key: bytes | None
    body: bytes | None


@dataclass
class Run:
    partition: int
    sequence: int
    key: str
    number: int
    count: int = 1


def runs_of(events: Iterable[Received]) -> list[Run]:
    """Compares every body with what was sent."""
    runs: list[Run] = []
    for partition, sequence, key_bytes, body in events:
        key, digits = (key_bytes or b"").decode(errors="replace"), (body or b"").partition(b":")[0]
        number = int(digits) if digits.isdigit() else GARBLED
        if number == GARBLED or body != body_of(key, number):
            key, number = "", GARBLED
        if runs and (last := runs[-1]) == Run(partition, sequence - last.count, key, number - last.count, last.count):
            last.count += 1
        else:
            runs.append(Run(partition, sequence, key, number))
    return runs


class Chunk(NamedTuple):
    key: str
    numbers: range


@dataclass
class Driver:
    """What the clients of one protocol share."""

    nodes: list[dict[str, str]]  # The addresses of each, by listener.
    finishing: threading.Event = field(default_factory=threading.Event)
    latest_key: str = ""  # Of the last acknowledged write.


class Client:
    """One thread's calls."""

    def __init__(self, name: str, driver: Driver, seed: int, node: int = 0) -> None:
        self.name = name
        self.driver = driver
        self._node = node
        self.random = random.Random(f"{seed} {name}")
        self._keys = [(f"{name}.{slot}", 0, 0) for slot in range(ACTIVE_KEYS)]
        self._keys_made = ACTIVE_KEYS

    def address(self, listener: str) -> str:
        return self.driver.nodes[self._node % len(self.driver.nodes)][listener]

    def move_on(self) -> None:
        """To the next node, as behind a load balancer."""
        self._node += 1

    def rest(self, seconds_max: float = 0.25) -> None:
        time.sleep(self.random.uniform(0, seconds_max))

    def next_chunk(self) -> Chunk:
        """Keys are replaced as they age, so no history that is asked for has lost events to retention."""
        slot = self.random.randrange(ACTIVE_KEYS)
        key, number, chunks = self._keys[slot]
        if chunks == CHUNKS_PER_KEY:
            key, number, chunks = f"{self.name}.{self._keys_made}", 0, 0
            self._keys_made += 1
        end = number + self.random.randint(1, 30)
        self._keys[slot] = key, end, chunks + 1
        return Chunk(key, range(number, end))

    def wrote(self, chunk: Chunk, answers: list[tuple[Outcome, int, int]], start: float) -> None:
        """With each event's outcome, partition and sequence."""
        writes: list[Write] = []
        for number, (outcome, partition, sequence) in zip(chunk.numbers, answers, strict=True):
            last = writes[-1] if writes else None
            alike = last and (last.outcome, last.partition) == (outcome, partition)
            if last and alike and sequence in (history.UNTOLD, last.sequence + last.events):
                writes[-1] = last._replace(events=last.events + 1)
            else:
                now = time.monotonic()
                writes.append(Write(self.name, HUB, chunk.key, number, 1, outcome, partition, sequence, start, now))
        for write in writes:
            record(write)
            if write.outcome == "acknowledged":
                self.driver.latest_key = chunk.key

    def read(self, reader: str, events: Iterable[Received]) -> None:
        for run in runs_of(events):
            now = time.monotonic()
            record(Read(self.name, reader, HUB, run.partition, run.sequence, run.key, run.number, run.count, now))
